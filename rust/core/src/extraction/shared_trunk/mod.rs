//! Pools every window, and the short windows, from one pass of the trunk over the recording.
//!
//! Time is counted in steps, which are trunk frames from the start of the audio. Only the frames
//! that some window still needs are held.

#[cfg(test)]
mod tests;
mod window;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use half::f16;
use ndarray::{ArrayView2, aview_mut1};

use super::{EmbeddedWindow, EmbeddingHead, ShortWindows, SlotSet, TRUNK_STEP_SAMPLES};
use crate::grid::{EMBEDDING_DIM, SLOTS, seconds};
use window::{WINDOW_STEPS, Window};

/// Steps on each side of a short window's centre, and of its fine embedding's.
const SHORT_REACH: i64 = 9;
const FINE_REACH: i64 = 3;
/// Fewer steps than this have no meaningful spread.
const MIN_POOLED_STEPS: usize = 3;
/// [`Coverage::Sampled`] leaves out the last `SKIPPED_STEPS` of every `SAMPLING_STEPS`. Shorter
/// pieces spoil the embeddings, and longer gaps hide short replies.
const SAMPLING_STEPS: i64 = 24;
const SKIPPED_STEPS: i64 = 7;
/// Steps that [`Coverage::Live`] pools of each local speaker.
const LIVE_STEPS: usize = 40;

/// The step nearest to a sample.
pub fn step_at(sample: i64) -> i64 {
    (sample + TRUNK_STEP_SAMPLES as i64 / 2).div_euclid(TRUNK_STEP_SAMPLES as i64)
}

/// Which speech of each local speaker is embedded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coverage {
    /// All the speech of each local speaker.
    Full,
    /// Seven tenths of it, unless that local speaker says little.
    Sampled,
    /// The latest speech of each local speaker, which is the part that a live stream has yet to label.
    Live,
}

/// The windows and trunk frames that are waiting for each other.
pub struct SharedTrunk {
    head: Arc<EmbeddingHead>,
    coverage: Coverage,
    windows: VecDeque<Window>,
    /// How many of `windows` have been embedded, and are kept only for the short windows.
    embedded: usize,
    frames: BTreeMap<i64, Vec<f32>>,
    /// For each step, the windows that hear speech there, less those that hear none.
    speech_votes: BTreeMap<i64, i32>,
    short_windows: Option<ShortWindows>,
    next_cell: i64,
}

impl SharedTrunk {
    /// One that holds nothing yet.
    pub fn new(head: Arc<EmbeddingHead>, coverage: Coverage) -> Self {
        let short_windows = (coverage != Coverage::Live).then(ShortWindows::default);
        Self {
            head,
            coverage,
            windows: VecDeque::new(),
            embedded: 0,
            frames: BTreeMap::new(),
            speech_votes: BTreeMap::new(),
            short_windows,
            next_cell: 0,
        }
    }

    /// Values in a trunk frame.
    pub fn channels(&self) -> usize {
        self.head.channels()
    }

    /// Adds the next window. It may begin before the audio does.
    pub fn add_window(&mut self, index: usize, first_sample: i64, frames: Vec<SlotSet>) {
        let mut window = Window::new(index, step_at(first_sample), frames);
        for (step, &set) in window.steps().zip(&window.talking) {
            *self.speech_votes.entry(step).or_default() += if set == 0 { -1 } else { 1 };
        }
        if self.coverage == Coverage::Live {
            window.keep_latest(LIVE_STEPS);
        }
        self.windows.push_back(window);
    }

    /// Those of `steps` to run the trunk on, once every window that starts before their end is in.
    ///
    /// They are the speech, and the edges of each pause, which the trunk needs to hear as one.
    pub fn wanted(&self, steps: Range<i64>) -> Vec<i64> {
        let (skipped, edge) = match self.coverage {
            Coverage::Full => (0, 2),
            Coverage::Sampled => (SKIPPED_STEPS, 1),
            Coverage::Live => return steps.collect(),
        };
        let (mut speech, mut wanted) = (BTreeSet::new(), BTreeSet::new());
        for window in &self.windows {
            for slot in 0..SLOTS {
                let kept = SAMPLING_STEPS - if window.says_little(slot) { 0 } else { skipped };
                speech.extend(window.pooled_steps(slot));
                wanted.extend(
                    window.pooled_steps(slot).filter(|step| step.rem_euclid(SAMPLING_STEPS) < kept),
                );
            }
        }
        let is_near = |step: i64| wanted.range(step - edge..=step + edge).next().is_some();
        steps
            .filter(|&step| wanted.contains(&step) || !speech.contains(&step) && is_near(step))
            .collect()
    }

    /// Whether each of `steps` is speech, as it is unless most of the windows so far deny it.
    pub fn speech(&self, steps: Range<i64>) -> Vec<bool> {
        steps.map(|step| self.speech_votes.get(&step).is_none_or(|&votes| votes >= 0)).collect()
    }

    /// Adds the `[steps, channels]` trunk frames of some steps.
    pub fn add_frames(&mut self, steps: impl IntoIterator<Item = i64>, frames: ArrayView2<f32>) {
        self.frames
            .extend(steps.into_iter().zip(frames.rows().into_iter().map(|frame| frame.to_vec())));
    }

