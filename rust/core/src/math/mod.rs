//! Mathematics that knows nothing of speech.

pub mod assignment;
pub mod kernel;
pub mod number;
pub mod product;
pub mod simd;
pub mod vector;
pub mod viterbi;
