//! community-1 on a live stream: the online matcher, and votes that close after a fixed wait.

use std::sync::Arc;

use ndarray::Array2;

use super::stretches::Stretches;
use super::{Matcher, MatcherOptions, TooManySpeakers};
use crate::extraction::{Activity, EmbeddedWindow, local_speakers_of};
use crate::grid::{EMBEDDING_DIM, Geometry, SLOTS};
use crate::plda::Plda;
use crate::timeline::Turn;

/// Seconds at the end of the latest window that later windows still get a vote on.
const WAIT_SECONDS: f64 = 3.3;

/// The state of one stream. Its size does not grow with the stream, only with the speakers.
pub struct Live {
    matcher: Matcher,
    mean: Vec<f32>,
    geometry: Geometry,
    /// The windows that cover a frame which is not yet decided, and the labels of their slots.
    recent: Activity,
    labels: Vec<Option<usize>>,
    decided_frames: usize,
    /// The number given to each of the matcher's speakers, in the order of their first turns.
    numbers: Vec<usize>,
    open: Vec<Turn>,
}

impl Live {
    /// `geometry` may start before the audio does, so that the first windows end early.
    pub fn new(geometry: Geometry, options: MatcherOptions, plda: &Arc<Plda>) -> Self {
        Self {
            matcher: Matcher::new(options),
            mean: plda.mean1.iter().map(|&value| value as f32).collect(),
            geometry,
            recent: Activity::default(),
            labels: Vec::new(),
            decided_frames: 0,
            numbers: Vec::new(),
            open: Vec::new(),
        }
    }

    /// Takes the next validated window, and returns the turns that it settles.
    pub fn push(&mut self, window: EmbeddedWindow) -> Result<Vec<Turn>, TooManySpeakers> {
        let step = self.geometry.frame.step;
        let first = self.geometry.first_frame(window.index);
        let mut labels = [None; SLOTS];
        for local in local_speakers_of(0, &window.frames) {
            let raw = &window.embeddings[local.row * EMBEDDING_DIM..][..EMBEDDING_DIM];
            let centred: Vec<f32> =
                raw.iter().zip(&self.mean).map(|(value, mean)| value - mean).collect();
            let speaker = self.matcher.identify(&centred, local.clean_frames as f64 * step)?;
            // Somebody is talking, and the nearest voice is a better guess than silence.
            labels[local.row] = speaker.or(self.matcher.nearest(&centred).map(|nearest| nearest.0));
        }
        // Before anybody has talked for long enough, whoever talks will be the first speaker.
        self.labels.extend(labels.map(|label| label.or(Some(0))));
        self.recent.frames = window.frames.len();
        self.recent.window_index.push(window.index);
        self.recent.sets.extend(window.frames);
        Ok(self.decide((first + self.recent.frames).saturating_sub((WAIT_SECONDS / step) as usize)))
    }

    /// Decides all the rest, and returns every turn that was not yet settled.
    pub fn finish(&mut self) -> Vec<Turn> {
        self.decide(u32::MAX as usize)
    }

    /// Turns that reach up to the last decided frame.
    pub fn open_turns(&self) -> Vec<Turn> {
        self.open.clone()
    }

    /// A raw centroid for each speaker number; zeros for one who has not talked for long enough.
    pub fn embeddings(&self) -> Array2<f32> {
        let centred = self.matcher.embeddings();
        let cell = |(number, at): (usize, usize)| {
            centred.get((self.numbers[number], at)).map_or(0.0, |value| value + self.mean[at])
        };
        Array2::from_shape_fn((self.numbers.len(), EMBEDDING_DIM), cell)
    }

    fn decide(&mut self, until: usize) -> Vec<Turn> {
        let (grid, mut votes) = (self.geometry.frame, Vec::new());
        for stretch in Stretches::new(&self.recent, self.geometry).0 {
            let start = grid.centre(stretch.frames.start.max(self.decided_frames)).max(0.0);
            let end = grid.centre(stretch.frames.end.min(until));
            if start >= end {
                continue;
            }
            stretch.tally(&self.labels, &mut votes);
            for &(speaker, votes) in votes.iter().take(stretch.voted_count(&votes)) {
                let span = Turn {
                    start,
                    end,
                    speaker: self.number(speaker),
                    confidence: stretch.share(votes),
                };
                match self
                    .open
                    .iter_mut()
                    .find(|turn| turn.speaker == span.speaker && turn.end == start)
                {
                    Some(turn) => turn.absorb(span),
                    None => self.open.push(span),
                }
            }
        }
        self.decided_frames = until;

        let is_past =
            |index: &&usize| self.geometry.first_frame(**index) + self.recent.frames <= until;
        let past = self.recent.window_index.iter().take_while(is_past).count();
        self.recent.window_index.drain(..past);
        self.recent.sets.drain(..past * self.recent.frames);
        self.labels.drain(..past * SLOTS);
        self.open.extract_if(.., |turn| turn.end < grid.centre(until)).collect()
    }

    fn number(&mut self, speaker: usize) -> usize {
        self.numbers.iter().position(|&known| known == speaker).unwrap_or_else(|| {
            self.numbers.push(speaker);
            self.numbers.len() - 1
        })
    }
}
