//! community-1's way to find speakers among the tracks, and to give each track a speaker.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::{ClusterOptions, ahc, vbx};
use crate::extraction::{Extraction, Track};
use crate::matching::best_matching;
use crate::vector::unit_rows;

/// A track takes part in finding speakers if it talks alone for this share of its window.
const MIN_CLEAN_SHARE: f64 = 0.2;

/// How many places of the window grid each window stands for: half the way to each neighbour.
pub(super) fn window_weights(extraction: &Extraction) -> Vec<f64> {
    let index = &extraction.activity().window_index;
    let gap =
        |a: Option<usize>, b: usize| a.zip(index.get(b)).map_or(1, |(a, later)| later - index[a]);
    (0..index.len())
        .map(|at| (gap(at.checked_sub(1), at) + gap(Some(at), at + 1)) as f64 / 2.0)
        .collect()
}

/// `[speakers, 256]` raw centroids. There is one at least, unless nobody talks.
pub fn first_pass(extraction: &Extraction, options: ClusterOptions) -> Array2<f32> {
    let tracks = extraction.tracks();
    let enough = MIN_CLEAN_SHARE * extraction.activity().frames as f64;
    let reliable: Vec<Track> =
        tracks.iter().filter(|track| track.clean_frames as f64 >= enough).copied().collect();
    if reliable.len() < 2 {
        let best = tracks.iter().max_by_key(|track| (track.clean_frames, track.active_frames));
        return extraction.embeddings_of(&Vec::from_iter(best.copied()));
    }
    let embeddings = extraction.embeddings_of(&reliable);
    // VBx's constants assume a window every second.
    let (window_weights, step) =
        (window_weights(extraction), extraction.geometry().window.step.min(10.0));
    let weights: Vec<f64> =
        reliable.iter().map(|track| window_weights[track.window()] * step).collect();
    let labels = ahc(unit_rows(embeddings.view()).view(), options.threshold);
    let plda = extraction.plda();
    let mixture = vbx(
        plda.project(embeddings.view()).view(),
        plda.psi.view(),
        &labels,
        &weights,
        options.vbx,
    );
    let mut shares = mixture.responsibilities * ndarray::aview1(&weights).insert_axis(Axis(1));
    shares /= &shares.sum_axis(Axis(0));
    shares.mapv(|share| share as f32).t().dot(&embeddings)
}

/// The speaker of each of `rows` embedding rows, from `[tracks, speakers]` scores.
///
/// Two tracks of one window never share a speaker, so a track may be left without one.
pub fn assign(tracks: &[Track], scores: ArrayView2<f32>, rows: usize) -> Vec<Option<usize>> {
    let mut labels = vec![None; rows];
    let mut first = 0;
    for window in tracks.chunk_by(|a, b| a.window() == b.window()) {
        let scores = scores.slice(s![first..first + window.len(), ..]);
        let mut matched: Vec<_> = scores.rows().into_iter().map(crate::vector::argmax).collect();
        if (1..matched.len()).any(|at| matched[..at].contains(&matched[at])) {
            matched = best_matching(scores.mapv(f64::from).view());
        }
        window.iter().zip(matched).for_each(|(track, speaker)| labels[track.row] = speaker);
        first += window.len();
    }
    labels
}
