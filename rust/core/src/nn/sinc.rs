//! The segmenter's sinc filters, shared between the windows that overlap.

use ndarray::{Array2, ArrayView2};

use crate::math::vector::{norm, vectorised};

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
        let variance = norm(&centred).powi(2) / samples.len() as f64;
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
