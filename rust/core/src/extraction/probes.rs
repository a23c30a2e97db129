//! Embeddings of short stretches of one voice, taken all along a recording.

use std::ops::Range;

use half::f16;
use half::slice::HalfFloatSliceExt;
use ndarray::Array2;

use crate::grid::EMBEDDING_DIM;

/// The short-window embeddings that the second pass relabels speech with.
#[derive(Clone, Debug, Default)]
pub struct Probes {
    /// The cell of [`Probes::STEP`] seconds that each probe is centred on, ascending.
    pub cells: Vec<u32>,
    /// Seconds of speech that each probe pooled.
    pub seconds: Vec<f32>,
    /// `[probes, 256]` raw embeddings.
    pub embeddings: Vec<f16>,
}

impl Probes {
    /// Seconds from one cell to the next: two trunk frames.
    pub const STEP: f64 = 0.16;
    /// The most seconds that one probe pools.
    pub const SPAN: f32 = 1.44;

    /// `[range, 256]` embeddings, widened.
    pub fn rows(&self, range: Range<usize>) -> Array2<f32> {
        let values =
            self.embeddings[range.start * EMBEDDING_DIM..range.end * EMBEDDING_DIM].to_f32_vec();
        Array2::from_shape_vec((range.len(), EMBEDDING_DIM), values).expect("whole rows were taken")
    }

    /// The probe centred on `cell`, or else on a neighbouring cell.
    pub fn near(&self, cell: u32) -> Option<usize> {
        let next = self.cells.partition_point(|&other| other < cell);
        let candidates = next.saturating_sub(1)..self.cells.len().min(next + 1);
        let distance = |&probe: &usize| self.cells[probe].abs_diff(cell);
        candidates.rev().min_by_key(distance).filter(|probe| distance(probe) <= 1)
    }

    pub(super) fn problem(&self) -> Option<&'static str> {
        let count = self.cells.len();
        if self.seconds.len() != count || self.embeddings.len() != count * EMBEDDING_DIM {
            Some("have parts of different lengths")
        } else if !self.cells.is_sorted_by(|a, b| a < b) {
            Some("are not in time order")
        } else if !self.seconds.iter().all(|seconds| *seconds > 0.0 && seconds.is_finite()) {
            Some("have a length that is not positive")
        } else if !self.embeddings.iter().fold(true, |all, value| all & value.is_finite()) {
            Some("are not finite")
        } else {
            None
        }
    }
}
