//! From the embedder's trunk frames to embeddings: masked statistics, then one linear layer.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use crate::features::HOP;
use crate::math::product::PackedRows;
use crate::math::vector::{slices, vectorised};

/// Samples between trunk frames: 80 ms.
pub const TRUNK_STEP_SAMPLES: usize = 8 * HOP;
const EPSILON: f32 = 1e-8;

/// The embedder's last layer.
pub struct EmbeddingHead {
    weight: PackedRows,
    /// `[256]`.
    pub bias: Array1<f32>,
}

impl EmbeddingHead {
    /// From `[256, 2 * channels]` weights.
    pub fn new(weight: ArrayView2<f32>, bias: Array1<f32>) -> Self {
        Self { weight: PackedRows::new(weight), bias }
    }

    /// Values in a trunk frame.
    pub fn channels(&self) -> usize {
        self.weight.row_length() / 2
    }

    /// One embedding for each of `masks`, from `[steps, channels]` trunk frames.
    ///
    /// The masks are stretched or shrunk to `steps` by nearest neighbour.
    pub fn embed(&self, trunk: ArrayView2<f32>, masks: ArrayView2<f32>) -> Array2<f32> {
        let trunk = trunk.as_standard_layout();
        let frames = slices(&trunk);
        self.embed_each(
            masks
                .rows()
                .into_iter()
                .map(|mask| resized(mask, trunk.nrows()).zip(frames.iter().copied()).collect()),
        )
    }

    /// One embedding for each list of weighted trunk frames.
    pub fn embed_each<'a>(
        &self,
        pools: impl ExactSizeIterator<Item = Vec<(f32, &'a [f32])>>,
    ) -> Array2<f32> {
        let mut statistics = Array2::zeros((pools.len(), 2 * self.channels()));
        for (row, mut pool) in statistics.rows_mut().into_iter().zip(pools) {
            pool.retain(|&(weight, _)| weight != 0.0);
            let (mean, deviation) =
                row.into_slice().expect("rows are contiguous").split_at_mut(self.channels());
            weighted_statistics(&pool, mean, deviation);
        }
        self.weight.products(statistics.view()) + &self.bias
    }
}

/// `mask` at `steps` points, by nearest neighbour.
pub fn resized<T: Copy + Default>(
    mask: ArrayView1<'_, T>,
    steps: usize,
) -> impl Iterator<Item = T> {
    (0..steps).map(move |step| mask.get(step * mask.len() / steps).copied().unwrap_or_default())
}

/// pyannote's unbiased weighted statistics. Both outputs start as zeros, and stay so for no frames.
fn weighted_statistics(pool: &[(f32, &[f32])], mean: &mut [f32], deviation: &mut [f32]) {
    let total = pool.iter().map(|(weight, _)| weight).sum::<f32>() + EPSILON;
    let squares = pool.iter().map(|(weight, _)| weight * weight).sum::<f32>();
    let freedom = total - squares / total + EPSILON;
    vectorised(|| {
        for &(weight, frame) in pool {
            crate::math::vector::add_scaled(mean, weight, frame);
        }
        mean.iter_mut().for_each(|sum| *sum /= total);
        for &(weight, frame) in pool {
            for ((sum, mean), value) in deviation.iter_mut().zip(&*mean).zip(frame) {
                *sum += weight * (value - mean) * (value - mean);
            }
        }
        deviation.iter_mut().for_each(|sum| *sum = (*sum / freedom).sqrt());
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn pools_the_masked_frames_and_gives_the_bias_for_an_empty_mask() {
        let head = EmbeddingHead::new(Array2::eye(2).view(), array![0.0, 10.0]);
        let trunk = array![[1.0], [3.0], [5.0], [100.0]];
        let masks = array![[1.0, 1.0, 1.0, 0.0], [0.0, 0.0, 0.0, 0.0]];
        assert_eq!(head.embed(trunk.view(), masks.view()), array![[3.0, 12.0], [0.0, 10.0]]);
    }
}
