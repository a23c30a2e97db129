//! 3-by-3 convolution as F(4x4, 3x3), from Lavin and Gray, "Fast Algorithms for Convolutional
//! Neural Networks" (2015): 36 products for each 16 output pixels instead of 144.

use nalgebra::{Matrix3, Matrix6x3};
use pulp::Simd;
use pulp::bytemuck::cast_slice_mut;

use super::Convolution;
use super::finish::Finish;
use super::image::{Image, TILE};
use crate::math::kernel::{Panels, ROWS, accumulate, aligned};
use crate::math::number::{Number, scale_for};
use crate::math::simd::Vectors;

const SIDE: usize = TILE + 2;
const POINTS: usize = SIDE * SIDE;

#[rustfmt::skip]
const WEIGHT_TRANSFORM: Matrix6x3<f32> = Matrix6x3::new(
     1.0 / 4.0,   0.0,         0.0,
    -1.0 / 6.0,  -1.0 / 6.0,  -1.0 / 6.0,
    -1.0 / 6.0,   1.0 / 6.0,  -1.0 / 6.0,
     1.0 / 24.0,  1.0 / 12.0,  1.0 / 6.0,
     1.0 / 24.0, -1.0 / 12.0,  1.0 / 6.0,
     0.0,         0.0,         1.0,
);

/// The sums of the positive and of the negative factors in each line of [`spread`].
const GAINS: [(f32, f32); SIDE] =
    [(5.0, 5.0), (2.0, 8.0), (5.0, 5.0), (3.0, 3.0), (3.0, 3.0), (5.0, 5.0)];
/// The largest integer input.
const LIMIT: f32 = 16_384.0;

pub struct Winograd<N> {
    panels: Panels<N>,
    bias: Vec<f32>,
}

impl<N: Number> Winograd<N> {
    pub fn new(Convolution { weight, bias, .. }: Convolution, lanes: usize) -> Self {
        let (outputs, inputs, ..) = weight.dim();
        let panels = Panels::new::<POINTS>((inputs, outputs), lanes, LIMIT, |input, output| {
            let taps = Matrix3::from_fn(|band, step| weight[(output, input, band, step)]);
            let points = WEIGHT_TRANSFORM * taps * WEIGHT_TRANSFORM.transpose();
            points.as_slice().try_into().expect("a 6-by-6 matrix")
        });
        Self { panels, bias: bias.to_vec() }
    }

    /// No value of `input` may be negative.
    #[inline(always)]
    pub fn run<S: Vectors>(
        &self,
        simd: S,
        input: &Image,
        output: &mut Image,
        finish: Finish,
        scratch: &mut Vec<f32>,
    ) {
        let (inputs, outputs) = (input.channels, self.bias.len());
        output.reshape(input.steps, input.bands, outputs);
        // Narrow layers keep a batch in the L2 cache; wide ones need more tiles to pay for
        // reading their weights.
        let batch = if inputs <= 64 { 3 * ROWS } else { 12 * ROWS };
        // The extra cache line keeps the 36 planes from competing for the same cache sets.
        let plane = batch * inputs.max(outputs) + 16;
        let planes = aligned(scratch, (POINTS + 1) * plane);
        let corners = |length| (0..length).step_by(TILE);
        let tiles: Vec<_> = corners(input.steps)
            .flat_map(|step| corners(input.bands).map(move |band| (step, band)))
            .collect();
        let scales: [f32; POINTS] = std::array::from_fn(|point| {
            let ((a, b), (c, d)) = (GAINS[point / SIDE], GAINS[point % SIDE]);
            scale_for(input.peak * f32::max(a * c + b * d, a * d + b * c), LIMIT)
        });
        let (words, mut peaks) = (inputs / N::PER_WORD, simd.splat_f32s(0.0));

        // The transforms would wait for memory, so the next row of tiles is fetched during the products.
        let mut ahead = (SIDE + TILE) * input.row_length();
        let share =
            (batch * TILE * input.row_length()).div_ceil(POINTS * input.bands.div_ceil(TILE));
        for tiles in tiles.chunks(batch) {
            for (index, &(step, band)) in tiles.iter().enumerate() {
                let planes = &mut planes[plane + index * words..];
                transform_input::<N, S>(simd, input, (step, band), &scales, planes, plane);
            }
            // Each product lands one plane lower, on input that is no longer needed.
            for (point, &scale) in scales.iter().enumerate() {
                input.prefetch(simd, ahead, share);
                output.prefetch(simd, ahead, share);
                ahead += share;
                let (products, rest) = planes[point * plane..].split_at_mut(plane);
                let rows = &rest[..tiles.len().next_multiple_of(ROWS) * words];
                self.multiply(simd, point, rows, words, scale, S::as_mut_simd_f32s(products).0);
            }
            for (index, &corner) in tiles.iter().enumerate() {
                let planes = &planes[index * outputs..];
                let own = self.transform_output(simd, planes, plane, output, corner, finish);
                peaks = simd.max_f32s(peaks, own);
            }
        }
        output.peak = simd.reduce_max_f32s(peaks);
    }

