//! From clusters to turns: solo speech by the Viterbi path, and overlap by the local speakers' votes.

use std::ops::Range;

use ndarray::Array2;

use super::clusters::Clusters;
use super::pairs::probability;
use super::speech::Speech;
use super::{confidence, viterbi};
use crate::cluster::Bounds;
use crate::cluster::first_pass::assign;
use crate::cluster::reconstruction::Reconstruction;
use crate::cluster::stretches::Stretch;
use crate::extraction::{Extraction, LocalSpeaker};
use crate::math::product::inner_products;
use crate::math::vector::{argmax, unit_rows};
use crate::timeline::Diarized;

/// What the logarithm of a cluster's talk time adds to a local speaker's cosine to it.
const TALK_WEIGHT: f32 = 0.07;
/// The overlap of a person who never talks alone, as a share of the speech and in seconds.
/// Less is a slip of the segmenter, and more is an echo.
const OVERLAP_SHARE: Range<f64> = 0.04..0.4;
const OVERLAP_SECONDS: Range<f64> = 0.5..10.0;

/// The speakers' raw centroids, and the speaker of each row of the extraction's embeddings.
pub struct Speakers {
    pub centroids: Array2<f32>,
    local_labels: Vec<Option<usize>>,
}

impl Speakers {
    /// The clusters. If there is only one, it may add a speaker who occurs only in overlap.
    pub fn new(speech: &Speech, clusters: &Clusters, bounds: Bounds) -> Self {
        let (extraction, local_speakers) = (speech.extraction, speech.extraction.local_speakers());
        let rows = extraction.embeddings().nrows();
        let directions =
            unit_rows(extraction.embeddings_of(&local_speakers) - &speech.embeddings.mean);
        let scores = inner_products(directions.view(), clusters.centroids().view());
        let mut scores = scores + talk_priors(speech, clusters, &local_speakers);
        let mut local_labels = assign(&local_speakers, scores.view(), rows);
        let mut centroids = clusters.raw_centroids(speech);
        if clusters.len() == 1 && bounds.max > 1 && overlap_shows_another(extraction, bounds) {
            let unlabelled = |at: usize| f32::from(local_labels[local_speakers[at].row].is_none());
            let misfits = (0..local_speakers.len()).map(|at| (unlabelled(at), -scores[(at, 0)]));
            let other = argmax(misfits).expect("somebody talks");
            let embedding = extraction.embeddings().row(local_speakers[other].row);
            centroids.push_row(embedding).expect("the widths agree");
            let cosines = directions.dot(&directions.row(other));
            scores.push_column(cosines.view()).expect("the heights agree");
            local_labels = assign(&local_speakers, scores.view(), rows);
        }
        Self { centroids, local_labels }
    }
}

/// `[local speakers, clusters]`. A local speaker with little clear speech is most likely somebody
/// who talks much, in the same window and in all.
fn talk_priors(
    speech: &Speech,
    clusters: &Clusters,
    local_speakers: &[LocalSpeaker],
) -> Array2<f32> {
    let mut overall = vec![0.0f32; clusters.len()];
    for (segment, &label) in speech.segments.iter().zip(&clusters.labels) {
        overall[label] += segment.seconds;
    }
    let windows = speech.local_seconds(&clusters.labels);
    Array2::from_shape_fn((local_speakers.len(), clusters.len()), |(at, cluster)| {
        let slots = windows[local_speakers[at].window()].get(&cluster);
        let nearby: f32 = slots.map_or(0.0, |slots| slots.iter().sum());
        TALK_WEIGHT * (nearby.ln_1p() + overall[cluster].ln_1p())
    })
}

/// Whether the overlap is that of a person who never talks alone. A count vouches for any length.
fn overlap_shows_another(extraction: &Extraction, bounds: Bounds) -> bool {
    let seconds_with = |speakers: u8| {
        let frames = extraction.count().iter().filter(|&&count| count >= speakers).count();
        frames as f64 * extraction.geometry().frame.step
    };
    let (seconds, share) = (seconds_with(2), seconds_with(2) / seconds_with(1));
    if bounds.min > 1 {
        share > OVERLAP_SHARE.start
    } else {
        OVERLAP_SHARE.contains(&share) && OVERLAP_SECONDS.contains(&seconds)
    }
}

pub fn reconstruct(speech: &Speech, clusters: &Clusters, bounds: Bounds) -> Diarized {
    let Speakers { centroids, local_labels } = Speakers::new(speech, clusters, bounds);
    let among_clusters = |label: &Option<usize>| label.filter(|&label| label < clusters.len());
    let votes: Vec<Option<usize>> = local_labels.iter().map(among_clusters).collect();
    let fine_centroids = clusters.fine_centroids(speech);
    let path = viterbi::final_path(speech, &fine_centroids, &votes);
    let certainties = confidence::of_clustering(speech, clusters, bounds);

    let mut turns = Reconstruction::new(speech.extraction);
    let mut next = 0;
    for (index, stretch) in speech.stretches.0.iter().enumerate() {
        let count = usize::from(speech.extraction.count()[stretch.frames.start]);
        if count > 1 {
            let around = next.max(1) - 1..speech.segments.len().min(next + 1);
            let ranked = rank_for_overlap(stretch, &local_labels, &path.labels[around]);
            turns.add_voted(stretch, &ranked, count.min(centroids.nrows()));
        }
        let is_speech = stretch.share(stretch.rows.len()).min(1.0);
        while let Some(segment) = speech.segments.get(next).filter(|next| next.stretch == index) {
            let confidence = is_speech * certainties[next] * probability(path.leads[next]);
            turns.add(&segment.frames, [(path.labels[next], confidence)]);
            next += 1;
        }
    }
    turns.finish(centroids.view())
}

/// Speakers with their votes, the likeliest first. The `neighbours`, who talk alone just before
/// and after, most likely talk here too, and that counts for as much as all the votes.
fn rank_for_overlap(
    stretch: &Stretch,
    local_labels: &[Option<usize>],
    neighbours: &[usize],
) -> Vec<(usize, usize)> {
    let mut votes = Vec::new();
    stretch.tally(local_labels, &mut votes);
    for &speaker in neighbours {
        if votes.iter().all(|&(voted, _)| voted != speaker) {
            votes.push((speaker, 0));
        }
    }
    let score = |&(speaker, votes): &(usize, usize)| {
        stretch.share(votes) + f32::from(neighbours.contains(&speaker))
    };
    votes.sort_by(|a, b| score(b).total_cmp(&score(a)));
    votes
}
