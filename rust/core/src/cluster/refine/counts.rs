//! Meeting a speaker count with the change that is least likely to be wrong.

use ndarray::{ArrayView1, Axis, s};

use super::cast::Cast;
use super::evidence::Evidence;
use super::proposals::proposals;
use super::relabel::Votes;
use crate::cluster::Bounds;
use crate::cluster::reconstruction::speaker_supply;
use crate::extraction::Track;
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
    // The search for likely speakers starts from those with solo speech; an outlier comes back last.
    let wanted = bounds.min.max(cast.len()).min(bounds.max);
    cast.speakers.retain(|speaker| speaker.seconds > 0.0);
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
    let wanted = wanted.min(speaker_supply(cast.evidence.extraction));
    while cast.len() < wanted && add_likely_speaker(cast) {}
    while cast.len() < wanted {
        add_outlier(cast);
    }
    give_everyone_a_turn(cast);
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

/// Makes a speaker of the track that fits worst, who is most often somebody heard only over others.
pub fn add_outlier(cast: &mut Cast) {
    let evidence = cast.evidence;
    let labels = cast.track_labels();
    let misfit = |(track, cosines): (&Track, ArrayView1<f32>)| {
        let unassigned = || cosines.fold(-1.0f32, |best, &cosine| best.max(cosine)) - 1.0;
        -labels[track.row].map_or_else(unassigned, |speaker| cosines[speaker])
    };
    let cosines = evidence.track_directions.dot(&cast.voices().t());
    let outlier = argmax(evidence.tracks.iter().zip(cosines.rows()).map(misfit)).unwrap_or(0);
    cast.add(evidence.extraction.embeddings().row(evidence.tracks[outlier].row));
}

/// Gives each speaker who would get no turn the moment of solo speech that is most like them.
fn give_everyone_a_turn(cast: &mut Cast) {
    let Evidence { extraction, stretches, pieces, probes, .. } = cast.evidence;
    let (track_labels, voices, mut votes) = (cast.track_labels(), cast.voices(), Vec::new());
    let mut heard: Vec<bool> = cast.speakers.iter().map(|speaker| speaker.seconds > 0.0).collect();
    for stretch in &stretches.0 {
        let count = usize::from(extraction.count()[stretch.frames.start]);
        if count > 1
            && extraction.geometry().frame.centre(stretch.frames.start) < extraction.duration()
        {
            stretch.tally(&track_labels, &mut votes);
            votes.iter().take(count).for_each(|vote| heard[vote.0] = true);
        }
    }
    for newcomer in (0..cast.len()).filter(|&speaker| !heard[speaker]) {
        let lead = |at: usize| {
            let Some(probe) = pieces[at].probe else { return f32::MIN };
            let direction = cast.evidence.directions(probes.rows(probe..probe + 1).view());
            direction.row(0).dot(&(&voices.row(newcomer) - &voices.row(cast.labels[at])))
        };
        let has_plenty =
            |&at: &usize| cast.speakers[cast.labels[at]].seconds > 3.0 * OUTLIER_SECONDS;
        let spare: Vec<usize> = (0..pieces.len()).filter(has_plenty).collect();
        let Some(first) = argmax(spare.iter().map(|&at| lead(at))).map(|at| spare[at]) else {
            return;
        };
        let donor = cast.labels[first];
        for at in first..pieces.len() {
            let unbroken = at == first || pieces[at - 1].frames.end == pieces[at].frames.start;
            if !unbroken
                || cast.labels[at] != donor
                || cast.speakers[newcomer].seconds >= OUTLIER_SECONDS
            {
                break;
            }
            (cast.labels[at], cast.certainty[at]) = (newcomer, 0.0);
            cast.speakers[newcomer].seconds += pieces[at].seconds;
            cast.speakers[donor].seconds -= pieces[at].seconds;
        }
    }
}