    /// Returns the windows that end by `step`, given that no more frames will come before it.
    pub fn advance(&mut self, step: i64) -> Vec<EmbeddedWindow> {
        let ready = self.windows.partition_point(|window| window.steps().end <= step);
        let embedded = self.embed(self.embedded..ready.max(self.embedded));
        self.embedded += embedded.len();
        self.embed_short_windows_until(step);

        let horizon = step - 2 * (SHORT_REACH + 1);
        while self.embedded > 0 && self.windows[0].steps().end < horizon {
            self.windows.pop_front();
            self.embedded -= 1;
        }
        let oldest = step - WINDOW_STEPS - 1;
        self.frames = self.frames.split_off(&oldest);
        self.speech_votes = self.speech_votes.split_off(&oldest);
        embedded
    }

    /// The short windows embedded so far.
    pub fn take_short_windows(&mut self) -> Option<ShortWindows> {
        self.short_windows.take()
    }

    fn pool(&self, steps: impl Iterator<Item = i64>) -> Vec<(f32, &[f32])> {
        steps.filter_map(|step| Some((1.0, self.frames.get(&step)?.as_slice()))).collect()
    }

    fn embed(&self, windows: Range<usize>) -> Vec<EmbeddedWindow> {
        let (mut embedded, mut pools, mut owners) = (Vec::new(), Vec::new(), Vec::new());
        for window in self.windows.range(windows) {
            for slot in 0..SLOTS {
                let pool = self.pool(window.pooled_steps(slot));
                if !pool.is_empty() {
                    pools.push(pool);
                    owners.push((embedded.len(), slot));
                }
            }
            embedded.push(EmbeddedWindow {
                index: window.index,
                frames: window.frames.clone(),
                // A mask that vanishes on the trunk's coarser grid gives the bias, as in pyannote.
                embeddings: self.head.bias.to_vec().repeat(SLOTS),
            });
        }
        let embeddings = self.head.embed_each(pools.into_iter());
        for ((window, slot), embedding) in owners.into_iter().zip(embeddings.rows()) {
            let row = &mut embedded[window].embeddings[slot * EMBEDDING_DIM..][..EMBEDDING_DIM];
            aview_mut1(row).assign(&embedding);
        }
        embedded
    }

    /// Whether most windows that cover `step` hear exactly one speaker there.
    fn is_solo(&self, step: i64) -> bool {
        let covering = || self.windows.iter().filter(|window| window.steps().contains(&step));
        let solo = covering().filter_map(|window| window.solo_speaker(step)).count();
        solo > 0 && 2 * solo >= covering().count()
    }

    /// Whether most windows with an opinion give both steps to one speaker.
    fn same_voice(&self, a: i64, b: i64) -> bool {
        let opinions = self
            .windows
            .iter()
            .filter_map(|window| Some(window.solo_speaker(a)? == window.solo_speaker(b)?));
        opinions.map(|same| if same { 1 } else { -1 }).sum::<i32>() >= 0
    }

    fn embed_short_windows_until(&mut self, step: i64) {
        let Some(mut short_windows) = self.short_windows.take() else { return };
        let last_frame = self.frames.last_key_value().map_or(0, |(step, _)| step + 1);
        // A cell is two steps, and is ready once all the steps that it reaches are.
        let ready_cells = (step - SHORT_REACH).min(last_frame + 1) / 2;
        let cells = self.next_cell..ready_cells.max(self.next_cell);
        self.next_cell = cells.end;
        let first = 2 * cells.start - SHORT_REACH;
        let solo: Vec<bool> = (first..2 * cells.end + SHORT_REACH)
            .map(|step| self.frames.contains_key(&step) && self.is_solo(step))
            .collect();
        let is_solo = |step: &i64| solo[(step - first) as usize];

        let (mut pools, mut fine_pools) = (Vec::new(), Vec::new());
        for cell in cells {
            let Some(centre) = [2 * cell, 2 * cell + 1].into_iter().find(is_solo) else { continue };
            let around = 2 * cell + 1 - SHORT_REACH..2 * cell + 1 + SHORT_REACH;
            let steps: Vec<i64> =
                around.filter(is_solo).filter(|&step| self.same_voice(centre, step)).collect();
            let pool = self.pool(steps.iter().copied());
            if pool.len() >= MIN_POOLED_STEPS {
                short_windows.cells.push(cell as u32);
                short_windows.seconds.push(seconds(pool.len() * TRUNK_STEP_SAMPLES) as f32);
                pools.push(pool);
                fine_pools.push(self.pool(middle(&steps, centre)));
            }
        }
        let embed = |pools: Vec<_>| self.head.embed_each(pools.into_iter()).mapv(f16::from_f32);
        short_windows.embeddings.extend(embed(pools));
        short_windows.fine_embeddings.extend(embed(fine_pools));
        self.short_windows = Some(short_windows);
    }
}

/// The steps of a fine embedding: those near `centre`, and on its side of any pause.
fn middle(steps: &[i64], centre: i64) -> impl Iterator<Item = i64> {
    let mut runs = steps.chunk_by(|a, b| a + 1 == *b);
    let run = runs.find(|run| run.contains(&centre) && run.len() >= MIN_POOLED_STEPS);
    let near = centre + 1 - FINE_REACH..=centre + FINE_REACH;
    run.unwrap_or(steps).iter().copied().filter(move |step| near.contains(step))
}
