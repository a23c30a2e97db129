//! The inner loop of our matrix products: six rows by two vectors of columns.

use pulp::{Arch, Simd, WithSimd};

/// Rows in one product. With two vectors each, the sums fill 12 of AVX2's 16 registers.
pub const ROWS: usize = 6;

/// The sums of one product.
pub type Sums<S> = [[<S as Simd>::f32s; 2]; ROWS];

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

    /// Replaces the weights of one output of the first matrix.
    pub fn set_output(&mut self, output: usize, weights: &[f32]) {
        let panel = misalignment(&self.values) + output / self.width * self.depth * self.width;
        let cells = self.values[panel + output % self.width..].iter_mut().step_by(self.width);
        cells.zip(&weights[..self.depth]).for_each(|(cell, &weight)| *cell = weight);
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

/// The `f32` values in one of the running CPU's widest vectors.
pub fn lanes() -> usize {
    struct Lanes;

    impl WithSimd for Lanes {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            S::F32_LANES
        }
    }
    Arch::new().dispatch(Lanes)
}

/// The part of `buffer` that starts on a cache line, grown to hold `length` values.
pub fn aligned(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    buffer.resize(buffer.len().max(length + LINE_VALUES), 0.0);
    let skip = misalignment(buffer);
    &mut buffer[skip..skip + length]
}

const LINE_VALUES: usize = 16;

/// Values from the start of `buffer` to its first cache line.
pub fn misalignment(buffer: &[f32]) -> usize {
    buffer.as_ptr().align_offset(LINE_VALUES * size_of::<f32>()).min(LINE_VALUES)
}
