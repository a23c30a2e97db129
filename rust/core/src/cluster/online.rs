//! Greedy matching of embeddings to speakers, in the order in which they come.

use std::collections::VecDeque;

use ndarray::Array2;
use thiserror::Error;

use super::reconstruction::Reconstruction;
use super::stretches::Stretches;
use crate::extraction::Extraction;
use crate::grid::EMBEDDING_DIM;
use crate::math::vector::{add_scaled, argmax, dot, normalise, unit};
use crate::timeline::Diarized;

const MAX_SPEAKERS: usize = 1024;
const HISTORY: usize = 50;
/// The history's share of an updated centroid; the rest is the newest embedding.
const BLEND: f32 = 0.9;

/// The thresholds of the matcher.
#[derive(Clone, Copy, Debug)]
pub struct MatcherOptions {
    /// The cosine distance below which an embedding belongs to a known speaker.
    pub speaker_threshold: f32,
    /// The cosine distance below which it also updates that speaker's centroid.
    pub embedding_threshold: f32,
    /// Seconds of speech that it takes to create a speaker.
    pub min_speech_duration: f64,
}

/// The matcher was about to create one speaker too many.
#[derive(Debug, Error)]
#[error("more than {MAX_SPEAKERS} speakers; raise speaker_threshold")]
pub struct TooManySpeakers;

struct Speaker {
    centroid: Vec<f32>,
    history: VecDeque<Vec<f32>>,
    /// The mean of the raw embeddings that shaped it, and their number.
    raw: (Vec<f32>, f32),
}

/// The speakers heard so far. None is ever merged or renumbered.
pub struct Matcher {
    options: MatcherOptions,
    speakers: Vec<Speaker>,
}

impl Matcher {
    /// A matcher that knows nobody.
    pub fn new(options: MatcherOptions) -> Self {
        Self { options, speakers: Vec::new() }
    }

    /// The known speaker closest to a raw embedding, with the cosine distance.
    pub fn nearest(&self, embedding: &[f32]) -> Option<(usize, f32)> {
        let direction = unit(embedding);
        let cosine = |speaker: &Speaker| dot(&speaker.centroid, &direction);
        argmax(self.speakers.iter().map(cosine))
            .map(|speaker| (speaker, 1.0 - cosine(&self.speakers[speaker])))
    }

    /// The speaker of a raw embedding of `seconds` of speech. There is none if it is far from every
    /// centroid, and shorter than `min_speech_duration`.
    pub fn identify(
        &mut self,
        embedding: &[f32],
        seconds: f64,
    ) -> Result<Option<usize>, TooManySpeakers> {
        let known = self
            .nearest(embedding)
            .filter(|(_, distance)| *distance < self.options.speaker_threshold);
        match known {
            Some((speaker, distance)) if distance < self.options.embedding_threshold => {
                self.speakers[speaker].hear(embedding)
            }
            Some(_) => {}
            None if seconds < self.options.min_speech_duration => return Ok(None),
            None if self.speakers.len() == MAX_SPEAKERS => return Err(TooManySpeakers),
            None => {
                let centroid = unit(embedding);
                self.speakers.push(Speaker {
                    history: [centroid.clone()].into(),
                    centroid,
                    raw: (embedding.to_vec(), 1.0),
                });
            }
        }
        Ok(Some(known.map_or(self.speakers.len() - 1, |(speaker, _)| speaker)))
    }

    /// `[speakers, 256]` raw centroids.
    pub fn embeddings(&self) -> Array2<f32> {
        Array2::from_shape_fn((self.speakers.len(), EMBEDDING_DIM), |(speaker, at)| {
            self.speakers[speaker].raw.0[at]
        })
    }
}

impl Speaker {
    fn hear(&mut self, embedding: &[f32]) {
        let (mean, count) = &mut self.raw;
        *count += 1.0;
        mean.iter_mut()
            .zip(embedding)
            .for_each(|(mean, value)| *mean += value / *count - *mean / *count);

        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(unit(embedding));
        let mut typical = vec![0.0; embedding.len()];
        self.history.iter().for_each(|heard| add_scaled(&mut typical, 1.0, heard));
        normalise(&mut typical);
        let newest = &self.history[self.history.len() - 1];
        self.centroid = typical
            .iter()
            .zip(newest)
            .map(|(typical, newest)| BLEND * typical + (1.0 - BLEND) * newest)
            .collect();
        normalise(&mut self.centroid);
    }
}

/// Feeds every local speaker to a matcher, in window order and then slot order.
pub fn online(
    extraction: &Extraction,
    options: MatcherOptions,
) -> Result<Diarized, TooManySpeakers> {
    let mut matcher = Matcher::new(options);
    let mut labels = vec![None; extraction.embeddings().nrows()];
    for local in extraction.local_speakers() {
        let seconds = local.active_frames as f64 * extraction.geometry().frame.step;
        labels[local.row] = matcher.identify(extraction.embedding(local.row), seconds)?;
    }
    let (mut turns, mut votes) = (Reconstruction::new(extraction), Vec::new());
    for stretch in &Stretches::of(extraction).0 {
        stretch.tally(&labels, &mut votes);
        turns.add_voted(stretch, &votes, stretch.voted_count(&votes));
    }
    Ok(turns.finish(matcher.embeddings().view()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MATCHER: MatcherOptions = MatcherOptions {
        speaker_threshold: 0.65,
        embedding_threshold: 0.45,
        min_speech_duration: 1.0,
    };

    fn at_degrees(angle: f32) -> [f32; 2] {
        [angle.to_radians().cos(), angle.to_radians().sin()]
    }

    #[test]
    fn a_stranger_needs_a_second_of_speech_and_a_far_match_teaches_nothing() {
        let mut matcher = Matcher::new(MATCHER);
        let mut identify = |angle, seconds| matcher.identify(&at_degrees(angle), seconds).unwrap();
        assert_eq!(identify(0.0, 0.9), None);
        assert_eq!(identify(0.0, 1.0), Some(0));
        assert_eq!(identify(65.0, 0.1), Some(0));
        assert_eq!(identify(75.0, 2.0), Some(1));
    }

    #[test]
    fn a_near_match_blends_the_history_with_itself() {
        let mut matcher = Matcher::new(MATCHER);
        for angle in [0.0, 40.0] {
            matcher.identify(&at_degrees(angle), 1.0).unwrap();
        }
        let (mean, newest) = (at_degrees(20.0), at_degrees(40.0));
        let expected = [0, 1].map(|axis| 0.9 * mean[axis] + 0.1 * newest[axis]);
        assert!(matcher.nearest(&expected).unwrap().1 < 1e-6);
    }

    #[test]
    fn the_speaker_after_the_limit_is_an_error() {
        let mut matcher = Matcher::new(MatcherOptions { speaker_threshold: 0.0, ..MATCHER });
        let mut found = |index: usize| matcher.identify(&at_degrees(index as f32 / 3.0), 1.0);
        assert!((0..MAX_SPEAKERS).all(|index| found(index).is_ok()));
        assert!(found(MAX_SPEAKERS).is_err());
    }
}
