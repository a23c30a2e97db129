//! Activations, channels last, inside a border of zeros that spares the kernels every edge case.

use ndarray::{Array2, ArrayView2};

use crate::math::kernel::{LINE_VALUES, aligned, misalignment};
use crate::math::simd::Vectors;

/// Output pixels along each side of a Winograd tile.
pub const TILE: usize = 4;

/// `[step, band, channel]`, padded to whole tiles plus one pixel on every side.
#[derive(Default)]
pub struct Image {
    pub steps: usize,
    pub bands: usize,
    pub channels: usize,
    /// The largest value, as the convolution that wrote them found it.
    pub peak: f32,
    values: Vec<f32>,
}

fn padded(length: usize) -> usize {
    length.next_multiple_of(TILE) + 2
}

impl Image {
    /// Sets the size and clears the border. The pixels keep their values only if the size stays.
    pub fn reshape(&mut self, steps: usize, bands: usize, channels: usize) {
        (self.steps, self.bands, self.channels) = (steps, bands, channels);
        let row = padded(bands) * channels;
        let values = aligned(&mut self.values, padded(steps) * row);
        for (step, row) in values.chunks_exact_mut(row).enumerate() {
            let inside = if (1..=steps).contains(&step) { bands } else { 0 };
            row[..channels].fill(0.0);
            row[(1 + inside) * channels..].fill(0.0);
        }
    }

    /// Values from one step to the next.
    #[inline(always)]
    pub fn row_length(&self) -> usize {
        padded(self.bands) * self.channels
    }

    /// The place in [`Image::values`] of a pixel's top left neighbour.
    #[inline(always)]
    pub fn offset(&self, step: usize, band: usize) -> usize {
        step * self.row_length() + band * self.channels
    }

    /// All values, with the border.
    #[inline(always)]
    pub fn values(&self) -> &[f32] {
        &self.values[misalignment(&self.values)..][..padded(self.steps) * self.row_length()]
    }

    /// Begins to fetch `count` of [`Image::values`] from `first` on, as far as there are any.
    #[inline(always)]
    pub fn prefetch<S: Vectors>(&self, simd: S, first: usize, count: usize) {
        let values = self.values().get(first..).unwrap_or(&[]);
        for value in values.iter().take(count).step_by(LINE_VALUES) {
            simd.prefetch(value);
        }
    }

    /// All values from the top left neighbour of a pixel on.
    #[inline(always)]
    pub fn around(&self, step: usize, band: usize) -> &[f32] {
        &self.values()[self.offset(step, band)..]
    }

    /// All values from a pixel on.
    #[inline(always)]
    pub fn starting_at(&mut self, step: usize, band: usize) -> &mut [f32] {
        let offset = misalignment(&self.values) + self.offset(step + 1, band + 1);
        &mut self.values[offset..]
    }

    /// Becomes a one-channel image of `[step, band]` features.
    pub fn load(&mut self, features: ArrayView2<f32>) {
        self.reshape(features.nrows(), features.ncols(), 1);
        for (step, row) in features.rows().into_iter().enumerate() {
            self.starting_at(step, 0)
                .iter_mut()
                .zip(row)
                .for_each(|(pixel, &value)| *pixel = value);
        }
    }

    /// `[step, channel * bands + band]`.
    pub fn frames(&self) -> Array2<f32> {
        let mut frames = Vec::with_capacity(self.steps * self.channels * self.bands);
        for step in 0..self.steps {
            let row = self.around(step + 1, 1);
            for channel in 0..self.channels {
                frames.extend(row[channel..].iter().step_by(self.channels).take(self.bands));
            }
        }
        Array2::from_shape_vec((self.steps, self.channels * self.bands), frames)
            .expect("every pixel was copied")
    }
}
