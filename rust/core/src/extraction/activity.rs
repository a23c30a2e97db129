//! Which local speakers talk in each frame of each window.

use ndarray::{Array2, ArrayView2};

use super::LocalSpeaker;
use crate::grid::{Geometry, SLOTS};
use crate::math::vector::{argmax, vectorised};

/// The slots that talk in one frame, one bit each.
pub type SlotSet = u8;

/// The segmenter's classes: nobody, each slot alone, each pair.
const POWERSET: [SlotSet; 7] = [0b000, 0b001, 0b010, 0b100, 0b011, 0b101, 0b110];
/// A slot is pooled over its clean frames alone if it has more than this many.
const MIN_CLEAN_FRAMES: usize = 2;

/// The most likely class of each frame, from `[frames, 7]` scores.
pub fn decode_powerset(scores: ArrayView2<f32>) -> Vec<SlotSet> {
    let class =
        |row: ndarray::ArrayView1<f32>| argmax(row.iter().take(POWERSET.len())).unwrap_or(0);
    scores.rows().into_iter().map(|row| POWERSET[class(row)]).collect()
}

/// `[frames, 3]` probabilities that each slot talks, from `[frames, 7]` log-probabilities.
pub fn slot_probabilities(log_probabilities: ArrayView2<f32>) -> Array2<f32> {
    let membership = |(class, slot): (usize, usize)| f32::from(POWERSET[class] >> slot & 1);
    log_probabilities.exp().dot(&Array2::from_shape_fn((POWERSET.len(), SLOTS), membership))
}

/// The slots of each frame whose value is at least `onset`, from `[frames, 3]` values.
pub fn active_sets(cells: &[f32], onset: f32) -> Vec<SlotSet> {
    let frames = cells.as_chunks::<SLOTS>().0;
    let mut sets = vec![0; frames.len()];
    vectorised(|| {
        for (set, [a, b, c]) in sets.iter_mut().zip(frames) {
            *set = u8::from(*a >= onset) | u8::from(*b >= onset) << 1 | u8::from(*c >= onset) << 2;
        }
    });
    sets
}

/// `[frames, 3]` zeros and ones.
pub fn window_cells(frames: &[SlotSet]) -> Array2<f32> {
    Array2::from_shape_fn((frames.len(), SLOTS), |(frame, slot)| {
        f32::from(frames[frame] >> slot & 1)
    })
}

#[inline(always)]
fn talkers(set: SlotSet) -> u8 {
    (set & 1) + (set >> 1 & 1) + (set >> 2 & 1)
}

#[inline(always)]
fn frames_where(frames: &[SlotSet], test: impl Fn(SlotSet) -> bool) -> usize {
    let count = |chunk: &[SlotSet]| chunk.iter().map(|&set| u8::from(test(set))).sum::<u8>();
    frames.chunks(u8::MAX as usize).map(|chunk| usize::from(count(chunk))).sum()
}

/// The slots that talk in the window at position `window`.
pub fn local_speakers_of(window: usize, frames: &[SlotSet]) -> impl Iterator<Item = LocalSpeaker> {
    let local = move |slot: usize| LocalSpeaker {
        row: window * SLOTS + slot,
        active_frames: frames_where(frames, |set| set & (1 << slot) != 0),
        clean_frames: frames_where(frames, |set| set == 1 << slot),
    };
    (0..SLOTS).map(local).filter(|local| local.active_frames > 0)
}

/// `[3, frames]` masks of one window: each slot's frames without overlap, if it has enough of them.
pub fn pooling_masks(frames: &[SlotSet]) -> Array2<f32> {
    let mut masks = Array2::zeros((SLOTS, frames.len()));
    for local in local_speakers_of(0, frames) {
        let own = 1 << local.row;
        let heeded = if local.clean_frames > MIN_CLEAN_FRAMES { SlotSet::MAX } else { own };
        for (weight, set) in masks.row_mut(local.row).iter_mut().zip(frames) {
            *weight = f32::from(set & heeded == own);
        }
    }
    masks
}

/// The activity of the windows that ran, which are a subset of the window grid.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// Frames in each window.
    pub frames: usize,
    /// Each window's place on the grid, ascending.
    pub window_index: Vec<usize>,
    /// `[windows, frames]`.
    pub sets: Vec<SlotSet>,
}

impl Activity {
    /// Each window's place on the grid, with its frames.
    pub fn windows(&self) -> impl ExactSizeIterator<Item = (usize, &[SlotSet])> {
        self.window_index.iter().copied().zip(self.sets.chunks_exact(self.frames.max(1)))
    }

    /// The frames of the window at `position`.
    pub fn window(&self, position: usize) -> &[SlotSet] {
        &self.sets[position * self.frames..][..self.frames]
    }

    /// The mean number of talkers over the windows that cover each output frame, rounded half to even.
    pub fn count(&self, geometry: Geometry, output_frames: usize) -> Vec<u8> {
        let mut sums = vec![0u32; output_frames];
        let mut covering = vec![0u32; output_frames];
        vectorised(|| {
            for (index, frames) in self.windows() {
                let first = geometry.first_frame(index).min(output_frames);
                for ((sum, covering), &set) in
                    sums[first..].iter_mut().zip(&mut covering[first..]).zip(frames)
                {
                    *sum += u32::from(talkers(set));
                    *covering += 1;
                }
            }
            let mean = |(&sum, &covering): (&u32, &u32)| sum as f32 / covering.max(1) as f32;
            sums.iter().zip(&covering).map(|cell| mean(cell).round_ties_even() as u8).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn overlap_is_masked_only_for_a_slot_with_enough_clean_frames() {
        let masks = pooling_masks(&[0b001, 0b001, 0b001, 0b011, 0b010, 0b010]);
        let expected =
            array![[1., 1., 1., 0., 0., 0.], [0., 0., 0., 1., 1., 1.], [0., 0., 0., 0., 0., 0.]];
        assert_eq!(masks, expected);
    }

    #[test]
    fn count_rounds_halves_to_even_and_ignores_skipped_windows() {
        let mut geometry = Geometry::with_step(16_000);
        geometry.frame.step = 1.0;
        let sets = vec![1, 1, 1, 3, 0, 1, 1, 1];
        let activity = Activity { frames: 4, window_index: vec![0, 2], sets };
        assert_eq!(activity.count(geometry, 7), [1, 1, 0, 2, 1, 1, 0]);
    }
}
