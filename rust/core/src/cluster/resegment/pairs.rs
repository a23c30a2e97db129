//! The model that decides whether two clusters are two people.
//!
//! An embedding is a speaker's voice plus noise, and the noise of distant windows is independent.
//! So with `aa` and `bb` the mean cosines between distant embeddings within two clusters, and `ab`
//! the mean cosine across them, `ab / sqrt(aa * bb)` is the cosine of the two voices without the
//! recording's noise. The clusters are two people if that similarity is under a threshold:
//!
//! ```text
//! BASE_THRESHOLD + TURN_WEIGHT * turn_taking + SEGMENTER_WEIGHT * told_apart
//!     + COUNT_WEIGHT * count_prior + SKIPPING_WEIGHT * skipped
//!     - max(CHANCE * sqrt(ln(1 + longer / shorter) / shorter), RARITY * ln(longer / shorter))
//! ```
//!
//! `turn_taking` grows from 0 to 1 as the clusters alternate, and `told_apart` as the segmenter
//! gives them different local speakers. One person who moves, or acts another voice, earns little
//! of either. The last term, in the clusters' seconds, is how far the oddest part of one voice can
//! lie from the rest: by chance if it is brief, and at any length if its share of the talk is small.
//! `skipped` is the share of solo speech that was not embedded; joining the rest blurs two voices.

use std::ops::Add;

use ndarray::{Array2, Axis};

use super::clusters::Clusters;
use super::embeddings::NEAR_CELLS;
use super::speech::Speech;
use crate::cluster::Bounds;
use crate::cluster::first_pass::window_weights;
use crate::extraction::ShortWindows;
use crate::math::vector::dot;

const BASE_THRESHOLD: f32 = 0.63;
const TURN_WEIGHT: f32 = 0.19;
const SEGMENTER_WEIGHT: f32 = 0.05;
const COUNT_WEIGHT: f32 = 0.07;
const SKIPPING_WEIGHT: f32 = 0.1;
const CHANCE: f32 = 0.14;
const RARITY: f32 = 0.03;
/// A cluster that is tighter than this multiple of the recording's spread repeats itself: one word,
/// laugh or jingle many times over. Its embeddings share more than a voice.
const MAX_TIGHTNESS: f32 = 1.2;
/// What a change within speech counts for, beside one at a pause or an overlap.
const CHANGE_WITHIN_SPEECH: f32 = 0.3;
/// People in conversation take turns at least once in this many seconds of their speech.
const TURN_SECONDS: f32 = 20.0;
/// The mean cosine within a speaker, where a recording is too short to measure it.
const TYPICAL_SPREAD: f32 = 0.45;
/// The pairs of embeddings that a prior for that cosine counts as.
const PRIOR_PAIRS: f32 = 50.0;

/// Sums over all that involves two clusters, or one. They add up when clusters merge.
#[derive(Clone, Copy, Default)]
struct Sums {
    /// Weighted cosines over all pairs of embeddings, and the pairs' weights.
    cosines: f32,
    weights: f32,
    /// The same over the pairs that share audio.
    near_cosines: f32,
    near_weights: f32,
    /// Changes between the clusters, and what they count for as turns.
    changes: f32,
    turns: f32,
    /// Seconds that both talk within one window, and those of them as different local speakers.
    together: f32,
    told_apart: f32,
}

impl Add for Sums {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            cosines: self.cosines + other.cosines,
            weights: self.weights + other.weights,
            near_cosines: self.near_cosines + other.near_cosines,
            near_weights: self.near_weights + other.near_weights,
            changes: self.changes + other.changes,
            turns: self.turns + other.turns,
            together: self.together + other.together,
            told_apart: self.told_apart + other.told_apart,
        }
    }
}

impl Sums {
    /// The mean cosine of the distant pairs, drawn toward `prior` where they are few.
    fn distant_cosine(self, prior: f32) -> f32 {
        let cosines = self.cosines - self.near_cosines + PRIOR_PAIRS * prior;
        (cosines / (self.weights - self.near_weights + PRIOR_PAIRS)).max(f32::EPSILON)
    }
}

/// The evidence about every pair of clusters.
pub struct Pairs {
    sums: Array2<Sums>,
    /// Seconds of embedded speech in each cluster.
    pub seconds: Vec<f32>,
    /// The mean cosine between distant embeddings of one cluster, over the whole recording.
    spread: f32,
    /// The share of the solo speech that has no embedding.
    skipped: f32,
}

impl Pairs {
    pub fn new(speech: &Speech, clusters: &Clusters) -> Self {
        let count = clusters.len();
        let solo: f32 = speech.segments.iter().map(|segment| segment.seconds).sum();
        let embedded = speech.embeddings.len() as f32 * ShortWindows::STEP as f32;
        let mut pairs = Self {
            sums: Array2::default((count, count)),
            seconds: vec![0.0; count],
            spread: 0.0,
            skipped: (1.0 - embedded / solo).max(0.0),
        };
        pairs.add_embeddings(speech, clusters);
        pairs.add_changes(speech, &clusters.labels);
        pairs.add_local_speakers(speech, &clusters.labels);
        let within = pairs.sums.diag().fold(Sums::default(), |all, &own| all + own);
        Self { spread: within.distant_cosine(TYPICAL_SPREAD), ..pairs }
    }

