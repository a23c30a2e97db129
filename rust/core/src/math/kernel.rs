//! The inner loop of our matrix products: six rows by two vectors of columns.

use std::marker::PhantomData;

use pulp::bytemuck::{cast_slice, cast_slice_mut};

use super::number::Number;
use super::simd::Vectors;

/// Rows in one product. With two vectors each, the sums fill 12 of AVX2's 16 registers.
pub const ROWS: usize = 6;

/// Two vectors of outputs.
pub type Pair<S> = [<S as pulp::Simd>::f32s; 2];

/// `[matrix, depth, output]` weights, cut into panels two vectors wide in the order they are read.
pub struct Panels<N = f32> {
    words: Vec<f32>,
    /// `[matrix, output]`: the value of a weight of 1.
    units: Vec<f32>,
    /// In words.
    depth: usize,
    outputs: usize,
    width: usize,
    number: PhantomData<N>,
}

impl<N: Number> Panels<N> {
    /// `weights(depth, output)` gives that cell of every matrix. No input will be above `limit`.
    pub fn new<const MATRICES: usize>(
        (depth, outputs): (usize, usize),
        lanes: usize,
        limit: f32,
        weights: impl Fn(usize, usize) -> [f32; MATRICES],
    ) -> Self {
        let (width, words_deep) = (2 * lanes, depth / N::PER_WORD);
        let (mut words, mut units) = (Vec::new(), vec![0.0; MATRICES * outputs]);
        let packed = aligned(&mut words, MATRICES * words_deep * outputs);
        let mut columns = vec![0.0; MATRICES * width * depth];
        let mut encoded = vec![0.0f32; width * words_deep];
        for first in (0..outputs).step_by(width) {
            for (column, row) in
                (0..width).flat_map(|column| (0..depth).map(move |row| (column, row)))
            {
                for (matrix, weight) in weights(row, first + column).into_iter().enumerate() {
                    columns[(column * MATRICES + matrix) * depth + row] = weight;
                }
            }
            for matrix in 0..MATRICES {
                for column in 0..width {
                    let own = &columns[(column * MATRICES + matrix) * depth..][..depth];
                    let numbers = cast_slice_mut(&mut encoded[column * words_deep..][..words_deep]);
                    units[matrix * outputs + first + column] =
                        N::encode_weights(own, limit, numbers);
                }
                let panel = &mut packed[(matrix * outputs + first) * words_deep..][..encoded.len()];
                for (row, line) in panel.chunks_exact_mut(width).enumerate() {
                    let cells = encoded[row..].iter().step_by(words_deep);
                    line.iter_mut().zip(cells).for_each(|(word, &cell)| *word = cell);
                }
            }
        }
        Self { words, units, depth: words_deep, outputs, width, number: PhantomData }
    }

    /// The panels of one matrix, from the first outputs to the last.
    #[inline(always)]
    pub fn of<S: Vectors>(&self, matrix: usize) -> std::slice::ChunksExact<'_, Pair<S>> {
        debug_assert_eq!(self.width, 2 * S::F32_LANES);
        let cells = self.depth * self.outputs;
        cast_slice(&self.words[misalignment(&self.words) + matrix * cells..][..cells])
            .chunks_exact(self.depth)
    }

    /// The value of a sum of 1 from a panel, for inputs that were encoded with `scale`.
    #[inline(always)]
    pub fn units<S: Vectors>(&self, simd: S, matrix: usize, panel: usize, scale: f32) -> Pair<S> {
        let own: Pair<S> = cast_slice(&self.units[matrix * self.outputs..][..self.outputs])[panel];
        let unit = simd.splat_f32s(1.0 / scale);
        [simd.mul_f32s(own[0], unit), simd.mul_f32s(own[1], unit)]
    }
}

impl Panels {
    /// Replaces the weights of one output of the first matrix.
    pub fn set_output(&mut self, output: usize, weights: &[f32]) {
        let panel = misalignment(&self.words) + output / self.width * self.depth * self.width;
        let cells = self.words[panel + output % self.width..].iter_mut().step_by(self.width);
        cells.zip(&weights[..self.depth]).for_each(|(cell, &weight)| *cell = weight);
    }
}

/// Adds the product of the first `panel.len()` words of each row with `panel`.
#[inline(always)]
pub fn accumulate<N: Number, S: Vectors, const COUNT: usize>(
    simd: S,
    sums: &mut [Pair<S>; COUNT],
    mut rows: [&[f32]; COUNT],
    panel: &[Pair<S>],
) {
    for row in &mut rows {
        *row = &row[..panel.len()];
    }
    for (index, weights) in panel.iter().enumerate() {
        for (sums, row) in sums.iter_mut().zip(rows) {
            let word = simd.splat_f32s(row[index]);
            sums[0] = N::multiply_add(simd, word, weights[0], sums[0]);
            sums[1] = N::multiply_add(simd, word, weights[1], sums[1]);
        }
    }
}

/// The part of `buffer` that starts on a cache line, grown to hold `length` values.
pub fn aligned(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    buffer.resize(buffer.len().max(length + LINE_VALUES), 0.0);
    let skip = misalignment(buffer);
    &mut buffer[skip..skip + length]
}

/// The values in a cache line.
pub const LINE_VALUES: usize = 16;

/// Values from the start of `buffer` to its first cache line.
pub fn misalignment(buffer: &[f32]) -> usize {
    buffer.as_ptr().align_offset(LINE_VALUES * size_of::<f32>()).min(LINE_VALUES)
}
