//! Diarization from the tracks' embeddings alone, with speaker bounds met by the least change.

use ndarray::{Array2, Axis, concatenate};

use super::first_pass::{assign, first_pass};
use super::reconstruction::{Reconstruction, overlap_proves_two, speaker_supply};
use super::{Bounds, ClusterOptions};
use crate::extraction::{Extraction, Track};
use crate::timeline::{Diarized, Stretches};
use crate::vector::{argmax, unit_rows};

/// Centroids with a higher cosine are one speaker whom VBx has split in two.
const SAME_VOICE: f32 = 0.8;
/// Tracks with a higher cosine join the track that founds a new speaker.
const KINDRED_TRACKS: f32 = 0.7;
/// Founding tracks to try for each missing speaker.
const ATTEMPTS: usize = 40;

pub struct Tracks<'a> {
    extraction: &'a Extraction,
    pub tracks: Vec<Track>,
    directions: Array2<f32>,
    stretches: Stretches,
    phantoms: bool,
}

impl<'a> Tracks<'a> {
    pub fn new(extraction: &'a Extraction) -> Self {
        let tracks = extraction.tracks();
        let directions = unit_rows(extraction.embeddings_of(&tracks).view());
        Self {
            extraction,
            tracks,
            directions,
            stretches: Stretches::of(extraction),
            phantoms: false,
        }
    }

    /// Gives overlap beyond the clusters found to speakers without an embedding, as pyannote does.
    pub fn with_phantoms(self) -> Self {
        Self { phantoms: true, ..self }
    }

    /// Labels the tracks by other unit vectors than their own.
    pub fn with_directions(
        self,
        directions: impl FnOnce(&[Track], &Array2<f32>) -> Array2<f32>,
    ) -> Self {
        Self { directions: directions(&self.tracks, &self.directions), ..self }
    }

    /// The first pass's centroids, with split speakers rejoined and a second one wherever two overlap.
    pub fn refined_centroids(&self, bounds: Bounds, options: ClusterOptions) -> Array2<f32> {
        let mut centroids = first_pass(self.extraction, &self.tracks, options);
        while let Some((a, b, _)) =
            closest_pair(&centroids, |_, _, cosine| cosine).filter(|pair| pair.2 > SAME_VOICE)
        {
            let talk = self.talk(&centroids);
            merge(&mut centroids, &talk, a, b);
        }
        let min = if overlap_proves_two(self.extraction) {
            bounds.min.max(2).min(bounds.max)
        } else {
            bounds.min
        };
        self.within(centroids, Bounds { min, ..bounds }).0
    }

    fn cosines(&self, centroids: &Array2<f32>) -> Array2<f32> {
        self.directions.dot(&unit_rows(centroids.view()).t())
    }

    /// The speaker of each row of the extraction's embeddings.
    pub fn labels(&self, centroids: &Array2<f32>) -> Vec<Option<usize>> {
        assign(&self.tracks, self.cosines(centroids).view(), self.extraction.embeddings().nrows())
    }

    /// The frames of all the tracks of each speaker.
    fn talk(&self, centroids: &Array2<f32>) -> Vec<f32> {
        let (labels, mut talk) = (self.labels(centroids), vec![1.0; centroids.nrows()]);
        for track in &self.tracks {
            labels[track.row]
                .into_iter()
                .for_each(|speaker| talk[speaker] += track.active_frames as f32);
        }
        talk
    }

    pub fn reconstruct(&self, centroids: &Array2<f32>, most_at_once: usize) -> Diarized {
        let (labels, mut votes) = (self.labels(centroids), Vec::new());
        let mut turns = Reconstruction::new(self.extraction);
        for stretch in &self.stretches.0 {
            stretch.tally(&labels, &mut votes);
            let count = usize::from(self.extraction.count()[stretch.frames.start]);
            turns.add_voted(stretch, &votes, count.min(most_at_once));
        }
        turns.finish(centroids.view())
    }

