//! Agglomerative merging of the clusters that are one person.

use ndarray::Axis;

use super::clusters::Clusters;
use super::pairs::{Pairs, probability};
use super::speech::Speech;
use crate::cluster::Bounds;

/// With less solo speech than this, a voice cannot be told from a noise.
const MIN_SECONDS: f32 = 1.0;

/// Merges the pairs that are one person, and then the least harmful ones until `bounds.max` holds.
///
/// Clusters that are too alike are merged even below `bounds.min`. None is left empty.
pub fn merge(speech: &Speech, mut clusters: Clusters, bounds: Bounds) -> Clusters {
    let mut pairs = Pairs::new(speech, &clusters);
    let mut remaining: Vec<usize> = (0..clusters.len()).collect();
    let mut hosts = remaining.clone();
    while let Some((kept, absorbed)) = next_pair(&pairs, &remaining, bounds) {
        pairs.merge(kept, absorbed);
        let sum = clusters.sums.row(absorbed).to_owned();
        clusters.sums.row_mut(kept).scaled_add(1.0, &sum);
        remaining.retain(|&cluster| cluster != absorbed);
        hosts.iter_mut().filter(|host| **host == absorbed).for_each(|host| *host = kept);
    }
    let renumbered = |&label: &usize| remaining.partition_point(|&other| other < hosts[label]);
    Clusters {
        labels: clusters.labels.iter().map(renumbered).collect(),
        sums: clusters.sums.select(Axis(0), &remaining),
    }
}

fn next_pair(pairs: &Pairs, remaining: &[usize], bounds: Bounds) -> Option<(usize, usize)> {
    let margin = |pair| pairs.margin(pair, remaining.len(), bounds);
    let shorter = |(a, b): (usize, usize)| pairs.seconds[a].min(pairs.seconds[b]);
    let all = || {
        let later = remaining.iter().enumerate();
        later.flat_map(|(at, &b)| remaining[..at].iter().map(move |&a| (a, b)))
    };
    let one_person = all()
        .map(|pair| (pair, margin(pair)))
        .filter(|&(pair, margin)| margin < 0.0 || shorter(pair) < MIN_SECONDS);
    let expected_harm = |pair| (pair, shorter(pair) * probability(margin(pair)));
    least(one_person).or_else(|| {
        let is_over = remaining.len() > bounds.max;
        is_over.then(|| least(all().map(expected_harm)))?
    })
}

fn least<T>(scored: impl Iterator<Item = (T, f32)>) -> Option<T> {
    scored.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(item, _)| item)
}
