//! How far the decisions to merge and to split put each segment's label in doubt.

use super::clusters::Clusters;
use super::pairs::{Pairs, probability};
use super::speech::Speech;
use super::{proposals, viterbi};
use crate::cluster::Bounds;

/// For each segment, the chance that its cluster is neither part of a larger one nor two people.
///
/// Either mistake would cost the smaller side its label, so the larger side keeps its confidence.
pub fn of_clustering(speech: &Speech, clusters: &Clusters, bounds: Bounds) -> Vec<f32> {
    let (pairs, count) = (Pairs::new(speech, clusters), clusters.len());
    let is_distinct = |cluster: usize| {
        let larger = (0..count).filter(|&other| is_smaller(&pairs, cluster, other));
        let margins = larger.map(|other| pairs.margin((cluster, other), count, bounds));
        probability(margins.fold(f32::INFINITY, f32::min))
    };
    let distinct: Vec<f32> = (0..count).map(is_distinct).collect();

    let halves = viterbi::train(speech, &proposals::halves(speech, clusters));
    let pairs = Pairs::new(speech, &halves);
    let belongs = |half: usize| {
        let sibling = half ^ 1;
        let margin = pairs.margin((half, sibling), count + 1, bounds);
        if is_smaller(&pairs, half, sibling) { probability(-margin) } else { 1.0 }
    };
    let belonging: Vec<f32> = (0..halves.len()).map(belongs).collect();
    let both = |(&cluster, &half): (&usize, &usize)| distinct[cluster] * belonging[half];
    clusters.labels.iter().zip(&halves.labels).map(both).collect()
}

fn is_smaller(pairs: &Pairs, a: usize, b: usize) -> bool {
    (pairs.seconds[a], a) < (pairs.seconds[b], b)
}
