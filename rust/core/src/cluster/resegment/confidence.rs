//! How far the decisions to merge and to split put each segment's label in doubt.

use super::clusters::Clusters;
use super::pairs::{Pairs, Prior, probability};
use super::speech::Speech;
use super::{proposals, viterbi};
use crate::cluster::Bounds;

/// For each segment, the chance that its cluster is neither part of a larger one nor two people.
///
/// Either mistake would cost the smaller side its label, so the larger side keeps its confidence.
pub fn of_clustering(speech: &Speech, clusters: &Clusters, bounds: Bounds) -> Vec<f32> {
    let (pairs, prior) = (Pairs::new(speech, clusters), Prior::among(clusters.len(), bounds));
    let is_distinct = |cluster: usize| {
        let larger = (0..clusters.len()).filter(|&other| is_smaller(&pairs, cluster, other));
        probability(
            larger.map(|other| pairs.margin(cluster, other, prior)).fold(f32::MAX, f32::min),
        )
    };
    let distinct: Vec<f32> = (0..clusters.len()).map(is_distinct).collect();

    let halves = viterbi::train(speech, &proposals::halves(speech, clusters));
    let pairs = Pairs::new(speech, &halves);
    let prior = Prior::among(clusters.len() + 1, bounds);
    let belongs = |half: usize| {
        let sibling = half ^ 1;
        let is_at_risk = is_smaller(&pairs, half, sibling);
        if is_at_risk { probability(-pairs.margin(half, sibling, prior)) } else { 1.0 }
    };
    let belonging: Vec<f32> = (0..halves.len()).map(belongs).collect();
    let both = |(&cluster, &half): (&usize, &usize)| distinct[cluster] * belonging[half];
    clusters.labels.iter().zip(&halves.labels).map(both).collect()
}

fn is_smaller(pairs: &Pairs, a: usize, b: usize) -> bool {
    (pairs.seconds[a], a) < (pairs.seconds[b], b)
}
