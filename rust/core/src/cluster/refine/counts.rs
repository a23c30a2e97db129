//! Meeting a speaker count with the change that is least likely to be wrong.

use ndarray::{Axis, s};

use super::cast::Cast;
use super::proposals::proposals;
use super::relabel::Votes;
use crate::cluster::Bounds;
use crate::cluster::reconstruction::speaker_supply;
use crate::vector::argmax;

/// Knowing that somebody is missing, look further than usual for them, and believe more readily.
const UNEXPLAINED: f32 = 0.75;
const BENEFIT_OF_THE_DOUBT: f32 = 0.1;
const CANDIDATES: usize = 12;
/// The margin over which the odds of two speakers being one change by a factor of e.
const MARGIN_SCALE: f32 = 0.1;
/// What a speaker gets when the count is all the evidence for them.
const OUTLIER_SECONDS: f32 = 0.3;

fn chance_of_differing(margin: f32) -> f32 {
    1.0 / (1.0 + (margin / MARGIN_SCALE).exp())
}

pub fn meet(cast: &mut Cast, bounds: Bounds) {
    if cast.len() > bounds.max {
        let mut links = cast.links();
        while cast.len() > bounds.max {
            let harm = |seconds: f32, margin| seconds * chance_of_differing(margin);
            let pair =
                cast.best_pair(&links, |a, b, margin| -harm(a.seconds.min(b.seconds), margin));
            let (a, b, _) = pair.expect("there are two speakers at least");
            cast.merge(a, b, &mut links);
        }
        let mut relabelled = cast.clone();
        relabelled.relabel(Votes::Counted);
        if relabelled.len() == cast.len() {
            *cast = relabelled;
        }
    }
    let wanted = bounds.min.min(speaker_supply(cast.evidence.extraction));
    while cast.len() < wanted && add_likely_speaker(cast) {}
    while cast.len() < wanted && add_outlier(cast) {}
}

/// Adds the proposed speaker who is expected to put the most seconds right, if any is.
fn add_likely_speaker(cast: &mut Cast) -> bool {
    let known = cast.len();
    let candidates = proposals(cast, UNEXPLAINED);
    let mut audition = cast.clone();
    audition.propose(candidates.slice(s![..candidates.nrows().min(CANDIDATES), ..]).to_owned());
    audition.relabel(Votes::Ignored);
    let (links, voices) = (audition.links(), audition.voices());
    let gain = |newcomer: usize| {
        let margin = (0..known)
            .map(|other| audition.margin(newcomer, other, &links))
            .fold(f32::MIN, f32::max);
        audition.speakers[newcomer].seconds
            * (2.0 * chance_of_differing(margin - BENEFIT_OF_THE_DOUBT) - 1.0)
    };
    let mut ranked: Vec<(usize, f32)> =
        (known..audition.len()).map(|newcomer| (newcomer, gain(newcomer))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (newcomer, _) in ranked.into_iter().take_while(|(_, gain)| *gain > 0.0) {
        let mut grown = cast.clone();
        grown.propose(voices.select(Axis(0), &[newcomer]));
        grown.relabel(Votes::Ignored);
        grown.relabel(Votes::Counted);
        if grown.len() > known && grown.likest(known, &grown.links()).1 < BENEFIT_OF_THE_DOUBT {
            *cast = grown;
            return true;
        }
    }
    false
}

/// Makes a speaker of the track that fits worst, and gives them the moment most like it.
///
/// Most often that is somebody who is heard only over others, and the votes give them the rest.
pub fn add_outlier(cast: &mut Cast) -> bool {
    let evidence = cast.evidence;
    let (labels, voices) = (cast.track_labels(), cast.voices());
    let misfit = |(at, cosines): (usize, ndarray::ArrayView1<f32>)| {
        let unassigned = || cosines.fold(-1.0f32, |best, &cosine| best.max(cosine)) - 1.0;
        -labels[evidence.tracks[at].row].map_or_else(unassigned, |speaker| cosines[speaker])
    };
    let cosines = evidence.track_directions.dot(&voices.t());
    let Some(outlier) = argmax(cosines.rows().into_iter().enumerate().map(misfit)) else {
        return false;
    };
    let (row, direction) = (evidence.tracks[outlier].row, evidence.track_directions.row(outlier));

    let preference = |at: usize| {
        let piece = &evidence.pieces[at];
        let own = evidence.stretches.0[piece.stretch].rows.contains(&(row as u32));
        let lead = piece.probe.map_or(0.0, |probe| {
            let probe = evidence.directions(evidence.probes.rows(probe..probe + 1).view());
            probe.row(0).dot(&(&direction - &voices.row(cast.labels[at])))
        });
        lead + f32::from(own)
    };
    let has_plenty = |&at: &usize| cast.speakers[cast.labels[at]].seconds > 3.0 * OUTLIER_SECONDS;
    let spare: Vec<usize> = (0..evidence.pieces.len()).filter(has_plenty).collect();
    let Some(best) = argmax(spare.iter().map(|&at| preference(at))).map(|at| spare[at]) else {
        return false;
    };

    let (donor, newcomer) = (cast.labels[best], cast.len());
    cast.add(evidence.extraction.embeddings().row(row));
    let mut at = best;
    while cast.speakers[newcomer].seconds < OUTLIER_SECONDS && cast.labels.get(at) == Some(&donor) {
        let piece = &evidence.pieces[at];
        (cast.labels[at], cast.certainty[at]) = (newcomer, 0.0);
        cast.speakers[newcomer].seconds += piece.seconds;
        cast.speakers[donor].seconds -= piece.seconds;
        at += 1;
        if evidence.pieces.get(at).is_none_or(|next| next.frames.start != piece.frames.end) {
            break;
        }
    }
    true
}
