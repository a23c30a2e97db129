//! The few operations that `pulp` has for each CPU, but not for all at once.

use pulp::bytemuck::{Pod, cast};
use pulp::{Arch, Simd};

/// A CPU's widest vectors. Integer lanes of 32 bits are passed as `u32s`, and are signed.
pub trait Vectors: Simd {
    /// An `i16` for each `f32` of a vector.
    type Narrow: Pod;

    /// The nearest integers, with ties to even. They must fit.
    fn narrow(self, values: Self::f32s) -> Self::Narrow;

    /// In each lane, the products of the two `i16` of `a` with those of `b`, summed.
    fn pair_products(self, a: Self::u32s, b: Self::u32s) -> Self::u32s;

    /// Integers as floats.
    fn widen(self, values: Self::u32s) -> Self::f32s;

    /// Begins to fetch a value's cache line into the L2 cache.
    #[inline(always)]
    fn prefetch(self, _value: &f32) {}
}

/// Work that is compiled once for each kind of vector.
pub trait WithVectors {
    type Output;

    /// It must be `#[inline(always)]`, as must all that it calls with `simd`.
    fn with<S: Vectors>(self, simd: S) -> Self::Output;
}

/// Does `work` with the running CPU's widest vectors.
pub fn dispatch<W: WithVectors>(work: W) -> W::Output {
    macro_rules! compiled_for {
        ($features:expr, $simd:expr) => {
            $features.vectorize(
                #[inline(always)]
                || work.with($simd),
            )
        };
    }
    #[cfg(test)]
    match tests::EMULATED_LANES.get() {
        1 => return work.with(pulp::Scalar::new()),
        4 => return work.with(pulp::Scalar128b),
        16 => return work.with(pulp::Scalar512b),
        _ => (),
    }
    match Arch::new() {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(simd) => match x86::Vnni::try_new() {
            Some(vnni) => compiled_for!(vnni, simd),
            None => compiled_for!(simd, simd),
        },
        #[cfg(target_arch = "x86_64")]
        Arch::V3(simd) => compiled_for!(simd, simd),
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(simd) => compiled_for!(simd, simd),
        _ => work.with(pulp::Scalar::new()),
    }
}

/// The `f32` values in one of the running CPU's widest vectors.
pub fn lanes() -> usize {
    struct Lanes;

    impl WithVectors for Lanes {
        type Output = usize;

        fn with<S: Vectors>(self, _: S) -> usize {
            S::F32_LANES
        }
    }
    dispatch(Lanes)
}

/// Whether [`Vectors::pair_products`] is one instruction, so that `i16` is faster than `f32`.
///
/// NEON multiplies no more 16-bit integers at a time than floats.
pub fn has_pair_products() -> bool {
    cfg!(target_arch = "x86_64") && lanes() > 1
}

macro_rules! lane_by_lane {
    ($simd:ty, $lanes:literal) => {
        impl Vectors for $simd {
            type Narrow = [i16; $lanes];

            #[inline(always)]
            fn narrow(self, values: Self::f32s) -> Self::Narrow {
                cast::<_, [f32; $lanes]>(values).map(|value| value.round_ties_even() as i16)
            }

            #[inline(always)]
            fn pair_products(self, a: Self::u32s, b: Self::u32s) -> Self::u32s {
                let [a, b]: [[[i16; 2]; $lanes]; 2] = cast([a, b]);
                let product =
                    |lane: usize, half| i32::from(a[lane][half]) * i32::from(b[lane][half]);
                let sums: [i32; $lanes] =
                    std::array::from_fn(|at| product(at, 0).wrapping_add(product(at, 1)));
                cast(sums)
            }

            #[inline(always)]
            fn widen(self, values: Self::u32s) -> Self::f32s {
                cast(cast::<_, [i32; $lanes]>(values).map(|value| value as f32))
            }
        }
    };
}

lane_by_lane!(pulp::Scalar, 1);
#[cfg(test)]
lane_by_lane!(pulp::Scalar128b, 4);
#[cfg(test)]
lane_by_lane!(pulp::Scalar512b, 16);
#[cfg(target_arch = "aarch64")]
lane_by_lane!(pulp::aarch64::Neon, 4);

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::_MM_HINT_T1;

    use pulp::x86::{V3, V4};

    use super::{Vectors, cast};

    pulp::simd_type! {
        /// With this, the compiler joins a pair product and its addition in one instruction.
        pub struct Vnni {
            avx512f: "avx512f",
            avx512bw: "avx512bw",
            avx512cd: "avx512cd",
            avx512dq: "avx512dq",
            avx512vl: "avx512vl",
            avx512vnni: "avx512vnni",
        }
    }

    impl Vectors for V3 {
        type Narrow = [i16; 8];

        #[inline(always)]
        fn narrow(self, values: Self::f32s) -> Self::Narrow {
            let [low, high]: [_; 2] = cast(self.avx._mm256_cvtps_epi32(cast(values)));
            cast(self.sse2._mm_packs_epi32(low, high))
        }

        #[inline(always)]
        fn pair_products(self, a: Self::u32s, b: Self::u32s) -> Self::u32s {
            cast(self.multiply_wrapping_add_adjacent_i16x16(cast(a), cast(b)))
        }

        #[inline(always)]
        fn widen(self, values: Self::u32s) -> Self::f32s {
            self.convert_i32x8_to_f32x8(cast(values))
        }

        #[inline(always)]
        fn prefetch(self, value: &f32) {
            self.sse._mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast());
        }
    }

    impl Vectors for V4 {
        type Narrow = [i16; 16];

        #[inline(always)]
        fn narrow(self, values: Self::f32s) -> Self::Narrow {
            cast(self.avx512f._mm512_cvtsepi32_epi16(self.avx512f._mm512_cvtps_epi32(cast(values))))
        }

        #[inline(always)]
        fn pair_products(self, a: Self::u32s, b: Self::u32s) -> Self::u32s {
            cast(self.multiply_wrapping_add_adjacent_i16x32(cast(a), cast(b)))
        }

        #[inline(always)]
        fn widen(self, values: Self::u32s) -> Self::f32s {
            self.convert_i32x16_to_f32x16(cast(values))
        }

        #[inline(always)]
        fn prefetch(self, value: &f32) {
            V3::prefetch(*self, value);
        }
    }
}

#[cfg(test)]
pub mod tests {
    use std::cell::Cell;

    thread_local! {
        pub(super) static EMULATED_LANES: Cell<usize> = const { Cell::new(0) };
    }

    /// Runs `test` on this CPU's vectors, and then on emulations of other CPUs' widths.
    pub fn at_every_width(test: impl Fn()) {
        for lanes in [0, 1, 4, 16] {
            EMULATED_LANES.set(lanes);
            test();
        }
        EMULATED_LANES.set(0);
    }
}
