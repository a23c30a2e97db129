//! The parts of segmentation that are shared between windows, or that choose windows.

use ndarray::{Array2, ArrayView2};

use super::SlotSet;
use crate::vector::vectorised;

/// The max-pooling that follows the sinc filters.
const SINC_POOL: usize = 3;
/// The model's own 1e-5 would leave quiet recordings unnormalised.
const VARIANCE_FLOOR: f64 = 1e-11;

/// The segmenter's first layers: normalise the window, filter it, rectify and pool.
///
/// Filtering is linear and normalising is affine, so the filters can run once over the raw
/// recording, and each window's scale and offset be applied afterwards.
pub struct SincFront {
    /// The scale of the normalisation.
    pub gain: f32,
    /// Its offset.
    pub bias: f32,
    /// Each filter's response to a constant 1.
    pub filter_sums: Vec<f32>,
}

impl SincFront {
    /// `[filters, n]` from a window's samples and their `[filters, 3n]` raw responses.
    pub fn finish(&self, samples: &[f32], responses: ArrayView2<f32>) -> Array2<f32> {
        let mut pooled = Array2::zeros((responses.nrows(), responses.ncols() / SINC_POOL));
        let mean = ndarray::aview1(samples).sum() / samples.len() as f32;
        let centred: Vec<f32> = samples.iter().map(|sample| sample - mean).collect();
        let variance = crate::vector::norm(&centred).powi(2) / samples.len() as f64;
        let scale = self.gain / (variance + VARIANCE_FLOOR).sqrt() as f32;
        for ((responses, pooled), sum) in
            responses.rows().into_iter().zip(pooled.rows_mut()).zip(&self.filter_sums)
        {
            let offset = (self.bias - scale * mean) * sum;
            let responses = responses.to_slice().expect("each filter's responses are contiguous");
            let pooled = pooled.into_slice().expect("the output is contiguous");
            vectorised(|| {
                let larger = |a: f32, b: f32| if b > a { b } else { a };
                for (pooled, group) in pooled.iter_mut().zip(responses.as_chunks::<SINC_POOL>().0) {
                    let [a, b, c] = group.map(|response| (scale * response + offset).abs());
                    *pooled = larger(larger(a, b), c);
                }
            });
        }
        pooled
    }
}

/// Frames in which two windows contradict each other, under the best pairing of their slots.
///
/// `later` begins `offset` frames after `earlier`.
pub fn disagreement(earlier: &[SlotSet], later: &[SlotSet], offset: usize) -> usize {
    const PAIRINGS: [[u8; 3]; 6] =
        [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let differing = |[a, b, c]: [u8; 3]| {
        let moved = |set: SlotSet| (set & 1) << a | (set >> 1 & 1) << b | (set >> 2 & 1) << c;
        earlier.iter().skip(offset).zip(later).filter(|&(&one, &other)| one != moved(other)).count()
    };
    PAIRINGS.into_iter().map(differing).min().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renaming_slots_is_no_disagreement_but_a_missed_change_is() {
        assert_eq!(disagreement(&[0, 1, 1, 2], &[4, 4, 1, 1], 1), 0);
        assert_eq!(disagreement(&[0, 1, 1, 2], &[4, 4, 4, 4], 1), 1);
    }
}
