//! Grouping words into cues that fit on a screen.

use super::{Transcript, bond, text};

/// Two lines of a broadcast subtitle.
const WIDEST: usize = 84;
/// Seconds of silence after which a cue has left the screen.
const LONGEST_PAUSE: f64 = 1.5;

/// The index of each cue's first word. A cue has one speaker and lies in one segment.
pub fn cue_starts(transcript: &Transcript, speakers: &[i64]) -> Vec<usize> {
    std::iter::successors(Some(0), |&first| next_cue(transcript, speakers, first))
        .filter(|&first| first < speakers.len())
        .collect()
}

fn next_cue(transcript: &Transcript, speakers: &[i64], first: usize) -> Option<usize> {
    let mut width = 0;
    let mut loosest = None::<(usize, f64)>;
    for at in first + 1..speakers.len() {
        let (before, word) = (&transcript.words[at - 1], &transcript.words[at]);
        if word.opens || speakers[at] != speakers[first] {
            return Some(at);
        }
        width += text::width(transcript.text(at - 1));
        if let Some(bond) = bond(before, word) {
            if word.start - before.end > LONGEST_PAUSE {
                return Some(at);
            }
            // Of equal places one short of the end, which leaves no word alone in the next cue.
            let cost = bond + width.abs_diff(WIDEST * 2 / 3) as f64 / WIDEST as f64;
            loosest = loosest.filter(|best| best.1 <= cost).or(Some((at, cost)));
        }
        width += usize::from(word.spaced);
        if loosest.is_some() && width + text::width(transcript.text(at)) > WIDEST {
            return loosest.map(|(at, _)| at);
        }
    }
    None
}
