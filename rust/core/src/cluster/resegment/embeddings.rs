//! The short-window embeddings as directions from the mean of all voices, each with a weight.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::{Array1, Array2, Axis};

use crate::extraction::{Scale, ShortWindows};
use crate::math::vector::{dot, quantile, slices, unit_rows};

/// Embeddings that are widened to `f32` at one time.
pub const BLOCK: usize = 1024;
/// Windows up to this many cells (2 s) apart share audio, and so share their noise.
pub const NEAR_CELLS: usize = 12;
/// This share of a recording's embeddings, those nearest to the mean, get less than full weight.
/// Laughter, breath and noise lie there, and would otherwise pass for one more voice.
const WEAK_SHARE: f32 = 0.3;

pub struct Embeddings<'a> {
    pub windows: Cow<'a, ShortWindows>,
    /// The PLDA's mean. Cosines separate voices best once it is subtracted.
    pub mean: Array1<f32>,
    /// How much voice each direction holds, beside that of a whole window of clear speech.
    pub weights: Vec<f32>,
    /// `[embeddings, NEAR_CELLS]` cosines of each embedding with those that follow it.
    pub near_cosines: Array2<f32>,
}

impl<'a> Embeddings<'a> {
    pub fn new(windows: Cow<'a, ShortWindows>, mean: Array1<f32>) -> Self {
        let count = windows.cells.len();
        let mut near_cosines = Array2::zeros((count, NEAR_CELLS));
        let mut lengths = Vec::with_capacity(count);
        for first in (0..count).step_by(BLOCK) {
            let last = count.min(first + BLOCK + NEAR_CELLS);
            let centred = windows.rows(Scale::Whole, first..last) - &mean;
            let directions = unit_rows(centred.view());
            let (centred, directions) = (slices(&centred), slices(&directions));
            for (at, direction) in directions.iter().enumerate().take(BLOCK) {
                lengths.push(dot(centred[at], direction));
                let cosines = near_cosines.row_mut(first + at);
                for (cosine, later) in cosines.into_iter().zip(&directions[at + 1..]) {
                    *cosine = dot(direction, later);
                }
            }
        }
        let full_length = quantile(lengths.iter().copied(), WEAK_SHARE).unwrap_or(1.0);
        let weight = |(length, seconds): (&f32, &f32)| {
            (length / full_length).min(1.0) * (seconds / ShortWindows::SPAN).min(1.0).sqrt()
        };
        let weights = lengths.iter().zip(&windows.seconds).map(weight).collect();
        Self { windows, mean, weights, near_cosines }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// `[range, 256]` unit vectors.
    pub fn directions(&self, scale: Scale, range: Range<usize>) -> Array2<f32> {
        unit_rows(self.windows.rows(scale, range) - &self.mean)
    }

    /// The directions of some whole windows that need not be neighbours.
    pub fn select(&self, embeddings: &[usize]) -> Array2<f32> {
        let mut rows = Array2::zeros((0, self.mean.len()));
        for &at in embeddings {
            let row = self.directions(Scale::Whole, at..at + 1);
            rows.append(Axis(0), row.view()).expect("the widths agree");
        }
        rows
    }
}
