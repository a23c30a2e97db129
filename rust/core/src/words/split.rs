//! From what a recogniser gives to single words that all have times.

use super::{Transcript, Word, text};

/// Later times are refused: they are neither seconds nor milliseconds of any recording that we take.
const LATEST: f64 = 1e8;
/// Seconds for each column of text in unhurried speech.
const PACE: f64 = 0.08;

/// A token, a word or a whole segment.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    /// In a segment whose items begin with spaces, one that does not is the rest of a word.
    pub text: &'a str,
    /// Seconds; NaN if unknown.
    pub start: f64,
    /// Seconds; NaN if unknown.
    pub end: f64,
    /// Whether it begins a segment.
    pub opens: bool,
}

/// Why some items are no transcript.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SplitError {
    /// A time is negative or absurdly late.
    #[error("{text:?} has the time {time}, which is not seconds from the start")]
    Time {
        /// The beginning of the item.
        text: String,
        /// As given.
        time: f64,
    },
    /// There is text, but not one time.
    #[error("no word or segment has a time")]
    Untimed,
}

/// The words of `items`, in their order.
pub fn split(items: &[Item]) -> Result<Transcript, SplitError> {
    let mut letters = String::with_capacity(8 * items.len());
    let mut words = Vec::<Word>::with_capacity(items.len());
    let (mut source, mut before) = (0, "");
    for segment in items.chunk_by(|_, item| !item.opens) {
        let has_spaces = has_own_spaces(segment);
        let (opening, mut after_space) = (words.len(), false);
        for item in segment {
            require_times(item)?;
            let (first, mut rest) = (words.len(), item.text);
            loop {
                let trimmed = rest.trim_start();
                after_space |= trimmed.len() < rest.len();
                if trimmed.is_empty() {
                    break;
                }
                let text;
                (text, rest) = text::first_word(trimmed);
                let opens = words.len() == opening;
                let by_script = opens || (!has_spaces && words.len() == first);
                let spaced = if by_script { text::needs_space(before, text) } else { after_space };
                letters.push_str(text);
                words.push(Word {
                    start: f64::NAN,
                    end: f64::NAN,
                    source,
                    spaced,
                    opens,
                    estimated: false,
                    joint: text::joint(before, spaced, text),
                    last_byte: letters.len(),
                });
                (before, after_space) = (text, false);
            }
            if let Some(last) = (words.len() > first).then(|| words.len() - 1) {
                (words[first].start, words[last].end) = (item.start, item.end);
            }
            source += 1;
        }
    }
    if !words.is_empty() && words.iter().all(|word| word.start.is_nan() && word.end.is_nan()) {
        return Err(SplitError::Untimed);
    }
    let mut transcript = Transcript { letters, words };
    fill_times(&mut transcript);
    Ok(transcript)
}

/// Whether the items carry the spaces between them, as Whisper's do. One stray space is no sign.
fn has_own_spaces(segment: &[Item]) -> bool {
    let padded = |item: &&Item| item.text.trim().len() < item.text.len();
    segment[0].text.starts_with(' ') || 3 * segment.iter().filter(padded).count() > segment.len()
}

fn require_times(item: &Item) -> Result<(), SplitError> {
    let mut known = [item.start, item.end].into_iter().filter(|time| !time.is_nan());
    match known.find(|time| !(0.0..=LATEST).contains(time)) {
        Some(time) => Err(SplitError::Time { text: item.text.chars().take(40).collect(), time }),
        None => Ok(()),
    }
}

/// Shares the time between two known instants among the words there, by their length.
fn fill_times(transcript: &mut Transcript) {
    let (mut first, mut before) = (0, f64::NAN);
    while first < transcript.words.len() {
        let (words, mut last) = (&transcript.words, first);
        while words[last].end.is_nan() && words.get(last + 1).is_some_and(|w| w.start.is_nan()) {
            last += 1;
        }
        let (start, end) = (words[first].start, words[last].end);
        if last > first || start.is_nan() || end.is_nan() {
            let after = words.get(last + 1).map_or(f64::NAN, |next| next.start);
            let lengths: Vec<f64> =
                (first..=last).map(|at| text::width(transcript.text(at)) as f64 + 1.0).collect();
            let total: f64 = lengths.iter().sum();
            // `min` and `max` pass over NaN. An open side takes only the time that the words need.
            let (mut time, end) = match (start.is_nan(), end.is_nan()) {
                (false, false) => (start, end),
                (false, true) => (start, after.min(start + total * PACE)),
                (true, false) => (before.max(end - total * PACE).max(0.0).min(end), end),
                _ if before.is_nan() => ((after - total * PACE).max(0.0), after),
                _ => (before, after.min(before + 2.0 * total * PACE)),
            };
            let pace = (end - time).max(0.0) / total;
            for (word, length) in transcript.words[first..].iter_mut().zip(lengths) {
                word.start = (time * 1e3).round() / 1e3;
                time += length * pace;
                (word.end, word.estimated) = ((time * 1e3).round() / 1e3, true);
            }
        }
        // Recognisers do now and then end a word before its start.
        let word = &mut transcript.words[last];
        word.end = word.end.max(word.start);
        (first, before) = (last + 1, word.end);
    }
}
