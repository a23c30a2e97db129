//! From frames and labels to turns, and operations on turns.

mod hysteresis;
pub mod shaping;
mod turns;

pub use hysteresis::{Binarizer, TurnOptions};
pub use turns::{Diarized, TurnBuilder};

/// One speaker talking without a break.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turn {
    /// Seconds.
    pub start: f64,
    /// Seconds.
    pub end: f64,
    /// An index, counted from 0.
    pub speaker: usize,
    /// From 0 to 1; NaN if unknown.
    pub confidence: f32,
}

impl Turn {
    /// Seconds.
    pub fn duration(&self) -> f64 {
        self.end - self.start
    }

    /// Grows to the end of a later turn. The confidences are averaged, weighted by length.
    pub(crate) fn absorb(&mut self, later: Self) {
        let share = later.duration() / (self.duration() + later.duration());
        self.confidence += (later.confidence - self.confidence) * share as f32;
        self.end = self.end.max(later.end);
    }

    /// One more than the highest speaker index.
    pub fn speaker_count(turns: &[Self]) -> usize {
        turns.iter().map(|turn| turn.speaker + 1).max().unwrap_or(0)
    }

    /// Sorts by start, and then by speaker.
    pub fn sort(turns: &mut [Self]) {
        turns.sort_by(|a, b| a.start.total_cmp(&b.start).then(a.speaker.cmp(&b.speaker)));
    }
}
