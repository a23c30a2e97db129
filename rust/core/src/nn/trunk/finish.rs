//! The last step of both convolutions.

use pulp::Simd;

/// What happens to a convolution's result as it is stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Linear,
    Relu,
    /// Adds what the output already holds.
    AddThenRelu,
}

impl Finish {
    /// `peaks` keeps the largest values that were stored.
    #[inline(always)]
    pub fn store<S: Simd>(
        self,
        simd: S,
        value: S::f32s,
        target: &mut S::f32s,
        peaks: &mut S::f32s,
    ) {
        let value = if self == Self::AddThenRelu { simd.add_f32s(value, *target) } else { value };
        *target =
            if self == Self::Linear { value } else { simd.max_f32s(value, simd.splat_f32s(0.0)) };
        *peaks = simd.max_f32s(*peaks, *target);
    }
}
