//! The best cluster for each segment, with a cost for each change of speaker.

use ndarray::Array2;
use rayon::prelude::*;

use super::clusters::Clusters;
use super::embeddings::BLOCK;
use super::speech::{Segment, Speech};
use crate::extraction::Scale;
use crate::math::product::PackedRows;
use crate::math::vector::{argmax, slices};
use crate::math::viterbi::Viterbi;

/// What a unanimous vote of the local speakers is worth, in cosine.
const VOTE_WEIGHT: f32 = 0.06;
/// The cost of a change within speech, in cosine times seconds.
const CHANGE_COST: f32 = 0.02;
/// The same across a pause or an overlap, where turns usually end.
const BREAK_COST: f32 = 0.005;

/// For each segment, its cluster and the lead of that cluster's score over the best of the others.
pub struct Path {
    pub labels: Vec<usize>,
    pub leads: Vec<f32>,
}

/// Viterbi training: two rounds of labelling the segments and refitting, from unit `centroids`.
pub fn train(speech: &Speech, centroids: &Array2<f32>) -> Clusters {
    let round = |centroids: &Array2<f32>| {
        let labels = best_labels(speech, Scale::Whole, centroids, None, |_| ());
        Clusters::new(speech, labels, centroids.nrows())
    };
    round(&round(centroids).centroids())
}

/// The path by the fine embeddings and by `votes`, which has the cluster of each local speaker.
pub fn final_path(speech: &Speech, centroids: &Array2<f32>, votes: &[Option<usize>]) -> Path {
    let mut leaders = Vec::new();
    let labels = best_labels(speech, Scale::Fine, centroids, Some(votes), |scores| {
        let leader = argmax(scores).unwrap_or(0);
        let others = scores[..leader].iter().chain(&scores[leader + 1..]);
        let runner_up = others.copied().fold(f32::NEG_INFINITY, f32::max);
        leaders.push((leader, scores[leader] - runner_up));
    });
    let lead = |(&label, (leader, lead)): (&usize, (usize, f32))| {
        if label == leader { lead } else { -lead }
    };
    Path { leads: labels.iter().zip(leaders).map(lead).collect(), labels }
}

/// A centroid of zeros gets no segment, unless all are zeros. `observe` sees each segment's scores.
fn best_labels(
    speech: &Speech,
    scale: Scale,
    centroids: &Array2<f32>,
    votes: Option<&[Option<usize>]>,
    mut observe: impl FnMut(&[f32]),
) -> Vec<usize> {
    let has_centroid = |&cluster: &usize| centroids.row(cluster).iter().any(|&value| value != 0.0);
    let candidates: Vec<usize> = (0..centroids.nrows()).filter(has_centroid).collect();
    let (mut search, packed) = (Viterbi::new(centroids.nrows()), PackedRows::new(centroids.view()));
    for batch in speech.segments.chunks(BLOCK * rayon::current_num_threads()) {
        let score = |block| scores(speech, block, scale, &packed, votes);
        let blocks: Vec<Array2<f32>> = batch.par_chunks(BLOCK).map(score).collect();
        for (segment, scores) in batch.iter().zip(blocks.iter().flat_map(slices)) {
            let change_cost = if segment.follows_break { BREAK_COST } else { CHANGE_COST };
            let gain = |&cluster: &usize| (cluster, segment.seconds * scores[cluster]);
            search.advance(change_cost, candidates.iter().map(gain));
            search.normalise();
            observe(scores);
        }
    }
    search.best_path()
}

/// `[segments, clusters]`: the embedding's cosine to each centroid, plus the votes.
fn scores(
    speech: &Speech,
    segments: &[Segment],
    scale: Scale,
    centroids: &PackedRows,
    votes: Option<&[Option<usize>]>,
) -> Array2<f32> {
    let used = || segments.iter().filter_map(|segment| segment.embedding);
    let (first, end) = (used().min().unwrap_or(0), used().max().map_or(0, |last| last + 1));
    let cosines = centroids.products(speech.embeddings.directions(scale, first..end).view());
    let mut scores = Array2::zeros((segments.len(), cosines.ncols()));
    for (segment, mut row) in segments.iter().zip(scores.rows_mut()) {
        if let Some(embedding) = segment.embedding {
            row.assign(&cosines.row(embedding - first));
        }
        let stretch = &speech.stretches.0[segment.stretch];
        for cluster in stretch.rows.iter().filter_map(|&voter| votes?[voter as usize]) {
            row[cluster] += VOTE_WEIGHT * stretch.share(1);
        }
    }
    scores
}
