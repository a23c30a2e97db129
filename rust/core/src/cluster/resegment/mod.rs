//! The second pass: resegmentation of the first pass's clusters from short-window embeddings.
//!
//! Each round cuts the clusters finer than they can be right, relabels the speech by Viterbi, and
//! merges what is one person. The model in `pairs` makes every such decision: it also meets a
//! speaker count, and gives the confidence.

mod clusters;
mod confidence;
mod embeddings;
mod merging;
mod pairs;
mod proposals;
mod speech;
#[cfg(test)]
mod tests;
mod turns;
mod viterbi;

use ndarray::Array2;

use super::Bounds;
use crate::extraction::Extraction;
use crate::math::vector::unit_rows;
use crate::timeline::Diarized;
use clusters::Clusters;
use merging::merge;
use speech::Speech;

/// The result from the first pass's raw `centroids`, unless no solo speech has an embedding.
pub fn diarize(
    extraction: &Extraction,
    centroids: &Array2<f32>,
    bounds: Bounds,
) -> Option<Diarized> {
    let (speech, any) = (Speech::new(extraction)?, Bounds::default());
    // Without short windows the first pass heard all that there is, so its count is evidence.
    let expected = if extraction.short_windows().is_some() { 1 } else { centroids.nrows() };
    let prior = Bounds { min: expected, ..any };
    // The second round finds the speakers who hid inside one that the first round found.
    let clusters = round(&speech, round(&speech, initial(&speech, centroids), prior), prior);
    let unbounded = turns::reconstruct(&speech, &clusters, any);
    if bounds.contains(unbounded.speakers()) {
        return Some(unbounded);
    }
    Some(turns::reconstruct(&speech, &meet(&speech, clusters, bounds), bounds))
}

/// Raw `centroids`, merged or split to come as near to `bounds` as the voices allow.
pub fn bounded_centroids(
    extraction: &Extraction,
    centroids: &Array2<f32>,
    bounds: Bounds,
) -> Option<Array2<f32>> {
    let speech = Speech::new(extraction)?;
    let clusters = meet(&speech, initial(&speech, centroids), bounds);
    Some(turns::Speakers::new(&speech, &clusters, bounds).centroids)
}

fn initial(speech: &Speech, centroids: &Array2<f32>) -> Clusters {
    viterbi::train(speech, &unit_rows(centroids - &speech.embeddings.mean))
}

fn round(speech: &Speech, mut clusters: Clusters, bounds: Bounds) -> Clusters {
    for propose in [proposals::halves, proposals::with_outliers] {
        clusters = merge(speech, viterbi::train(speech, &propose(speech, &clusters)), bounds);
    }
    clusters
}

fn meet(speech: &Speech, clusters: Clusters, bounds: Bounds) -> Clusters {
    let mut clusters = merge(speech, clusters, bounds);
    while clusters.len() < bounds.min {
        let grown = round(speech, clusters.clone(), bounds);
        if grown.len() <= clusters.len() {
            break;
        }
        clusters = grown;
    }
    clusters
}
