//! From samples to what the networks take.

mod downmix;
mod fbank;
mod mel;
mod spectrum;

pub use downmix::Downmix;
pub use fbank::{FBANK_BANDS, fbank, subtract_sliding_mean};
pub use mel::{LogMel, MEL_BANDS};

/// Samples between feature frames: 10 ms.
pub const HOP: usize = 160;
/// Samples in a feature frame: 25 ms.
pub const FRAME_SAMPLES: usize = 400;
