//! The speakers as they stand, and which of them are really one.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, ArrayView1, Axis, stack};

use super::evidence::Evidence;
use super::relabel::{Votes, best_path};
use crate::cluster::first_pass::assign;
use crate::extraction::Probes;
use crate::grid::{EMBEDDING_DIM, SLOTS};
use crate::vector::{add_scaled, argmax, dot, unit, unit_rows};

/// The noise-free cosine above which a proposed speaker is somebody already known.
const SAME_VOICE: f32 = 0.63;
/// The same between two speakers of the first pass, whom VBx has already told apart.
const SAME_ESTABLISHED_VOICE: f32 = 0.72;
/// Seconds of speech at which a centroid is half voice and half noise.
const NOISE_SECONDS: f32 = 2.0;
/// The oddest seconds of a long speech are odder than those of a short one. Beside a speaker with
/// this many seconds, a smaller speaker's own count half.
const SELECTION_SECONDS: f32 = 300.0;
/// What the segmenter's full conviction is worth, in cosine. It misses more changes than it
/// invents, so its "two people" counts for more than its "one".
const TOLD_APART: f32 = 0.12;
const HEARD_AS_ONE: f32 = 0.08;
/// Between speakers of the first pass it is worth less, since VBx worked from the same tracks.
const TOLD_APART_AGAIN: f32 = 0.05;
/// Seconds in shared windows at which the segmenter is half convinced.
const CONVICTION_SECONDS: f32 = 0.5;
/// With less solo speech than this, a voice cannot be told from a noise.
const MIN_SECONDS: f32 = 1.0;

#[derive(Clone)]
pub struct Speaker {
    /// The sum of its probes' directions, weighted by seconds.
    voice: Vec<f32>,
    /// The mean of its probes' raw embeddings.
    raw: Array1<f32>,
    pub seconds: f32,
    established: bool,
}

#[derive(Clone)]
pub struct Cast<'a> {
    pub evidence: &'a Evidence<'a>,
    pub speakers: Vec<Speaker>,
    /// The speaker of each piece.
    pub labels: Vec<usize>,
    /// How sure each label is, from 0 to 1.
    pub certainty: Vec<f32>,
}

impl<'a> Cast<'a> {
    /// The first pass's speakers, from their raw centroids. No piece has a label yet.
    pub fn established(evidence: &'a Evidence, centroids: Array2<f32>) -> Self {
        let mut cast =
            Self { evidence, speakers: Vec::new(), labels: Vec::new(), certainty: Vec::new() };
        centroids.rows().into_iter().for_each(|raw| cast.add(raw));
        cast.speakers.iter_mut().for_each(|speaker| speaker.established = true);
        cast
    }

    pub fn len(&self) -> usize {
        self.speakers.len()
    }

    /// Adds a speaker with a raw embedding and no speech.
    pub fn add(&mut self, raw: ArrayView1<f32>) {
        let voice = unit(&(&raw - &self.evidence.mean).to_vec());
        self.speakers.push(Speaker {
            voice,
            raw: raw.to_owned(),
            seconds: 0.0,
            established: false,
        });
    }

    /// Adds a speaker with no speech for each direction.
    pub fn propose(&mut self, directions: Array2<f32>) {
        (directions + &self.evidence.mean).rows().into_iter().for_each(|raw| self.add(raw));
    }

    /// `[speakers, 256]` unit directions.
    pub fn voices(&self) -> Array2<f32> {
        let cell = |(speaker, at): (usize, usize)| self.speakers[speaker].voice[at];
        unit_rows(Array2::from_shape_fn((self.len(), EMBEDDING_DIM), cell).view())
    }

    pub fn raw_centroids(&self) -> Array2<f32> {
        let rows: Vec<_> = self.speakers.iter().map(|speaker| speaker.raw.view()).collect();
        stack(Axis(0), &rows).expect("there is a speaker")
    }

    /// The speaker of each row of the extraction's embeddings.
    pub fn track_labels(&self) -> Vec<Option<usize>> {
        let Evidence { tracks, track_directions, extraction, .. } = self.evidence;
        assign(
            tracks,
            track_directions.dot(&self.voices().t()).view(),
            extraction.embeddings().nrows(),
        )
    }

