//! Small operations on `f32` vectors, compiled for the best SIMD of the running CPU.

use ndarray::{Array2, ArrayBase, CowArray, Data, Ix2};
use pulp::{Arch, Simd, WithSimd};

/// Runs `body` with the running CPU's widest vectors available to the auto-vectoriser.
#[inline(always)]
pub fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(body)
}

struct Dot<'a>(&'a [f32], &'a [f32]);

impl WithSimd for Dot<'_> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let (left, left_tail) = S::as_simd_f32s(self.0);
        let (right, right_tail) = S::as_simd_f32s(self.1);
        let mut sum = simd.splat_f32s(0.0);
        for (&a, &b) in left.iter().zip(right) {
            sum = simd.mul_add_e_f32s(a, b, sum);
        }
        let tail: f32 = left_tail.iter().zip(right_tail).map(|(a, b)| a * b).sum();
        simd.reduce_sum_f32s(sum) + tail
    }
}

/// The inner product of two vectors of one length.
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    Arch::new().dispatch(Dot(left, right))
}

/// The Euclidean length, summed in `f64` so that no `f32` input overflows or vanishes.
pub fn norm(vector: &[f32]) -> f64 {
    let square = |&value: &f32| f64::from(value).powi(2);
    let (chunks, tail) = vector.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(lane, value)| *lane += square(value));
    }
    (lanes.iter().sum::<f64>() + tail.iter().map(square).sum::<f64>()).sqrt()
}

/// Scales `vector` to length 1. A zero vector stays zero.
pub fn normalise(vector: &mut [f32]) {
    let scale = 1.0 / norm(vector).max(1e-12);
    vector.iter_mut().for_each(|value| *value = (f64::from(*value) * scale) as f32);
}

/// `vector` scaled to length 1.
pub fn unit(vector: &[f32]) -> Vec<f32> {
    let mut scaled = vector.to_vec();
    normalise(&mut scaled);
    scaled
}

/// Each row scaled to length 1, in place if `rows` is owned.
pub fn unit_rows<'a>(rows: impl Into<CowArray<'a, f32, Ix2>>) -> Array2<f32> {
    let mut scaled = rows.into().into_owned();
    if !scaled.is_standard_layout() {
        scaled = scaled.as_standard_layout().into_owned();
    }
    for row in scaled.rows_mut() {
        normalise(row.into_slice().expect("rows are contiguous"));
    }
    scaled
}

/// The rows of a matrix in standard layout.
pub fn slices<S: Data<Elem = f32>>(matrix: &ArrayBase<S, Ix2>) -> Vec<&[f32]> {
    matrix.rows().into_iter().map(|row| row.to_slice().expect("a row is contiguous")).collect()
}

/// Adds `scale * vector` to `sum`.
#[inline(always)]
pub fn add_scaled(sum: &mut [f32], scale: f32, vector: &[f32]) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += scale * value);
}

/// The larger of two numbers. Unlike `f32::max`, it is one instruction, since it ignores NaN.
#[inline(always)]
pub fn larger(a: f32, b: f32) -> f32 {
    if b > a { b } else { a }
}

/// The index of the first largest value, or `None` if there is no value.
pub fn argmax<T: PartialOrd>(values: impl IntoIterator<Item = T>) -> Option<usize> {
    let larger = |best: (usize, T), next: (usize, T)| if next.1 > best.1 { next } else { best };
    values.into_iter().enumerate().reduce(larger).map(|(index, _)| index)
}

/// The value that `share` of `values` lie under, or `None` if there is no value.
pub fn quantile(values: impl IntoIterator<Item = f32>, share: f32) -> Option<f32> {
    let mut values: Vec<f32> = values.into_iter().collect();
    let place = ((values.len() as f32 * share) as usize).min(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable_by(place, f32::total_cmp).1)
}
