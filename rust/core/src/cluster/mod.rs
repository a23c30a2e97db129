//! From an extraction to speakers and their turns.

mod ahc;
mod blending;
mod chaining;
mod first_pass;
mod live;
mod online;
mod reconstruction;
mod resegment;
mod stretches;
mod vbx;
mod voting;

pub use ahc::ahc;
pub use chaining::chained;
pub use live::Live;
pub use online::{Matcher, MatcherOptions, TooManySpeakers, online};
pub use vbx::{Mixture, VbxOptions, vbx};

use crate::extraction::Extraction;
use crate::timeline::Diarized;
use first_pass::first_pass;

/// The constants of the first pass.
#[derive(Clone, Copy, Debug)]
pub struct ClusterOptions {
    /// The distance between unit embeddings up to which AHC merges.
    pub threshold: f64,
    /// The constants of VBx.
    pub vbx: VbxOptions,
}

/// The fewest and the most speakers to find.
///
/// The maximum always holds. The minimum is met if that many voices can be told apart.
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

/// pyannote's community-1, except that bounds are met as resegmentation does instead of by k-means.
pub fn community1(extraction: &Extraction, bounds: Bounds, options: ClusterOptions) -> Diarized {
    let centroids = first_pass(extraction, options);
    let result = voting::reconstruct(extraction, &centroids, bounds.max);
    if centroids.nrows() >= bounds.min && result.speakers() <= bounds.max {
        return result;
    }
    let centroids =
        resegment::bounded_centroids(extraction, &centroids, bounds).unwrap_or(centroids);
    voting::reconstruct_first(extraction, &centroids, bounds.max)
}

/// community-1's first pass, and then resegmentation.
pub fn refined(extraction: &Extraction, bounds: Bounds, options: ClusterOptions) -> Diarized {
    let centroids = first_pass(extraction, options);
    resegment::diarize(extraction, &centroids, bounds)
        .unwrap_or_else(|| voting::reconstruct_first(extraction, &centroids, bounds.max))
}
