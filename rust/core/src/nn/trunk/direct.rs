//! Plain convolution, for the few layers that Winograd's method does not suit.

use super::Convolution;
use super::finish::Finish;
use super::image::Image;
use crate::math::kernel::{Panels, ROWS, accumulate};
use crate::math::number::{Number, scale_for};
use crate::math::simd::Vectors;

/// Pixels that use one panel of weights before the next is read.
const PIXELS_PER_PASS: usize = 8 * ROWS;
/// The largest integer input. Sums are up to 1,152 long, and the weights need the other bits.
const LIMIT: f32 = 4096.0;

pub struct Direct<N> {
    panels: Panels<N>,
    bias: Vec<f32>,
    size: usize,
    stride: usize,
}

impl<N: Number> Direct<N> {
    pub fn new(Convolution { weight, bias, stride }: Convolution, lanes: usize) -> Self {
        let (outputs, inputs, size, _) = weight.dim();
        let panels = Panels::new((size * size * inputs, outputs), lanes, LIMIT, |row, output| {
            let tap = row / inputs;
            [weight[(output, row % inputs, tap % size, tap / size)]]
        });
        Self { panels, bias: bias.to_vec(), size, stride }
    }

    #[inline(always)]
    pub fn run<S: Vectors>(
        &self,
        simd: S,
        input: &Image,
        output: &mut Image,
        finish: Finish,
        scratch: &mut Vec<f32>,
    ) {
        let Self { size, stride, .. } = *self;
        let (steps, bands) = (input.steps.div_ceil(stride), input.bands.div_ceil(stride));
        output.reshape(steps, bands, self.bias.len());
        let (inset, scale) = (1 - size / 2, scale_for(input.peak, LIMIT));
        let biases = S::as_simd_f32s(&self.bias).0.as_chunks::<2>().0;
        let row_words = input.row_length() / N::PER_WORD;
        let (mut peaks, mut pass) = (simd.splat_f32s(0.0), Vec::new());
        let steps_per_pass = PIXELS_PER_PASS.div_ceil(bands).next_multiple_of(3);
        for first in (0..steps).step_by(steps_per_pass) {
            let end = steps.min(first + steps_per_pass);
            pass.clear();
            pass.extend((first..end).flat_map(|step| (0..bands).map(move |band| (step, band))));
            let seen = ((end - 1 - first) * stride + size) * input.row_length();
            let values = &input.around(first * stride + inset, 0)[..seen];
            let words = N::encode_all(simd, values, scale, scratch);
            for (index, (panel, bias)) in self.panels.of::<S>(0).zip(biases).enumerate() {
                let units = self.panels.units(simd, 0, index, scale);
                for group in pass.chunks(ROWS) {
                    let mut rows: [&[f32]; ROWS] = [&[]; ROWS];
                    for (row, &(step, band)) in rows.iter_mut().zip(group.iter().cycle()) {
                        let offset = input.offset((step - first) * stride, band * stride + inset);
                        *row = &words[offset / N::PER_WORD..];
                    }
                    let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
                    for taps in panel.chunks_exact(size * input.channels / N::PER_WORD) {
                        accumulate::<N, S, ROWS>(simd, &mut sums, rows, taps);
                        rows.iter_mut().for_each(|row| *row = row.get(row_words..).unwrap_or(&[]));
                    }
                    for (sums, &(step, band)) in sums.into_iter().zip(group) {
                        let target = S::as_mut_simd_f32s(output.starting_at(step, band)).0;
                        for half in 0..2 {
                            let value = N::decode(simd, sums[half], units[half]);
                            let value = simd.add_f32s(value, bias[half]);
                            finish.store(simd, value, &mut target[2 * index + half], &mut peaks);
                        }
                    }
                }
            }
        }
        output.peak = simd.reduce_max_f32s(peaks);
    }
}
