//! From samples to what the networks take.

mod band_powers;
mod downmix;
mod fbank;
mod mel;
mod normalise;
mod spectrum;

pub use band_powers::BandPowers;
pub use downmix::Downmix;
pub use fbank::{FBANK_BANDS, fbank};
pub use mel::{LogMel, MEL_BANDS};
pub use normalise::{audible_less_mean, subtract_sliding_mean, subtract_speech_mean};

/// Samples between feature frames: 10 ms.
pub const HOP: usize = 160;
/// Samples in a feature frame: 25 ms.
pub const FRAME_SAMPLES: usize = 400;
