//! 3-by-3 convolution as F(4x4, 3x3), from Lavin and Gray, "Fast Algorithms for Convolutional
//! Neural Networks" (2015): 36 products for each 16 output pixels instead of 144.

use nalgebra::{Matrix3, Matrix6x3};
use pulp::Simd;

use super::Convolution;
use super::finish::Finish;
use super::image::{Image, TILE};
use crate::math::kernel::{Panels, ROWS, accumulate, aligned};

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

pub struct Winograd {
    panels: Panels,
    bias: Vec<f32>,
}

impl Winograd {
    pub fn new(Convolution { weight, bias, .. }: Convolution, lanes: usize) -> Self {
        let (outputs, inputs, ..) = weight.dim();
        let panels = Panels::new::<POINTS>(inputs, outputs, lanes, |input, output| {
            let taps = Matrix3::from_fn(|band, step| weight[(output, input, band, step)]);
            let points = WEIGHT_TRANSFORM * taps * WEIGHT_TRANSFORM.transpose();
            points.as_slice().try_into().expect("a 6-by-6 matrix")
        });
        Self { panels, bias: bias.to_vec() }
    }

    #[inline(always)]
    pub fn run<S: Simd>(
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

        for tiles in tiles.chunks(batch) {
            for (index, &(step, band)) in tiles.iter().enumerate() {
                transform_input(
                    simd,
                    input,
                    step,
                    band,
                    &mut planes[plane + index * inputs..],
                    plane,
                );
            }
            // Each product lands one plane lower, on input that is no longer needed.
            for point in 0..POINTS {
                let (products, rest) = planes[point * plane..].split_at_mut(plane);
                let rows = &rest[..tiles.len().next_multiple_of(ROWS) * inputs];
                self.multiply(simd, point, rows, inputs, S::as_mut_simd_f32s(products).0);
            }
            for (index, &corner) in tiles.iter().enumerate() {
                self.transform_output(
                    simd,
                    &planes[index * outputs..],
                    plane,
                    output,
                    corner,
                    finish,
                );
            }
        }
    }

    #[inline(always)]
    fn multiply<S: Simd>(
        &self,
        simd: S,
        point: usize,
        rows: &[f32],
        inputs: usize,
        products: &mut [S::f32s],
    ) {
        let products = products.as_chunks_mut::<2>().0;
        let pairs = self.bias.len() / (2 * S::F32_LANES);
        for (index, panel) in self.panels.of::<S>(point).enumerate() {
            for (group, products) in
                rows.chunks_exact(ROWS * inputs).zip(products.chunks_exact_mut(ROWS * pairs))
            {
                let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
                let row = |row: usize| &group[row * inputs..];
                accumulate(
                    simd,
                    &mut sums,
                    [row(0), row(1), row(2), row(3), row(4), row(5)],
                    panel,
                );
                for (row, sums) in sums.into_iter().enumerate() {
                    products[row * pairs + index] = sums;
                }
            }
        }
    }

    #[inline(always)]
    fn transform_output<S: Simd>(
        &self,
        simd: S,
        planes: &[f32],
        plane: usize,
        output: &mut Image,
        (step, band): (usize, usize),
        finish: Finish,
    ) {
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
                    );
                }
            }
        }
    }
}

#[inline(always)]
fn transform_input<S: Simd>(
    simd: S,
    input: &Image,
    step: usize,
    band: usize,
    planes: &mut [f32],
    plane: usize,
) {
    let (planes, plane) = (S::as_mut_simd_f32s(planes).0, plane / S::F32_LANES);
    let (row, pixel) = (input.row_length() / S::F32_LANES, input.channels / S::F32_LANES);
    let source = S::as_simd_f32s(input.around(step, band)).0;
    for vector in 0..pixel {
        let mut halfway = [[simd.splat_f32s(0.0); SIDE]; SIDE];
        for column in 0..SIDE {
            let line = spread(simd, gather(source, column * pixel + vector, row));
            halfway.iter_mut().zip(line).for_each(|(row, value)| row[column] = value);
        }
        for (step, line) in halfway.into_iter().enumerate() {
            for (band, value) in spread(simd, line).into_iter().enumerate() {
                planes[(step * SIDE + band) * plane + vector] = value;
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
