//! The two kinds of number in which a product can be computed.
//!
//! Both are stored in words of 32 bits, which have the type `f32` and hold one float or two `i16`.

use pulp::bytemuck::{Pod, cast, cast_slice_mut};

use super::simd::Vectors;

/// `f32`, or `i16` with a scale. The sums of `i16` have 32 bits.
pub trait Number: Pod + Send + Sync {
    /// The numbers in a word.
    const PER_WORD: usize;

    /// A number for each `f32` of a vector.
    type Vector<S: Vectors>: Pod;

    /// Turns one output's weights into numbers, and returns the value of their unit.
    ///
    /// No sum of their products with inputs up to `limit` can overflow.
    fn encode_weights(weights: &[f32], limit: f32, numbers: &mut [Self]) -> f32;

    /// `values` in units of `1 / scale`. Floats have no units, and ignore every scale.
    fn encode<S: Vectors>(simd: S, values: S::f32s, scale: f32) -> Self::Vector<S>;

    /// The same of a whole number of vectors, as words. They are put in `buffer` if they change.
    #[inline(always)]
    fn encode_all<'a, S: Vectors>(
        simd: S,
        values: &'a [f32],
        scale: f32,
        buffer: &'a mut Vec<f32>,
    ) -> &'a [f32] {
        if Self::PER_WORD == 1 {
            return values;
        }
        let length = values.len() / Self::PER_WORD;
        buffer.resize(buffer.len().max(length), 0.0);
        Self::encode_into(simd, values, scale, &mut buffer[..length]);
        &buffer[..length]
    }

    /// The same, into `words`.
    #[inline(always)]
    fn encode_into<S: Vectors>(simd: S, values: &[f32], scale: f32, words: &mut [f32]) {
        for (vector, &values) in cast_slice_mut(words).iter_mut().zip(S::as_simd_f32s(values).0) {
            *vector = Self::encode(simd, values, scale);
        }
    }

    /// Adds the product of two vectors of words to `sums`.
    fn multiply_add<S: Vectors>(simd: S, a: S::f32s, b: S::f32s, sums: S::f32s) -> S::f32s;

    /// The values of `sums`, whose unit is worth `units`.
    fn decode<S: Vectors>(simd: S, sums: S::f32s, units: S::f32s) -> S::f32s;
}

impl Number for f32 {
    const PER_WORD: usize = 1;
    type Vector<S: Vectors> = S::f32s;

    fn encode_weights(weights: &[f32], _: f32, numbers: &mut [f32]) -> f32 {
        numbers.copy_from_slice(weights);
        1.0
    }

    #[inline(always)]
    fn encode<S: Vectors>(_: S, values: S::f32s, _: f32) -> S::f32s {
        values
    }

    #[inline(always)]
    fn multiply_add<S: Vectors>(simd: S, a: S::f32s, b: S::f32s, sums: S::f32s) -> S::f32s {
        simd.mul_add_e_f32s(a, b, sums)
    }

    #[inline(always)]
    fn decode<S: Vectors>(_: S, sums: S::f32s, _: S::f32s) -> S::f32s {
        sums
    }
}

impl Number for i16 {
    const PER_WORD: usize = 2;
    type Vector<S: Vectors> = S::Narrow;

    fn encode_weights(weights: &[f32], limit: f32, numbers: &mut [i16]) -> f32 {
        let sizes = || weights.iter().map(|weight| weight.abs());
        // Rounding adds up to half a unit to each weight, and to each input.
        let total = i32::MAX as f32 / (limit + 1.0) - weights.len() as f32;
        let unit = (sizes().sum::<f32>() / total).max(sizes().fold(0.0, f32::max) / 32_767.0);
        let scale = 1.0 / unit.max(f32::MIN_POSITIVE);
        for (number, weight) in numbers.iter_mut().zip(weights) {
            *number = (weight * scale + 0.5f32.copysign(*weight)) as i16;
        }
        unit
    }

    #[inline(always)]
    fn encode<S: Vectors>(simd: S, values: S::f32s, scale: f32) -> S::Narrow {
        simd.narrow(simd.mul_f32s(values, simd.splat_f32s(scale)))
    }

    #[inline(always)]
    fn multiply_add<S: Vectors>(simd: S, a: S::f32s, b: S::f32s, sums: S::f32s) -> S::f32s {
        cast(simd.add_u32s(cast(sums), simd.pair_products(cast(a), cast(b))))
    }

    #[inline(always)]
    fn decode<S: Vectors>(simd: S, sums: S::f32s, units: S::f32s) -> S::f32s {
        simd.mul_f32s(simd.widen(cast(sums)), units)
    }
}

/// The scale that takes values up to `peak` to numbers up to `limit`.
#[inline(always)]
pub fn scale_for(peak: f32, limit: f32) -> f32 {
    limit / peak.max(1e-20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_input_cannot_overflow_a_sum_and_weights_keep_their_value() {
        for (length, limit) in [(2, 4096.0), (32, 16_384.0), (256, 16_384.0), (1152, 4096.0)] {
            let weights: Vec<f32> = (0..length).map(|at| 3.0 * (at as f32 + 0.5).sin()).collect();
            let mut numbers = vec![0; length];
            let unit = i16::encode_weights(&weights, limit, &mut numbers);
            let total: i64 = numbers.iter().map(|&number| i64::from(number).abs()).sum();
            assert!(total * (limit as i64 + 1) <= i64::from(i32::MAX));
            for (&number, weight) in numbers.iter().zip(weights) {
                assert!((f32::from(number) * unit - weight).abs() < 0.003);
            }
        }
    }

    #[test]
    fn weights_of_zero_stay_zero() {
        let mut numbers = [1; 4];
        assert_eq!((i16::encode_weights(&[0.0; 4], 4096.0, &mut numbers), numbers), (0.0, [0; 4]));
    }
}
