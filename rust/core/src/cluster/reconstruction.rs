//! From votes and speaker counts to turns.

use std::ops::Range;

use ndarray::ArrayView2;

use super::stretches::Stretch;
use crate::extraction::Extraction;
use crate::grid::Grid;
use crate::timeline::{Diarized, Turn, TurnBuilder};

/// The overlapping and the exclusive turns of one extraction, fed in time order.
pub struct Reconstruction {
    grid: Grid,
    /// No turn ends after this.
    end: f64,
    all: TurnBuilder,
    exclusive: TurnBuilder,
}

impl Reconstruction {
    pub fn new(extraction: &Extraction) -> Self {
        let grid = extraction.geometry().frame;
        let end = extraction.duration().min(grid.centre(extraction.count().len() - 1));
        Self { grid, end, all: TurnBuilder::default(), exclusive: TurnBuilder::default() }
    }

    /// Gives `frames` to some speakers with their confidences, the foremost first.
    pub fn add(&mut self, frames: &Range<usize>, speakers: impl IntoIterator<Item = (usize, f32)>) {
        let (start, end) =
            (self.grid.centre(frames.start).max(0.0), self.grid.centre(frames.end).min(self.end));
        for (rank, (speaker, confidence)) in speakers.into_iter().enumerate() {
            let span = Turn { start, end, speaker, confidence };
            self.all.add(span);
            if rank == 0 {
                self.exclusive.add(span);
            }
        }
    }

    /// Gives a stretch to the `count` speakers with the most `votes`, as [`Stretch::tally`] left them.
    ///
    /// Where too few have any vote, the lowest indices make up the number.
    pub fn add_voted(&mut self, stretch: &Stretch, votes: &[(usize, usize)], count: usize) {
        let unvoted = (0..).filter(|&speaker| votes.iter().all(|vote| vote.0 != speaker));
        let ranked = votes.iter().copied().chain(unvoted.map(|speaker| (speaker, 0)));
        self.add(
            &stretch.frames,
            ranked.take(count).map(|(speaker, votes)| (speaker, stretch.share(votes))),
        );
    }

    pub fn finish(self, centroids: ArrayView2<f32>) -> Diarized {
        Diarized::new(self.all.turns, self.exclusive.turns, centroids)
    }
}
