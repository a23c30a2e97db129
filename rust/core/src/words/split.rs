//! From what a recogniser gives to single words that all have times.

use super::{Word, text};

/// Later times are refused, as milliseconds or samples taken for seconds: this is 116 days.
const LATEST: f64 = 1e7;
/// Seconds for each column of text in unhurried speech.
const PACE: f64 = 0.08;

/// A token, a word or a whole segment.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    /// Where any item of a segment has a space at an end, those without one are parts of words.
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

/// The words of `items` in their order, and the index of the item that each comes from.
pub fn split<'a>(items: &[Item<'a>]) -> Result<(Vec<Word<'a>>, Vec<usize>), SplitError> {
    let mut words: Vec<Word> = Vec::with_capacity(items.len());
    let mut sources = Vec::with_capacity(items.len());
    let mut source = 0;
    for segment in items.chunk_by(|_, item| !item.opens) {
        let has_spaces = segment.iter().any(|item| item.text.trim().len() < item.text.len());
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
                let spaced = match words.last() {
                    Some(last) if opens || (!has_spaces && words.len() == first) => {
                        text::needs_space(last.text, text)
                    }
                    _ => after_space,
                };
                let (start, end) = (f64::NAN, f64::NAN);
                words.push(Word { text, start, end, spaced, opens, estimated: false });
                after_space = false;
            }
            match &mut words[first..] {
                [] => {}
                [only] => (only.start, only.end) = (item.start, item.end),
                [first, .., last] => (first.start, last.end) = (item.start, item.end),
            }
            sources.resize(words.len(), source);
            source += 1;
        }
    }
    if !words.is_empty() && words.iter().all(|word| word.start.is_nan() && word.end.is_nan()) {
        return Err(SplitError::Untimed);
    }
    fill_times(&mut words);
    Ok((words, sources))
}

fn require_times(item: &Item) -> Result<(), SplitError> {
    match [item.start, item.end].into_iter().find(|&time| time < 0.0 || time > LATEST) {
        Some(time) => Err(SplitError::Time { text: item.text.chars().take(40).collect(), time }),
        None => Ok(()),
    }
}

/// Shares the time between two known instants among the words there, by their length.
fn fill_times(words: &mut [Word]) {
    let length = |word: &Word| text::width(word.text) as f64 + 1.0;
    let (mut first, mut before) = (0, f64::NAN);
    while first < words.len() {
        let mut last = first;
        while words[last].end.is_nan() && words.get(last + 1).is_some_and(|w| w.start.is_nan()) {
            last += 1;
        }
        let after = words.get(last + 1).map_or(f64::NAN, |next| next.start);
        let run = &mut words[first..=last];
        let (start, end) = (run[0].start, run[run.len() - 1].end);
        if run.len() > 1 || start.is_nan() || end.is_nan() {
            let total: f64 = run.iter().map(length).sum();
            // `min` and `max` pass over NaN. An open side takes only the time that the words need.
            let (mut time, end) = match (start.is_nan(), end.is_nan()) {
                (false, false) => (start, end),
                (false, true) => (start, after.min(start + total * PACE)),
                (true, false) => (before.max(end - total * PACE).max(0.0).min(end), end),
                _ if before.is_nan() => ((after - total * PACE).max(0.0), after),
                _ => (before, after.min(before + 2.0 * total * PACE)),
            };
            let pace = (end - time).max(0.0) / total;
            for word in run.iter_mut() {
                word.start = (time * 1e3).round() / 1e3;
                time += length(word) * pace;
                (word.end, word.estimated) = ((time * 1e3).round() / 1e3, true);
            }
        }
        // Recognisers do now and then end a word before its start.
        words[last].end = words[last].end.max(words[last].start);
        (first, before) = (last + 1, words[last].end);
    }
}
