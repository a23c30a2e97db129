//! The segmenter's sinc filters, shared between the windows that overlap.

use ndarray::{Array2, ArrayView2, ArrayViewMut2};
use pulp::bytemuck::cast_slice_mut;

use crate::math::kernel::{Pair, Panels, ROWS, accumulate};
use crate::math::simd::{Vectors, WithVectors, dispatch, lanes};
use crate::math::vector::{larger, norm, vectorised};

/// Samples from one response to the next.
const STRIDE: usize = 10;
/// The max-pooling that follows the filters.
const POOL: usize = 3;
/// The model's own 1e-5 would leave quiet recordings unnormalised.
const VARIANCE_FLOOR: f64 = 1e-11;
/// Responses that use one panel of filters before the next is read.
const RESPONSES_PER_PASS: usize = 16 * ROWS;

/// The segmenter's first layers: normalise the window, filter it, rectify and pool.
///
/// Filtering is linear and normalising is affine, so the filters can run once over the raw
/// recording, and each window's scale and offset be applied afterwards. They stay in `f32`: a
/// telephone's upper bands hold less than rounding would add, and are normalised next.
pub struct SincFront {
    gain: f32,
    bias: f32,
    filters: Panels,
    taps: usize,
    /// Each filter's response to a constant 1.
    filter_sums: Vec<f32>,
    /// The filters, with zeros to fill the last panel.
    width: usize,
}

impl SincFront {
    /// From the normalisation's scale and offset, and `[filters, taps]` weights.
    pub fn new(gain: f32, bias: f32, weights: ArrayView2<f32>) -> Self {
        let (taps, width) = (weights.ncols(), weights.nrows().next_multiple_of(2 * lanes()));
        let cell = |tap, filter| [*weights.get((filter, tap)).unwrap_or(&0.0)];
        let filters = Panels::new((taps, width), lanes(), f32::MAX, cell);
        let sum = |filter: ndarray::ArrayView1<f32>| filter.mapv(f64::from).sum() as f32;
        let filter_sums = weights.rows().into_iter().map(sum).collect();
        Self { gain, bias, filters, taps, filter_sums, width }
    }

    /// The frames and the filters in what [`SincFront::pool`] makes of so many samples.
    pub fn pooled_shape(&self, samples: usize) -> (usize, usize) {
        (self.response_count(samples) / POOL, self.filter_sums.len())
    }

    fn response_count(&self, samples: usize) -> usize {
        (samples + STRIDE).saturating_sub(self.taps) / STRIDE
    }

    /// The raw responses to `samples`, one to a row.
    pub fn filter(&self, samples: &[f32]) -> Array2<f32> {
        let mut responses = Array2::zeros((self.response_count(samples.len()), self.width));
        let values = responses.as_slice_mut().expect("a new array is contiguous");
        dispatch(Filter { front: self, samples, responses: values });
        responses
    }

    /// Fills `pooled` from a window's samples, and the rows of raw responses from its first on.
    pub fn pool(&self, samples: &[f32], responses: &[f32], mut pooled: ArrayViewMut2<f32>) {
        let mean = ndarray::aview1(samples).sum() / samples.len() as f32;
        let centred: Vec<f32> = samples.iter().map(|sample| sample - mean).collect();
        let variance = norm(&centred).powi(2) / samples.len() as f64;
        let scale = self.gain / (variance + VARIANCE_FLOOR).sqrt() as f32;
        let offset = |sum: &f32| (self.bias - scale * mean) * sum;
        let offsets: Vec<f32> = self.filter_sums.iter().map(offset).collect();
        let frames = pooled.as_slice_mut().expect("the output is contiguous");
        vectorised(
            #[inline(always)]
            || {
                let groups = responses.chunks_exact(POOL * self.width);
                for (frame, group) in frames.chunks_exact_mut(offsets.len()).zip(groups) {
                    let rows = group.iter().zip(&group[self.width..]).zip(&group[2 * self.width..]);
                    for ((value, offset), ((a, b), c)) in frame.iter_mut().zip(&offsets).zip(rows) {
                        let rectified = |response: &f32| (scale * response + offset).abs();
                        *value = larger(larger(rectified(a), rectified(b)), rectified(c));
                    }
                }
            },
        );
    }
}

struct Filter<'a> {
    front: &'a SincFront,
    samples: &'a [f32],
    responses: &'a mut [f32],
}

impl WithVectors for Filter<'_> {
    type Output = ();

    #[inline(always)]
    fn with<S: Vectors>(self, simd: S) {
        let Self { front, samples, responses } = self;
        let (pairs, last) =
            (front.width / (2 * S::F32_LANES), samples.len().saturating_sub(front.taps));
        let responses: &mut [Pair<S>] = cast_slice_mut(responses);
        for (pass, responses) in responses.chunks_mut(RESPONSES_PER_PASS * pairs).enumerate() {
            for (index, panel) in front.filters.of::<S>(0).enumerate() {
                for (group, responses) in responses.chunks_mut(ROWS * pairs).enumerate() {
                    let first = pass * RESPONSES_PER_PASS + group * ROWS;
                    let rows =
                        std::array::from_fn(|row| &samples[last.min((first + row) * STRIDE)..]);
                    let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
                    accumulate::<f32, S, ROWS>(simd, &mut sums, rows, panel);
                    for (row, sums) in responses.chunks_exact_mut(pairs).zip(sums) {
                        row[index] = sums;
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::simd::tests::at_every_width;
    use ndarray::{Array1, s};

    #[test]
    fn equals_normalising_first_and_then_filtering() {
        let weights =
            Array2::from_shape_fn((80, 251), |(filter, tap)| ((filter * tap) as f32).sin());
        let samples = Array1::from_shape_fn(1333, |at| 0.3 + ((at * at) as f32).sin());
        let normalised = (&samples - samples.mean().unwrap()) / samples.std(0.0) * 0.5 + 0.1;
        let response = |at: usize, filter| {
            normalised.slice(s![at * STRIDE..at * STRIDE + 251]).dot(&weights.row(filter))
        };
        let expected = Array2::from_shape_fn((36, 80), |(frame, filter)| {
            (0..POOL).map(|at| response(frame * POOL + at, filter).abs()).fold(0.0, f32::max)
        });
        at_every_width(|| {
            let (front, samples) =
                (SincFront::new(0.5, 0.1, weights.view()), samples.as_slice().unwrap());
            let mut pooled = Array2::zeros(front.pooled_shape(samples.len()));
            front.pool(samples, front.filter(samples).as_slice().unwrap(), pooled.view_mut());
            assert!((pooled - &expected).iter().all(|error| error.abs() < 1e-3));
        });
    }
}
