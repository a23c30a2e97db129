//! Giving a speaker to each word of a transcript.

mod assign;
mod cues;
mod split;
mod text;

pub use assign::assign;
pub use cues::cue_starts;
pub use split::{Item, SplitError, split};

/// A word, or a clause in a script that is written without spaces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Word<'a> {
    /// With its punctuation, and with no white space.
    pub text: &'a str,
    /// Seconds.
    pub start: f64,
    /// Seconds; not before `start`.
    pub end: f64,
    /// Whether a space parts it from the word before.
    pub spaced: bool,
    /// Whether it begins one of the transcript's own segments.
    pub opens: bool,
    /// Whether its times are inferred from those of its neighbours.
    pub estimated: bool,
}

/// A pause of this many seconds parts two words as clearly as a full stop.
const CLEAR_PAUSE: f64 = 0.6;

/// How closely a word follows on from the one before: 1 inside a phrase, 0 between sentences.
fn bond(before: &Word, word: &Word) -> f64 {
    let pause = ((word.start - before.end) / CLEAR_PAUSE).clamp(0.0, 1.0);
    let written = match text::ending(before.text) {
        _ if text::is_dash(word.text) => 0.0,
        text::Ending::Sentence => 0.0,
        _ if word.opens => 0.25,
        text::Ending::Clause => 0.4,
        text::Ending::None => 1.0,
    };
    written * (1.0 - 0.8 * pause)
}

/// Whether two pieces are one word as written, which nothing may part.
fn inseparable(before: &Word, word: &Word) -> bool {
    let glued = !word.spaced && text::needs_space(before.text, word.text);
    !word.opens && (glued || text::is_closing(word.text) || text::is_dash(before.text))
}

#[cfg(test)]
mod tests;