    /// Labels every piece anew and refits the speakers. One left with no probe is dropped.
    pub fn relabel(&mut self, say: Votes) {
        let track_labels = if say == Votes::Counted { self.track_labels() } else { Vec::new() };
        (self.labels, self.certainty) =
            best_path(self.evidence, self.voices().view(), &track_labels, say);
        let weights = self.refit();
        if weights.contains(&0.0) {
            let mut heard = weights.iter().map(|&weight| weight > 0.0);
            let orphans = self.labels.iter().any(|&label| weights[label] == 0.0);
            self.speakers.retain(|_| heard.next().unwrap_or(false));
            if orphans {
                return self.relabel(say);
            }
            let renumbered =
                |old: usize| weights[..old].iter().filter(|&&weight| weight > 0.0).count();
            let renumbered: Vec<usize> = (0..weights.len()).map(renumbered).collect();
            self.labels.iter_mut().for_each(|label| *label = renumbered[*label]);
        }
    }

    /// Fits each speaker to its pieces, and returns the weight of the probes behind each.
    fn refit(&mut self) -> Vec<f32> {
        let Evidence { probes, pieces, mean, .. } = self.evidence;
        for speaker in &mut self.speakers {
            speaker.voice.fill(0.0);
            speaker.raw.fill(0.0);
            speaker.seconds = 0.0;
        }
        let mut weights = vec![0.0; self.len()];
        let labelled: Vec<_> = pieces.iter().zip(self.labels.iter().copied()).collect();
        for group in labelled.chunk_by(|a, b| (a.0.probe, a.1) == (b.0.probe, b.1)) {
            let (label, seconds) =
                (group[0].1, group.iter().map(|(piece, _)| piece.seconds).sum::<f32>());
            let speaker = &mut self.speakers[label];
            speaker.seconds += seconds;
            let Some(probe) = group[0].0.probe else { continue };
            let weight = seconds * probes.seconds[probe] / Probes::SPAN;
            let mut row = probes.rows(probe..probe + 1).remove_axis(Axis(0));
            speaker.raw.scaled_add(weight, &row);
            row -= mean;
            let centred = row.as_slice().expect("a row is contiguous");
            add_scaled(
                &mut speaker.voice,
                weight / dot(centred, centred).sqrt().max(1e-6),
                centred,
            );
            weights[label] += weight;
        }
        self.speakers
            .iter_mut()
            .zip(&weights)
            .for_each(|(speaker, &weight)| speaker.raw /= weight.max(1e-12));
        weights
    }

    /// Merges speakers, the most alike first, until every pair differs and none is too brief.
    pub fn merge_same_voices(&mut self) {
        let mut links = self.links();
        while let Some((a, b, margin)) = self.best_pair(&links, |_, _, margin| margin) {
            let briefest =
                argmax(self.speakers.iter().map(|speaker| -speaker.seconds)).unwrap_or(0);
            if margin > 0.0 {
                self.merge(a, b, &mut links);
            } else if self.speakers[briefest].seconds < MIN_SECONDS {
                let host = self.likest(briefest, &links).0;
                self.merge(host, briefest, &mut links);
            } else {
                break;
            }
        }
    }

    /// The other speaker most like `speaker`, and the margin between them.
    pub fn likest(&self, speaker: usize, links: &Links) -> (usize, f32) {
        let others = (0..self.len()).filter(|&other| other != speaker);
        let margins = others.map(|other| (other, self.margin(speaker, other, links)));
        margins.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((speaker, f32::NEG_INFINITY))
    }

