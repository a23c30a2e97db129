//! Joins labelled spans into turns, and numbers speakers in the order in which they first speak.

use ndarray::{Array2, ArrayView2};

use super::Turn;

/// The result of clustering. Speaker 0 speaks first.
#[derive(Clone, Debug)]
pub struct Diarized {
    /// Sorted by start.
    pub turns: Vec<Turn>,
    /// The same speech with one speaker at a time.
    pub exclusive: Vec<Turn>,
    /// One raw embedding a speaker; zeros for a speaker that has none.
    pub embeddings: Array2<f32>,
}

impl Diarized {
    /// Renumbers the speakers that have a turn. `centroids` go by the old numbers.
    pub fn new(mut turns: Vec<Turn>, mut exclusive: Vec<Turn>, centroids: ArrayView2<f32>) -> Self {
        Turn::sort(&mut turns);
        let mut order = Vec::new();
        let mut renumbered = vec![None; Turn::speaker_count(&turns)];
        for turn in turns.iter_mut().chain(&mut exclusive) {
            let old = turn.speaker;
            turn.speaker = *renumbered[old].get_or_insert_with(|| {
                order.push(old);
                order.len() - 1
            });
        }
        Turn::sort(&mut turns);
        let cell = |(speaker, column): (usize, usize)| {
            centroids.get((order[speaker], column)).copied().unwrap_or(0.0)
        };
        Self {
            turns,
            exclusive,
            embeddings: Array2::from_shape_fn((order.len(), centroids.ncols()), cell),
        }
    }

    /// How many people speak.
    pub fn speakers(&self) -> usize {
        self.embeddings.nrows()
    }
}

/// Turns in the making, fed in time order.
#[derive(Clone, Default)]
pub struct TurnBuilder {
    /// In the order in which they began.
    pub turns: Vec<Turn>,
    latest: Vec<Option<usize>>,
    gap: f64,
}

impl TurnBuilder {
    /// A builder that also fills a speaker's pauses shorter than `gap` seconds.
    pub fn bridging(gap: f64) -> Self {
        Self { gap, ..Self::default() }
    }

    /// Adds a span, which extends the speaker's latest turn if it touches it.
    pub fn add(&mut self, span: Turn) {
        if span.start >= span.end {
            return;
        }
        self.latest.resize(self.latest.len().max(span.speaker + 1), None);
        match self.latest[span.speaker].map(|at| &mut self.turns[at]) {
            Some(turn) if turn.end >= span.start || span.start - turn.end < self.gap => {
                turn.absorb(span)
            }
            _ => {
                self.latest[span.speaker] = Some(self.turns.len());
                self.turns.push(span);
            }
        }
    }
}
