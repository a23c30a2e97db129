//! Plain convolution, for the few layers that Winograd's method does not suit.

use pulp::Simd;

use super::Convolution;
use super::finish::Finish;
use super::image::Image;
use crate::math::kernel::{Panels, ROWS, accumulate};

/// Pixels that use one panel of weights before the next is read.
const PIXELS_PER_PASS: usize = 8 * ROWS;

pub struct Direct {
    panels: Panels,
    bias: Vec<f32>,
    size: usize,
    stride: usize,
}

impl Direct {
    pub fn new(Convolution { weight, bias, stride }: Convolution, lanes: usize) -> Self {
        let (outputs, inputs, size, _) = weight.dim();
        let panels = Panels::new(size * size * inputs, outputs, lanes, |row, output| {
            let tap = row / inputs;
            [weight[(output, row % inputs, tap % size, tap / size)]]
        });
        Self { panels, bias: bias.to_vec(), size, stride }
    }

    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, input: &Image, output: &mut Image, finish: Finish) {
        let Self { size, stride, .. } = *self;
        let (steps, bands) = (input.steps.div_ceil(stride), input.bands.div_ceil(stride));
        output.reshape(steps, bands, self.bias.len());
        let inset = 1 - size / 2;
        let biases = S::as_simd_f32s(&self.bias).0.as_chunks::<2>().0;
        let mut pixels = (0..steps).flat_map(|step| (0..bands).map(move |band| (step, band)));
        let mut pass = Vec::with_capacity(PIXELS_PER_PASS);
        loop {
            pass.clear();
            pass.extend(pixels.by_ref().take(PIXELS_PER_PASS));
            if pass.is_empty() {
                return;
            }
            for (index, (panel, bias)) in self.panels.of::<S>(0).zip(biases).enumerate() {
                for group in pass.chunks(ROWS) {
                    let mut rows: [&[f32]; ROWS] = [&[]; ROWS];
                    for (row, &(step, band)) in rows.iter_mut().zip(group.iter().cycle()) {
                        *row = input.around(step * stride + inset, band * stride + inset);
                    }
                    let mut sums = [*bias; ROWS];
                    for taps in panel.chunks_exact(size * input.channels) {
                        accumulate(simd, &mut sums, rows, taps);
                        rows.iter_mut()
                            .for_each(|row| *row = row.get(input.row_length()..).unwrap_or(&[]));
                    }
                    for (sums, &(step, band)) in sums.into_iter().zip(group) {
                        let target = S::as_mut_simd_f32s(output.starting_at(step, band)).0;
                        finish.store(simd, sums[0], &mut target[2 * index]);
                        finish.store(simd, sums[1], &mut target[2 * index + 1]);
                    }
                }
            }
        }
    }
}
