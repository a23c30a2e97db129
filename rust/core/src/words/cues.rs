//! Grouping words into cues that fit on a screen.

use super::{Word, bond, inseparable, text};

/// Two lines of a broadcast subtitle.
const WIDEST: usize = 84;
/// Seconds of silence after which a cue has left the screen.
const LONGEST_PAUSE: f64 = 1.5;

/// The index of each cue's first word. A cue has one speaker and lies in one segment.
pub fn cue_starts(words: &[Word], speakers: &[i64]) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut first = 0;
    while first < words.len() {
        starts.push(first);
        first += cue_length(&words[first..], &speakers[first..]);
    }
    starts
}

fn cue_length(words: &[Word], speakers: &[i64]) -> usize {
    let mut width = text::width(words[0].text);
    let mut loosest = None::<(usize, f64)>;
    for (at, pair) in (1..).zip(words.windows(2)) {
        let (before, word) = (&pair[0], &pair[1]);
        if word.opens || speakers[at] != speakers[0] {
            return at;
        }
        if !inseparable(before, word) {
            if word.start - before.end > LONGEST_PAUSE {
                return at;
            }
            // Of equal places the middle one, which leaves no word alone in the next cue.
            let cost = bond(before, word) + width.abs_diff(WIDEST * 2 / 3) as f64 / WIDEST as f64;
            loosest = loosest.filter(|best| best.1 <= cost).or(Some((at, cost)));
        }
        width += usize::from(word.spaced) + text::width(word.text);
        if let Some((at, _)) = loosest.filter(|_| width > WIDEST) {
            return at;
        }
    }
    words.len()
}
