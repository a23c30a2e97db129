//! From an extraction to speakers and their turns.

mod ahc;
mod by_tracks;
mod chaining;
mod first_pass;
mod live;
mod online;
mod plda;
mod reconstruction;
mod refine;
mod vbx;

pub use ahc::ahc;
pub use chaining::chained;
pub use live::Live;
pub use online::{Matcher, MatcherOptions, TooManySpeakers, online};
pub use plda::{Plda, PldaError, Unusable};
pub use vbx::{Mixture, VbxOptions, vbx};

use crate::extraction::Extraction;
use crate::timeline::Diarized;
use by_tracks::Tracks;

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
    let tracks = Tracks::new(extraction).with_phantoms();
    tracks.within(first_pass::first_pass(extraction, &tracks.tracks, options), bounds).1
}

/// community-1's first pass, corrected by the probes where the extraction has them.
pub fn refined(extraction: &Extraction, bounds: Bounds, options: ClusterOptions) -> Diarized {
    refine::diarize(extraction, bounds, options).unwrap_or_else(|| {
        let tracks = Tracks::new(extraction);
        let centroids = tracks.refined_centroids(bounds, options);
        tracks.reconstruct(&centroids, centroids.nrows())
    })
}
