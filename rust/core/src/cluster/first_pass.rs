//! community-1's clustering of local speakers, and their assignment to the clusters.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::{ClusterOptions, ahc, vbx};
use crate::extraction::{Extraction, LocalSpeaker};
use crate::math::assignment::best_matching;
use crate::math::vector::unit_rows;

/// A local speaker takes part in finding speakers if it talks alone for this share of its window.
const MIN_CLEAN_SHARE: f64 = 0.2;

/// How many places of the window grid each window stands for: half the way to each neighbour.
pub(super) fn window_weights(extraction: &Extraction) -> Vec<f64> {
    let index = &extraction.activity().window_index;
    let gaps: Vec<usize> = index.array_windows().map(|[earlier, later]| later - earlier).collect();
    let weight = |window: usize| {
        let before = if window == 0 { 1 } else { gaps[window - 1] };
        let after = gaps.get(window).copied().unwrap_or(1);
        (before + after) as f64 / 2.0
    };
    (0..index.len()).map(weight).collect()
}

/// `[speakers, 256]` raw centroids. There is one at least, unless nobody talks.
pub fn first_pass(extraction: &Extraction, options: ClusterOptions) -> Array2<f32> {
    let local_speakers = extraction.local_speakers();
    let enough = MIN_CLEAN_SHARE * extraction.activity().frames as f64;
    let reliable: Vec<LocalSpeaker> = local_speakers
        .iter()
        .filter(|local| local.clean_frames as f64 >= enough)
        .copied()
        .collect();
    if reliable.len() < 2 {
        let best =
            local_speakers.iter().max_by_key(|local| (local.clean_frames, local.active_frames));
        return extraction.embeddings_of(&Vec::from_iter(best.copied()));
    }
    // VBx's constants assume a window every second.
    let (window_weights, step) =
        (window_weights(extraction), extraction.geometry().window.step.min(10.0));
    let weights: Vec<f64> =
        reliable.iter().map(|local| window_weights[local.window()] * step).collect();
    let labels = ahc(unit_rows(extraction.embeddings_of(&reliable)), options.threshold);
    let (embeddings, plda) = (extraction.embeddings_of(&reliable), extraction.plda());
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

/// The speaker of each of `rows` embedding rows, from `[local speakers, speakers]` scores.
///
/// Two local speakers of one window never share a speaker, so one may be left without.
pub fn assign(
    local_speakers: &[LocalSpeaker],
    scores: ArrayView2<f32>,
    rows: usize,
) -> Vec<Option<usize>> {
    let mut labels = vec![None; rows];
    let mut first = 0;
    for window in local_speakers.chunk_by(|a, b| a.window() == b.window()) {
        let scores = scores.slice(s![first..first + window.len(), ..]);
        let mut matched: Vec<_> =
            scores.rows().into_iter().map(crate::math::vector::argmax).collect();
        if (1..matched.len()).any(|at| matched[..at].contains(&matched[at])) {
            matched = best_matching(scores.mapv(f64::from).view());
        }
        window.iter().zip(matched).for_each(|(local, speaker)| labels[local.row] = speaker);
        first += window.len();
    }
    labels
}
