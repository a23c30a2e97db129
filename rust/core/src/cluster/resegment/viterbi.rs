//! The best cluster for each segment, with a cost for each change of speaker.

use ndarray::Array2;
use rayon::prelude::*;

use super::clusters::Clusters;
use super::embeddings::BLOCK;
use super::speech::{Segment, Speech};
use crate::extraction::Scale;
use crate::vector::{add_scaled, argmax, slices};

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
    let mut search = Search::new(centroids);
    for batch in speech.segments.chunks(BLOCK * rayon::current_num_threads()) {
        let score = |block| scores(speech, block, scale, centroids, votes);
        let blocks: Vec<Array2<f32>> = batch.par_chunks(BLOCK).map(score).collect();
        for (segment, scores) in batch.iter().zip(blocks.iter().flat_map(slices)) {
            search.advance(segment, scores);
            observe(scores);
        }
    }
    search.finish()
}

/// `[segments, clusters]`: the embedding's cosine to each centroid, plus the votes.
fn scores(
    speech: &Speech,
    segments: &[Segment],
    scale: Scale,
    centroids: &Array2<f32>,
    votes: Option<&[Option<usize>]>,
) -> Array2<f32> {
    let used = || segments.iter().filter_map(|segment| segment.embedding);
    let (first, end) = (used().min().unwrap_or(0), used().max().map_or(0, |last| last + 1));
    let cosines = speech.embeddings.directions(scale, first..end).dot(&centroids.t());
    let mut scores = Array2::zeros((segments.len(), centroids.nrows()));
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

/// A change always comes from the best path so far, so each step need only keep that path's last
/// cluster and where its run began.
struct Search {
    /// Added to each cluster's score at each step, to keep the empty ones out.
    penalties: Vec<f32>,
    /// The score of the best path that ends in each cluster, less the best of them.
    totals: Vec<f32>,
    run_starts: Vec<usize>,
    best_runs: Vec<(usize, usize)>,
}

impl Search {
    fn new(centroids: &Array2<f32>) -> Self {
        let penalty = |row: &[f32]| if row.iter().all(|&value| value == 0.0) { -1e9 } else { 0.0 };
        Self {
            penalties: slices(centroids).into_iter().map(penalty).collect(),
            totals: vec![0.0; centroids.nrows()],
            run_starts: vec![0; centroids.nrows()],
            best_runs: Vec::new(),
        }
    }

    fn advance(&mut self, segment: &Segment, scores: &[f32]) {
        let after_change = -if segment.follows_break { BREAK_COST } else { CHANGE_COST };
        for (total, start) in self.totals.iter_mut().zip(&mut self.run_starts) {
            if *total < after_change {
                (*total, *start) = (after_change, self.best_runs.len());
            }
        }
        add_scaled(&mut self.totals, segment.seconds, scores);
        add_scaled(&mut self.totals, 1.0, &self.penalties);
        let best = argmax(&self.totals).unwrap_or(0);
        let top = self.totals[best];
        self.totals.iter_mut().for_each(|total| *total -= top);
        self.best_runs.push((best, self.run_starts[best]));
    }

    fn finish(self) -> Vec<usize> {
        let mut labels = vec![0; self.best_runs.len()];
        let mut end = labels.len();
        while let Some(&(cluster, start)) = self.best_runs[..end].last() {
            labels[start..end].fill(cluster);
            end = start;
        }
        labels
    }
}
