//! The light engine. Resegmentation finds the speakers, and who talks where the windows agree on
//! speech. Elsewhere it goes by local speakers, which are chained across windows.

use ndarray::{Array1, Array2, ArrayView1, ArrayView3, s};

use super::{Bounds, ClusterOptions, blending, voting};
use crate::extraction::{Extraction, LocalSpeaker};
use crate::grid::SLOTS;
use crate::math::vector::{unit, unit_rows};
use crate::timeline::{Diarized, TurnOptions, shaping};

/// A local speaker with a lower mean over the shared frames is silent there.
const MIN_ACTIVITY: f32 = 0.05;
/// A lower correlation is chance.
const MIN_CORRELATION: f32 = 0.5;
/// A local speaker that varies less, being all speech or all silence, correlates only by its noise.
const MIN_VARIANCE: f32 = 0.01;
/// Local speakers that agree in time, but have a lower cosine, straddle a change that the segmenter
/// missed.
const MIN_COSINE: f32 = 0.6;
/// A chain counts as this much of a local speaker's own speech, two seconds.
/// It settles brief ones, and
/// cannot drag a long one to the wrong speaker.
const CHAIN_FRAMES: f32 = 120.0;

/// Diarizes from `[windows, frames, 3]` probabilities that go with the extraction's windows.
pub fn chained(
    extraction: &Extraction,
    probabilities: ArrayView3<f32>,
    bounds: Bounds,
    options: ClusterOptions,
    turn_options: TurnOptions,
) -> Diarized {
    let local_speakers = extraction.local_speakers();
    let own = unit_rows(extraction.embeddings_of(&local_speakers));
    let directions = chain_directions(extraction, &local_speakers, &own, probabilities);
    let refined = super::refined(extraction, bounds, options);
    let labels = voting::labels(extraction, &local_speakers, &directions, &refined.embeddings);
    let turns = blending::turns(extraction, probabilities, &labels, &refined, turn_options);
    let exclusive = shaping::exclusive(&turns);
    Diarized::new(turns, exclusive, refined.embeddings.view())
}

fn pearson(a: ArrayView1<f32>, b: ArrayView1<f32>) -> Option<f32> {
    let (a_mean, b_mean) = (a.mean()?, b.mean()?);
    let (a, b) = (&a - a_mean, &b - b_mean);
    let (a_spread, b_spread) = (a.dot(&a), b.dot(&b));
    let is_real =
        a_mean.min(b_mean) > MIN_ACTIVITY && a_spread.min(b_spread) > MIN_VARIANCE * a.len() as f32;
    is_real.then(|| a.dot(&b) / (a_spread * b_spread).sqrt())
}

/// For each local speaker, its own direction drawn toward that of its whole chain.
fn chain_directions(
    extraction: &Extraction,
    local_speakers: &[LocalSpeaker],
    own: &Array2<f32>,
    probabilities: ArrayView3<f32>,
) -> Array2<f32> {
    let (activity, geometry) = (extraction.activity(), extraction.geometry());
    let first_frame =
        |local: &LocalSpeaker| geometry.first_frame(activity.window_index[local.window()]);
    let mut chain: Vec<usize> = (0..local_speakers.len()).collect();
    let evidence = own
        * &Array1::from_iter(local_speakers.iter().map(|local| 1.0 + local.clean_frames as f32))
            .insert_axis(ndarray::Axis(1));
    let mut sums = evidence.clone();
    let positions: Vec<usize> = (0..local_speakers.len()).collect();
    let windows: Vec<&[usize]> = positions
        .chunk_by(|&a, &b| local_speakers[a].window() == local_speakers[b].window())
        .collect();
    for [previous, next] in windows.array_windows() {
        let correlation = |earlier: usize, later: usize| {
            let (one, other) = (&local_speakers[earlier], &local_speakers[later]);
            let shared = activity.frames.checked_sub(first_frame(other) - first_frame(one))?;
            let tail =
                probabilities.slice(s![one.window(), activity.frames - shared.., one.row % SLOTS]);
            let r = pearson(
                tail,
                probabilities.slice(s![other.window(), ..shared, other.row % SLOTS]),
            )?;
            let cosine =
                own.row(later).dot(&Array1::from(unit(&sums.row(chain[earlier]).to_vec())));
            (r >= MIN_CORRELATION && cosine >= MIN_COSINE).then_some((r, earlier, later))
        };
        let mut links: Vec<_> = previous
            .iter()
            .flat_map(|&a| next.iter().filter_map(move |&b| correlation(a, b)))
            .collect();
        links.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut linked = Vec::new();
        for (_, earlier, later) in links {
            if !linked.contains(&earlier) && !linked.contains(&later) {
                linked.extend([earlier, later]);
                chain[later] = chain[earlier];
                let joining = sums.row(later).to_owned();
                sums.row_mut(chain[later]).scaled_add(1.0, &joining);
            }
        }
    }
    let chains = unit_rows(sums.select(ndarray::Axis(0), &chain));
    unit_rows(chains * CHAIN_FRAMES + evidence)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::aview1;

    #[test]
    fn unbroken_speech_and_silence_correlate_with_nothing() {
        let (talk, constant) = ([1.0, 1.0, 0.0, 0.0], [0.99, 1.0, 0.98, 0.97]);
        assert_eq!(pearson(aview1(&talk), aview1(&talk)), Some(1.0));
        assert_eq!(pearson(aview1(&talk), aview1(&constant)), None);
        assert_eq!(pearson(aview1(&talk), aview1(&[0.01, 0.01, 0.0, 0.0])), None);
    }
}
