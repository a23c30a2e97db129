//! From an extraction to speakers and their turns.

mod ahc;
mod by_tracks;
mod first_pass;
mod online;
mod plda;
mod reconstruction;
mod refine;
mod vbx;

pub use ahc::ahc;
pub use first_pass::{assign, first_pass};
pub use online::{Matcher, MatcherOptions, TooManySpeakers, online};
pub use plda::{Plda, PldaError, Unusable};
pub use vbx::{Mixture, VbxOptions, vbx};

use crate::extraction::Extraction;
use crate::timeline::Diarized;

/// The constants of the first pass.
#[derive(Clone, Copy, Debug)]
pub struct ClusterOptions {
    /// The distance between unit embeddings up to which AHC merges.
    pub threshold: f64,
    /// The constants of VBx.
    pub vbx: VbxOptions,
}

impl Default for ClusterOptions {
    fn default() -> Self {
        Self { threshold: 0.6, vbx: VbxOptions::default() }
    }
}

/// The fewest and the most speakers to find.
///
/// The maximum always holds. The minimum is met if the audio has enough speech to share out.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// At most `max`.
    pub min: usize,
    /// At least 1.
    pub max: usize,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { min: 1, max: usize::MAX }
    }
}

impl Bounds {
    fn contains(self, speakers: usize) -> bool {
        (self.min..=self.max).contains(&speakers)
    }
}

/// pyannote's community-1, except that bounds are met by the least change instead of by k-means.
pub fn community1(extraction: &Extraction, bounds: Bounds, options: ClusterOptions) -> Diarized {
    by_tracks::community1(extraction, bounds, options)
}

/// community-1's first pass, corrected by the probes where the extraction has them.
pub fn refined(extraction: &Extraction, bounds: Bounds, options: ClusterOptions) -> Diarized {
    refine::diarize(extraction, bounds, options)
        .unwrap_or_else(|| by_tracks::refined(extraction, bounds, options))
}