    /// The pair with the highest `score(a, b, margin)`, and that score.
    pub fn best_pair(
        &self,
        links: &Links,
        score: impl Fn(&Speaker, &Speaker, f32) -> f32,
    ) -> Option<(usize, usize, f32)> {
        let pairs = (0..self.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let scored = pairs.map(|(a, b)| {
            (a, b, score(&self.speakers[a], &self.speakers[b], self.margin(a, b, links)))
        });
        scored.max_by(|a, b| a.2.total_cmp(&b.2))
    }

    /// How far two speakers are past the point of being one voice, in cosine.
    pub fn margin(&self, a: usize, b: usize, links: &Links) -> f32 {
        let (one, other) = (&self.speakers[a], &self.speakers[b]);
        let longer = one.seconds.max(other.seconds);
        let shorter = one.seconds.min(other.seconds) / (1.0 + longer / SELECTION_SECONDS);
        let reliability = |seconds: f32| (seconds / (seconds + NOISE_SECONDS)).max(1e-6);
        let cosine = links.products[(a, b)]
            / (links.products[(a, a)] * links.products[(b, b)]).sqrt().max(1e-12);
        let noise_free = cosine / (reliability(shorter) * reliability(longer)).sqrt();

        let (shared, together) = (links.shared[(a, b)], links.together[(a, b)]);
        let apart = (shared - 2.0 * together) / (shared + CONVICTION_SECONDS);
        let (threshold, told_apart) = if one.established && other.established {
            (SAME_ESTABLISHED_VOICE, TOLD_APART_AGAIN)
        } else {
            (SAME_VOICE, TOLD_APART)
        };
        noise_free - threshold - apart * if apart > 0.0 { told_apart } else { HEARD_AS_ONE }
    }

    /// Gives all that `absorbed` has to `kept`. The last speaker takes the number that falls free.
    pub fn merge(&mut self, kept: usize, absorbed: usize, links: &mut Links) {
        let gone = self.speakers[absorbed].clone();
        let speaker = &mut self.speakers[kept];
        add_scaled(&mut speaker.voice, 1.0, &gone.voice);
        speaker.seconds += gone.seconds;
        speaker.raw =
            &speaker.raw + (gone.raw - &speaker.raw) * (gone.seconds / speaker.seconds.max(1e-6));
        speaker.established |= gone.established;
        self.speakers.swap_remove(absorbed);

        let last = self.len();
        for label in &mut self.labels {
            *label = if *label == absorbed { kept } else { *label };
            *label = if *label == last { absorbed } else { *label };
        }
        for matrix in [&mut links.products, &mut links.shared, &mut links.together] {
            for axis in [Axis(0), Axis(1)] {
                let sum = &matrix.index_axis(axis, kept) + &matrix.index_axis(axis, absorbed);
                matrix.index_axis_mut(axis, kept).assign(&sum);
                let moved = matrix.index_axis(axis, last).to_owned();
                matrix.index_axis_mut(axis, absorbed).assign(&moved);
            }
        }
    }

    /// What is known about each pair of speakers under the present labels.
    pub fn links(&self) -> Links {
        let Evidence { pieces, stretches, window_shares, .. } = self.evidence;
        let zeros = || Array2::zeros((self.len(), self.len()));
        let mut links = Links { products: zeros(), shared: zeros(), together: zeros() };
        for ((a, b), product) in links.products.indexed_iter_mut() {
            *product = dot(&self.speakers[a].voice, &self.speakers[b].voice);
        }
        // For each window, the seconds that each speaker talks alone in each slot.
        let mut heard = vec![BTreeMap::<usize, [f32; SLOTS]>::new(); window_shares.len()];
        for (piece, &speaker) in pieces.iter().zip(&self.labels) {
            let windows = stretches.0[piece.stretch]
                .rows
                .chunk_by(|a, b| a / SLOTS as u32 == b / SLOTS as u32);
            for row in windows.filter(|rows| rows.len() == 1).map(|rows| rows[0] as usize) {
                heard[row / SLOTS].entry(speaker).or_default()[row % SLOTS] += piece.seconds;
            }
        }
        for (speakers, share) in heard.iter().zip(window_shares) {
            for ((&a, one), (&b, other)) in
                speakers.iter().flat_map(|a| speakers.iter().map(move |b| (a, b)))
            {
                let (one_total, other_total) = (one.iter().sum::<f32>(), other.iter().sum::<f32>());
                let shared = share * one_total.min(other_total);
                links.shared[(a, b)] += shared;
                links.together[(a, b)] += shared * dot(one, other) / (one_total * other_total);
            }
        }
        links
    }
}

/// `[speakers, speakers]` sums, which add up when speakers merge.
pub struct Links {
    /// Inner products of the voices.
    products: Array2<f32>,
    /// Seconds for which both talk within one window.
    shared: Array2<f32>,
    /// The part of those in which the segmenter gave both the same slot.
    together: Array2<f32>,
}