    /// The centroids that meet `bounds`, and their result.
    pub fn within(&self, mut centroids: Array2<f32>, bounds: Bounds) -> (Array2<f32>, Diarized) {
        let found = centroids.nrows();
        let mut result =
            self.reconstruct(&centroids, if self.phantoms { bounds.max } else { found });
        if found == 0 || (bounds.contains(result.speakers()) && found >= bounds.min) {
            return (centroids, result);
        }
        while centroids.nrows() > bounds.max {
            let talk = self.talk(&centroids);
            let harmless =
                |a: usize, b: usize, cosine: f32| (cosine - 1.0) * talk[a].min(talk[b]).sqrt();
            let (a, b, _) =
                closest_pair(&centroids, harmless).expect("there are two clusters at least");
            merge(&mut centroids, &talk, a, b);
        }
        result = self.reconstruct(&centroids, centroids.nrows());
        while result.speakers() < bounds.min.min(speaker_supply(self.extraction)) {
            let grown = self.newcomers(&centroids).find_map(|more| {
                let attempt = self.reconstruct(&more, more.nrows());
                (attempt.speakers() > result.speakers() && attempt.speakers() <= bounds.max)
                    .then_some((more, attempt))
            });
            let Some(grown) = grown else { break };
            (centroids, result) = grown;
        }
        (centroids, result)
    }

    /// `centroids` with one more, founded on each track in turn from the one that fits worst.
    fn newcomers(&self, centroids: &Array2<f32>) -> impl Iterator<Item = Array2<f32>> {
        let (cosines, labels) = (self.cosines(centroids), self.labels(centroids));
        let step = self.extraction.geometry().frame.step as f32;
        let misfit = |at: usize| {
            let track = &self.tracks[at];
            let seconds = track.active_frames as f32 * step;
            (1.0 - labels[track.row].map_or(-1.0, |speaker| cosines[(at, speaker)])) * seconds
                / (seconds + 1.0)
        };
        let mut misfits: Vec<f32> = (0..self.tracks.len()).map(misfit).collect();
        let founders = std::iter::from_fn(move || {
            let founder = argmax(&misfits).filter(|&at| misfits[at].is_finite())?;
            let kinship = self.directions.dot(&self.directions.row(founder));
            let prefers_founder = |&at: &usize| {
                let own =
                    labels[self.tracks[at].row].map_or(-1.0, |speaker| cosines[(at, speaker)]);
                at == founder || kinship[at] > own.max(KINDRED_TRACKS)
            };
            let kin: Vec<usize> = (0..self.tracks.len()).filter(prefers_founder).collect();
            kin.iter().for_each(|&at| misfits[at] = f32::NEG_INFINITY);
            let kin: Vec<Track> = kin.into_iter().map(|at| self.tracks[at]).collect();
            self.extraction.embeddings_of(&kin).mean_axis(Axis(0))
        });
        founders
            .take(ATTEMPTS)
            .map(|centroid| concatenate![Axis(0), centroids.view(), centroid.insert_axis(Axis(0))])
    }
}

/// The pair `a < b` with the highest `score(a, b, cosine)`, and that score.
fn closest_pair(
    centroids: &Array2<f32>,
    score: impl Fn(usize, usize, f32) -> f32,
) -> Option<(usize, usize, f32)> {
    let directions = unit_rows(centroids.view());
    let cosines = directions.dot(&directions.t());
    let pairs = cosines.indexed_iter().filter(|((a, b), _)| a < b);
    pairs.map(|((a, b), &cosine)| (a, b, score(a, b, cosine))).max_by(|a, b| a.2.total_cmp(&b.2))
}

fn merge(centroids: &mut Array2<f32>, talk: &[f32], kept: usize, absorbed: usize) {
    let share = talk[absorbed] / (talk[kept] + talk[absorbed]);
    let merged = &centroids.row(kept) * (1.0 - share) + &centroids.row(absorbed) * share;
    centroids.row_mut(kept).assign(&merged);
    centroids.remove_index(Axis(0), absorbed);
}