    /// How far two clusters are past the point of being two people, in cosine.
    ///
    /// They are two of `clusters`. If `bounds` need that many, they count as taking turns.
    pub fn margin(&self, (a, b): (usize, usize), clusters: usize, bounds: Bounds) -> f32 {
        let both = self.sums[(a, b)];
        if both.weights == 0.0 {
            return f32::NEG_INFINITY;
        }
        let (minor, major) = if self.seconds[a] < self.seconds[b] { (a, b) } else { (b, a) };
        let within = |cluster: usize| self.sums[(cluster, cluster)].distant_cosine(self.spread);
        let minor_within = within(minor).min(MAX_TIGHTNESS * self.spread);
        let similarity = both.cosines / both.weights / (minor_within * within(major)).sqrt();

        let (shorter, ratio) = (self.seconds[minor], self.seconds[major] / self.seconds[minor]);
        // One change proves little, and less still between long speeches.
        let unproven = 2.0 + shorter / TURN_SECONDS;
        let is_needed = clusters <= bounds.min;
        let turn_taking = if is_needed { 1.0 } else { both.turns / (both.changes + unproven) };
        let told_apart = both.told_apart / (both.together + unproven);
        let threshold = BASE_THRESHOLD
            + TURN_WEIGHT * turn_taking
            + SEGMENTER_WEIGHT * told_apart
            + COUNT_WEIGHT * count_prior(clusters)
            + SKIPPING_WEIGHT * self.skipped
            - (CHANCE * (ratio.ln_1p() / shorter).sqrt()).max(RARITY * ratio.ln());
        threshold - similarity
    }

    /// Adds `absorbed` to `kept`.
    pub fn merge(&mut self, kept: usize, absorbed: usize) {
        self.seconds[kept] += self.seconds[absorbed];
        for axis in [Axis(0), Axis(1)] {
            let sum = &self.sums.index_axis(axis, kept) + &self.sums.index_axis(axis, absorbed);
            self.sums.index_axis_mut(axis, kept).assign(&sum);
        }
    }

    /// A weight is the share of voice in an embedding, so the expected cosine of two embeddings
    /// scales with the product of their weights.
    fn add_embeddings(&mut self, speech: &Speech, clusters: &Clusters) {
        let embeddings = &speech.embeddings;
        let (cells, weights) = (&embeddings.windows.cells, &embeddings.weights);
        let labelled = speech.labelled(&clusters.labels);
        let mut squared_weights = vec![0.0; clusters.len()];
        for (place, &(at, a)) in labelled.iter().enumerate() {
            self.seconds[a] += ShortWindows::STEP as f32;
            squared_weights[a] += weights[at].powi(2);
            self.add_near_pair((a, a), weights[at].powi(2), 1.0);
            for &(later, b) in &labelled[place + 1..] {
                if (cells[later] - cells[at]) as usize > NEAR_CELLS {
                    break;
                }
                let cosine = embeddings.near_cosines[(at, later - at - 1)];
                self.add_near_pair((a, b), weights[at] * weights[later], cosine);
                self.add_near_pair((b, a), weights[at] * weights[later], cosine);
            }
        }
        for ((a, b), &cosines) in clusters.sums.dot(&clusters.sums.t()).indexed_iter() {
            self.sums[(a, b)].cosines = cosines;
            self.sums[(a, b)].weights = squared_weights[a] * squared_weights[b];
        }
    }

    fn add_near_pair(&mut self, clusters: (usize, usize), weight: f32, cosine: f32) {
        self.sums[clusters].near_cosines += weight * cosine;
        self.sums[clusters].near_weights += weight * weight;
    }

    fn add_changes(&mut self, speech: &Speech, labels: &[usize]) {
        for (&[one, other], later) in labels.array_windows().zip(&speech.segments[1..]) {
            for pair in [(one, other), (other, one)] {
                self.sums[pair].changes += 1.0;
                self.sums[pair].turns +=
                    if later.follows_break { 1.0 } else { CHANGE_WITHIN_SPEECH };
            }
        }
    }

    fn add_local_speakers(&mut self, speech: &Speech, labels: &[usize]) {
        let grid = speech.extraction.geometry().window;
        let weights = window_weights(speech.extraction);
        for (window, weight) in speech.local_seconds(labels).iter().zip(weights) {
            // Windows overlap, and a second of speech is to count once in all.
            let share = (weight * grid.step / grid.duration) as f32;
            for (&a, one) in window {
                for (&b, other) in window {
                    let totals = [one, other].map(|slots| slots.iter().sum::<f32>());
                    let seconds = share * totals[0].min(totals[1]);
                    let in_one_slot = dot(one, other) / (totals[0] * totals[1]);
                    self.sums[(a, b)].together += seconds;
                    self.sums[(a, b)].told_apart += seconds * (1.0 - in_one_slot);
                }
            }
        }
    }
}

/// From 0 to 1, how far the number of clusters speaks for keeping two of them apart.
///
/// Most recordings are conversations, so the last two are likely to be two people. Beyond that,
/// the more people there are, the more alike the closest two can be: 0 for three, 1 for twelve.
fn count_prior(clusters: usize) -> f32 {
    if clusters <= 2 { 1.0 } else { (clusters as f32 / 3.0).log(4.0).min(1.0) }
}

/// The chance that a decision is right, from its margin or its lead in cosine.
pub fn probability(margin: f32) -> f32 {
    /// The cosine over which the odds change by a factor of e.
    const SCALE: f32 = 0.06;
    1.0 / (1.0 + (-margin / SCALE).exp())
}
