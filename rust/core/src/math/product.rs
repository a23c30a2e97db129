//! The inner products of the rows of one matrix with those of another.
//!
//! A general matrix product transposes both matrices on each call. With few rows on one side, as
//! with centroids or one block's embeddings, that costs several times the arithmetic. Here one side
//! is packed once, and the other is read where it lies.

use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use super::kernel::{Panels, ROWS, accumulate};
use super::simd::{Vectors, WithVectors, dispatch, lanes};
use super::vector::{add_scaled, slices};

/// A whole number of panels on every CPU.
pub const PANEL_ROWS: usize = 32;
/// Values of a row that are summed at one time, so that their part of a panel stays in the L1 cache.
const DEPTH: usize = 256;

/// `[left rows, right rows]`.
pub fn inner_products(left: ArrayView2<f32>, right: ArrayView2<f32>) -> Array2<f32> {
    PackedRows::new(right).products(left)
}

/// A matrix in the order in which products read it.
pub struct PackedRows {
    panels: Panels,
    shape: (usize, usize),
}

impl PackedRows {
    /// Packs the rows of `matrix`.
    pub fn new(matrix: ArrayView2<f32>) -> Self {
        let (count, length) = matrix.dim();
        let cell = |at, row| [matrix.get((row, at)).copied().unwrap_or(0.0)];
        let shape = (length, count.next_multiple_of(PANEL_ROWS));
        let panels = Panels::new(shape, lanes(), f32::MAX, cell);
        Self { panels, shape: (count, length) }
    }

    /// The values in a row.
    pub fn row_length(&self) -> usize {
        self.shape.1
    }

    /// Replaces a row.
    pub fn set_row(&mut self, row: usize, values: &[f32]) {
        self.panels.set_output(row, values);
    }

    /// `[others, own rows]`.
    pub fn products(&self, others: ArrayView2<f32>) -> Array2<f32> {
        let mut products = Array2::zeros((others.nrows(), self.shape.0));
        self.add_products(1.0, others, 0, products.view_mut());
        products
    }

    /// Adds `scale` times the products with the own rows from `first` on, one to a column of `sums`.
    ///
    /// `first` is a multiple of [`PANEL_ROWS`].
    pub fn add_products(
        &self,
        scale: f32,
        others: ArrayView2<f32>,
        first: usize,
        mut sums: ArrayViewMut2<f32>,
    ) {
        assert!(first.is_multiple_of(PANEL_ROWS) && first + sums.ncols() <= self.shape.0);
        assert_eq!(others.dim(), (sums.nrows(), self.row_length()));
        if others.is_empty() {
            return;
        }
        let (others, columns) = (others.as_standard_layout(), sums.ncols());
        let sums = sums.rows_mut().into_iter().map(|row| row.into_slice());
        let sums = sums.map(|row| row.expect("a row is contiguous")).collect();
        let others = slices(&others);
        dispatch(Product { panels: &self.panels, scale, others, first, columns, sums });
    }
}

struct Product<'a> {
    panels: &'a Panels,
    scale: f32,
    others: Vec<&'a [f32]>,
    first: usize,
    columns: usize,
    sums: Vec<&'a mut [f32]>,
}

impl WithVectors for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with<S: Vectors>(mut self, simd: S) {
        let width = 2 * S::F32_LANES;
        let panels = self.panels.of::<S>(0).skip(self.first / width);
        for (column, panel) in (0..self.columns).step_by(width).zip(panels) {
            for (at, part) in (0..).step_by(DEPTH).zip(panel.chunks(DEPTH)) {
                for (others, sums) in self.others.chunks(ROWS).zip(self.sums.chunks_mut(ROWS)) {
                    // The last rows are repeated to make up the number, and their products dropped.
                    let rows = std::array::from_fn(|row| &others[row.min(others.len() - 1)][at..]);
                    let mut products = [[simd.splat_f32s(0.0); 2]; ROWS];
                    accumulate::<f32, S, ROWS>(simd, &mut products, rows, part);
                    for (sums, products) in sums.iter_mut().zip(products) {
                        let products = pulp::bytemuck::cast_slice(&products);
                        add_scaled(&mut sums[column..], self.scale, products);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::s;

    /// Small whole numbers, whose products are exact in any order.
    fn matrix(rows: usize, columns: usize) -> Array2<f32> {
        Array2::from_shape_fn((rows, columns), |(row, at)| ((row * 31 + at * at) % 11) as f32 - 5.0)
    }

    #[test]
    fn products_of_any_shape_are_those_of_ndarray() {
        for (left, right, length) in
            [(0, 3, 4), (3, 0, 4), (2, 2, 0), (1, 1, 1), (7, 33, 256), (13, 70, 600)]
        {
            let (left, right) = (matrix(left, length), matrix(length, right));
            assert_eq!(inner_products(left.view(), right.t()), left.dot(&right));
        }
    }

    #[test]
    fn products_are_added_for_some_rows_as_they_now_are() {
        let (others, mut rows) = (matrix(8, 5), matrix(100, 5));
        let mut packed = PackedRows::new(rows.view());
        packed.set_row(41, &[9.0; 5]);
        rows.row_mut(41).fill(9.0);
        let mut sums = Array2::ones((8, 50));
        packed.add_products(-2.0, others.view(), PANEL_ROWS, sums.slice_mut(s![.., ..45]));
        let mut expected = 1.0 - 2.0 * others.dot(&rows.slice(s![32..82, ..]).t());
        expected.slice_mut(s![.., 45..]).fill(1.0);
        assert_eq!(sums, expected);
    }
}
