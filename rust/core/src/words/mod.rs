//! Giving a speaker to each word of a transcript.

mod assign;
mod cues;
mod split;
mod text;

pub use assign::assign;
pub use cues::cue_starts;
pub use split::{Item, SplitError, split};
use text::Joint;

/// Words in the order of the text.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    /// The text of every word, with nothing between them.
    letters: String,
    /// Each word, or each clause in a script that is written without spaces.
    pub words: Vec<Word>,
}

impl Transcript {
    /// A word with its punctuation. It has no white space.
    pub fn text(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.words[before].last_byte);
        &self.letters[start..self.words[index].last_byte]
    }
}

/// All that is known of a word but its text.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    /// Seconds.
    pub start: f64,
    /// Seconds; not before `start`.
    pub end: f64,
    /// The index of the item that it comes from.
    pub source: usize,
    /// Whether a space parts it from the word before.
    pub spaced: bool,
    /// Whether it begins one of the transcript's own segments.
    opens: bool,
    /// Whether its times are inferred from those of its neighbours.
    estimated: bool,
    joint: Joint,
    last_byte: usize,
}

/// A pause of this many seconds loosens two words as far as a pause can.
const CLEAR_PAUSE: f64 = 0.6;

/// How closely a word follows on from the one before: 1 inside a phrase, 0 between sentences,
/// and nothing if they cannot be parted.
fn bond(before: &Word, word: &Word) -> Option<f64> {
    let written = match word.joint {
        Joint::Sentence => 0.0,
        _ if word.opens => 0.25,
        Joint::Clause => 0.4,
        Joint::Phrase => 1.0,
        Joint::Word => return None,
    };
    Some(written * (1.0 - 0.8 * ((word.start - before.end) / CLEAR_PAUSE).clamp(0.0, 1.0)))
}

#[cfg(test)]
mod tests;
