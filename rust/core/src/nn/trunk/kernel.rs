//! The matrix product at the heart of both convolutions: six pixels by two vectors of channels.

use pulp::Simd;

use super::image::{aligned, misalignment};

/// Pixels in one product. With two vectors each, the sums fill 12 of AVX2's 16 registers.
pub const ROWS: usize = 6;

/// The sums of one product.
pub type Sums<S> = [[<S as Simd>::f32s; 2]; ROWS];

/// What happens to a convolution's result as it is stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Linear,
    Relu,
    /// Adds what the output already holds.
    AddThenRelu,
}

impl Finish {
    #[inline(always)]
    pub fn store<S: Simd>(self, simd: S, value: S::f32s, target: &mut S::f32s) {
        let value = if self == Self::AddThenRelu { simd.add_f32s(value, *target) } else { value };
        *target =
            if self == Self::Linear { value } else { simd.max_f32s(value, simd.splat_f32s(0.0)) };
    }
}

/// `[matrix, depth, output]` weights, cut into panels two vectors wide in the order they are read.
pub struct Panels {
    values: Vec<f32>,
    depth: usize,
    outputs: usize,
    width: usize,
}

impl Panels {
    /// `weights(depth, output)` gives that cell of every matrix.
    pub fn new<const MATRICES: usize>(
        depth: usize,
        outputs: usize,
        lanes: usize,
        weights: impl Fn(usize, usize) -> [f32; MATRICES],
    ) -> Self {
        let (mut values, width, cells) = (Vec::new(), 2 * lanes, depth * outputs);
        let packed = aligned(&mut values, MATRICES * cells);
        let mut line = vec![[0.0; MATRICES]; width];
        for (panel, first) in (0..outputs).step_by(width).enumerate() {
            for row in 0..depth {
                line.iter_mut()
                    .zip(first..)
                    .for_each(|(cell, output)| *cell = weights(row, output));
                for matrix in 0..MATRICES {
                    let target = &mut packed[matrix * cells + (panel * depth + row) * width..];
                    target.iter_mut().zip(&line).for_each(|(value, cell)| *value = cell[matrix]);
                }
            }
        }
        Self { values, depth, outputs, width }
    }

    /// The panels of one matrix, from the first outputs to the last.
    #[inline(always)]
    pub fn of<S: Simd>(&self, matrix: usize) -> std::slice::ChunksExact<'_, [S::f32s; 2]> {
        debug_assert_eq!(self.width, 2 * S::F32_LANES);
        let cells = self.depth * self.outputs;
        let values = &self.values[misalignment(&self.values) + matrix * cells..][..cells];
        S::as_simd_f32s(values).0.as_chunks().0.chunks_exact(self.depth)
    }
}

/// Adds the product of the first `panel.len()` values of each row with `panel`.
#[inline(always)]
pub fn accumulate<S: Simd>(
    simd: S,
    sums: &mut Sums<S>,
    rows: [&[f32]; ROWS],
    panel: &[[S::f32s; 2]],
) {
    let depth = panel.len();
    let [a, b, c, d, e, f] = rows;
    let rows = [&a[..depth], &b[..depth], &c[..depth], &d[..depth], &e[..depth], &f[..depth]];
    for (index, weights) in panel.iter().enumerate() {
        for (sums, row) in sums.iter_mut().zip(rows) {
            let value = simd.splat_f32s(row[index]);
            sums[0] = simd.mul_add_e_f32s(value, weights[0], sums[0]);
            sums[1] = simd.mul_add_e_f32s(value, weights[1], sums[1]);
        }
    }
}
