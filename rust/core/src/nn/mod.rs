//! Our own kernels for parts of the networks, where they beat a general runtime.

pub mod segmenter;
pub mod sinc;
pub mod trunk;

pub use crate::math::simd::has_pair_products;