    #[inline(always)]
    fn multiply<S: Vectors>(
        &self,
        simd: S,
        point: usize,
        rows: &[f32],
        words: usize,
        scale: f32,
        products: &mut [S::f32s],
    ) {
        let products = products.as_chunks_mut::<2>().0;
        let pairs = self.bias.len() / (2 * S::F32_LANES);
        for (index, panel) in self.panels.of::<S>(point).enumerate() {
            let units = self.panels.units(simd, point, index, scale);
            for (group, products) in
                rows.chunks_exact(ROWS * words).zip(products.chunks_exact_mut(ROWS * pairs))
            {
                let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
                let row = |row: usize| &group[row * words..];
                accumulate::<N, S, ROWS>(
                    simd,
                    &mut sums,
                    [row(0), row(1), row(2), row(3), row(4), row(5)],
                    panel,
                );
                for (row, sums) in sums.into_iter().enumerate() {
                    products[row * pairs + index] =
                        [N::decode(simd, sums[0], units[0]), N::decode(simd, sums[1], units[1])];
                }
            }
        }
    }

    /// Returns the largest values that it stored.
    #[inline(always)]
    fn transform_output<S: Simd>(
        &self,
        simd: S,
        planes: &[f32],
        plane: usize,
        output: &mut Image,
        (step, band): (usize, usize),
        finish: Finish,
    ) -> S::f32s {
        let mut peaks = simd.splat_f32s(0.0);
        let (planes, plane) = (S::as_simd_f32s(planes).0, plane / S::F32_LANES);
        let (steps, bands) = (TILE.min(output.steps - step), TILE.min(output.bands - band));
        let (row, pixel) = (output.row_length() / S::F32_LANES, output.channels / S::F32_LANES);
        let target = S::as_mut_simd_f32s(output.starting_at(step, band)).0;
        for (vector, &bias) in S::as_simd_f32s(&self.bias).0.iter().enumerate() {
            let mut halfway = [[bias; SIDE]; TILE];
            for column in 0..SIDE {
                let line = collapse(simd, gather(planes, column * plane + vector, SIDE * plane));
                halfway.iter_mut().zip(line).for_each(|(row, value)| row[column] = value);
            }
            for (step, line) in halfway.into_iter().enumerate().take(steps) {
                for (band, value) in collapse(simd, line).into_iter().enumerate().take(bands) {
                    finish.store(
                        simd,
                        simd.add_f32s(value, bias),
                        &mut target[step * row + band * pixel + vector],
                        &mut peaks,
                    );
                }
            }
        }
        peaks
    }
}

#[inline(always)]
fn transform_input<N: Number, S: Vectors>(
    simd: S,
    input: &Image,
    (step, band): (usize, usize),
    scales: &[f32; POINTS],
    planes: &mut [f32],
    plane: usize,
) {
    let planes: &mut [N::Vector<S>] = cast_slice_mut(planes);
    let plane = plane * N::PER_WORD / S::F32_LANES;
    let (row, pixel) = (input.row_length() / S::F32_LANES, input.channels / S::F32_LANES);
    let source = S::as_simd_f32s(input.around(step, band)).0;
    let mut halfway = [[simd.splat_f32s(0.0); SIDE]; SIDE];
    for vector in 0..pixel {
        for column in 0..SIDE {
            let line = spread(simd, gather(source, column * pixel + vector, row));
            halfway.iter_mut().zip(line).for_each(|(row, value)| row[column] = value);
        }
        for (step, line) in halfway.iter().enumerate() {
            for (band, value) in spread(simd, *line).into_iter().enumerate() {
                let point = step * SIDE + band;
                planes[point * plane + vector] = N::encode(simd, value, scales[point]);
            }
        }
    }
}

#[inline(always)]
fn gather<V: Copy>(values: &[V], first: usize, stride: usize) -> [V; SIDE] {
    let at = |index: usize| values[first + index * stride];
    [at(0), at(1), at(2), at(3), at(4), at(5)]
}

/// `scale * a + b`.
#[inline(always)]
fn fused<S: Simd>(simd: S, scale: f32, a: S::f32s, b: S::f32s) -> S::f32s {
    simd.mul_add_e_f32s(simd.splat_f32s(scale), a, b)
}

/// The input transform along one axis.
#[inline(always)]
fn spread<S: Simd>(simd: S, [d0, d1, d2, d3, d4, d5]: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
    let (even, odd) = (fused(simd, -4.0, d2, d4), fused(simd, -4.0, d1, d3));
    let (far_even, far_odd) = (simd.sub_f32s(d4, d2), simd.sub_f32s(d3, d1));
    [
        fused(simd, 4.0, d0, fused(simd, -5.0, d2, d4)),
        simd.add_f32s(even, odd),
        simd.sub_f32s(even, odd),
        fused(simd, 2.0, far_odd, far_even),
        fused(simd, -2.0, far_odd, far_even),
        fused(simd, 4.0, d1, fused(simd, -5.0, d3, d5)),
    ]
}

/// The output transform along one axis.
#[inline(always)]
fn collapse<S: Simd>(simd: S, [m0, m1, m2, m3, m4, m5]: [S::f32s; SIDE]) -> [S::f32s; TILE] {
    let (even, odd) = (simd.add_f32s(m1, m2), simd.sub_f32s(m1, m2));
    let (far_even, far_odd) = (simd.add_f32s(m3, m4), simd.sub_f32s(m3, m4));
    [
        simd.add_f32s(simd.add_f32s(m0, even), far_even),
        fused(simd, 2.0, far_odd, odd),
        fused(simd, 4.0, far_even, even),
        simd.add_f32s(fused(simd, 8.0, far_odd, odd), m5),
    ]
}
