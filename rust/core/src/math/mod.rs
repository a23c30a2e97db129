//! Mathematics that knows nothing of speech.

pub mod assignment;
pub mod vector;
pub mod viterbi;
