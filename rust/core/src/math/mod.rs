//! Mathematics that knows nothing of speech.

pub mod assignment;
pub mod kernel;
pub mod product;
pub mod vector;
pub mod viterbi;
