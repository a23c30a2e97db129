//! Embeddings of short windows of one voice, taken all along a recording.

use std::ops::Range;

use half::f16;
use half::slice::HalfFloatSliceExt;
use ndarray::Array2;

use crate::grid::EMBEDDING_DIM;

/// The short-window embeddings that resegmentation works on.
#[derive(Clone, Debug, Default)]
pub struct ShortWindows {
    /// The cell of [`ShortWindows::STEP`] seconds that each window is centred on, ascending.
    pub cells: Vec<u32>,
    /// Seconds of speech that each window pooled.
    pub seconds: Vec<f32>,
    /// `[windows, 256]` raw embeddings.
    pub embeddings: Vec<f16>,
    /// The same of the middle of each window alone. It may be empty.
    pub fine_embeddings: Vec<f16>,
}

/// Which of a short window's two embeddings is meant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// The whole window, which describes the voice better.
    Whole,
    /// Its middle, which places a change of speaker better. The whole, if that was not embedded.
    Fine,
}

impl ShortWindows {
    /// Seconds from one cell to the next: two trunk frames.
    pub const STEP: f64 = 0.16;
    /// The most seconds that one window pools.
    pub const SPAN: f32 = 1.44;

    /// `[range, 256]` embeddings, widened.
    pub fn rows(&self, scale: Scale, range: Range<usize>) -> Array2<f32> {
        let is_fine = scale == Scale::Fine && !self.fine_embeddings.is_empty();
        let all = if is_fine { &self.fine_embeddings } else { &self.embeddings };
        let values = all[range.start * EMBEDDING_DIM..range.end * EMBEDDING_DIM].to_f32_vec();
        Array2::from_shape_vec((range.len(), EMBEDDING_DIM), values).expect("whole rows were taken")
    }

    /// The window centred on `cell`, or else on a neighbouring cell.
    pub fn near(&self, cell: u32) -> Option<usize> {
        let next = self.cells.partition_point(|&other| other < cell);
        let candidates = next.saturating_sub(1)..self.cells.len().min(next + 1);
        let distance = |&window: &usize| self.cells[window].abs_diff(cell);
        candidates.rev().min_by_key(distance).filter(|window| distance(window) <= 1)
    }

    pub(super) fn problem(&self) -> Option<&'static str> {
        let (count, values) = (self.cells.len(), self.cells.len() * EMBEDDING_DIM);
        let is_finite = |all: &[f16]| all.iter().fold(true, |all, value| all & value.is_finite());
        if self.seconds.len() != count
            || self.embeddings.len() != values
            || ![0, values].contains(&self.fine_embeddings.len())
        {
            Some("have parts of different lengths")
        } else if !self.cells.is_sorted_by(|a, b| a < b) {
            Some("are not in time order")
        } else if !self.seconds.iter().all(|seconds| *seconds > 0.0 && seconds.is_finite()) {
            Some("have a length that is not positive")
        } else if !is_finite(&self.embeddings) || !is_finite(&self.fine_embeddings) {
            Some("are not finite")
        } else {
            None
        }
    }
}
