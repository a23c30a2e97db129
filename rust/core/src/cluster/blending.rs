//! The light engine's turns: the windows' probabilities are blended, and go through hysteresis.
//!
//! What is blended is the probability of the likeliest local speaker, of the second and of the
//! third. So whether somebody talks does not depend on whether the windows agree who it is.

use ndarray::{
    Array, Array1, Array2, ArrayView1, ArrayView2, ArrayView3, Axis, Dimension, aview1, s,
};

use crate::extraction::Extraction;
use crate::grid::{Grid, SLOTS};
use crate::timeline::{Binarizer, Diarized, Turn, TurnOptions};

/// From `[windows, frames, 3]` probabilities, and the speaker of each of those local speakers.
///
/// Speakers who talk in `resegmented` rank first in a frame, and the others by their probability.
pub fn turns(
    extraction: &Extraction,
    probabilities: ArrayView3<f32>,
    labels: &[Option<usize>],
    resegmented: &Diarized,
    options: TurnOptions,
) -> Vec<Turn> {
    let (activity, geometry) = (extraction.activity(), extraction.geometry());
    let mut blend = Blend::new(activity.frames, resegmented.speakers());
    let (mut binarizer, mut turns) = (Binarizer::new(options, geometry.frame.step), Vec::new());
    let mut talking = [&resegmented.exclusive, &resegmented.turns].map(|turns| Talking::new(turns));
    for (window, &index) in activity.window_index.iter().enumerate() {
        blend.add(probabilities.slice(s![window, .., ..]), &labels[window * SLOTS..][..SLOTS]);
        let (first, next) = (geometry.first_frame(index), activity.window_index.get(window + 1));
        let done = next.map_or(activity.frames, |&next| geometry.first_frame(next) - first);
        let settled = blend.take(done, |frame| {
            let time = middle(geometry.frame, first + frame);
            talking.iter_mut().flat_map(|talking| talking.at(time)).collect()
        });
        turns.extend(binarizer.push(settled.view()));
    }
    turns.extend(binarizer.open_turns());
    let origin = geometry.frame.centre(0);
    let placed = |turn: Turn| Turn {
        start: turn.start + origin,
        end: (turn.end + origin).min(extraction.duration()),
        ..turn
    };
    let mut turns: Vec<Turn> =
        turns.into_iter().map(placed).filter(|turn| turn.start < turn.end).collect();
    Turn::sort(&mut turns);
    turns
}

/// A frame lasts from its centre to the next one's.
fn middle(grid: Grid, frame: usize) -> f64 {
    grid.centre(frame) + grid.step / 2.0
}

/// Weighted sums over the frames of the latest window. Each window is trusted most at its middle.
struct Blend {
    taper: Array1<f32>,
    weights: Array1<f32>,
    /// `[frames, 3]`.
    by_rank: Array2<f32>,
    /// `[frames, speakers]`.
    by_speaker: Array2<f32>,
}

impl Blend {
    fn new(frames: usize, speakers: usize) -> Self {
        Self {
            taper: Array1::from_shape_fn(frames, |frame| (frame + 1).min(frames - frame) as f32),
            weights: Array1::zeros(frames),
            by_rank: Array2::zeros((frames, SLOTS)),
            by_speaker: Array2::zeros((frames, speakers)),
        }
    }

    fn add(&mut self, probabilities: ArrayView2<f32>, labels: &[Option<usize>]) {
        self.weights += &self.taper;
        for (frame, (slots, &weight)) in
            probabilities.rows().into_iter().zip(&self.taper).enumerate()
        {
            let mut sorted: [f32; SLOTS] = std::array::from_fn(|slot| slots[slot]);
            sorted.sort_by(|a, b| b.total_cmp(a));
            self.by_rank.row_mut(frame).scaled_add(weight, &aview1(&sorted));
            for (probability, label) in slots.iter().zip(labels) {
                if let Some(speaker) = *label {
                    self.by_speaker[(frame, speaker)] += weight * probability;
                }
            }
        }
    }

    /// `[count, speakers]` probabilities of the first frames, which make way for the next window's.
    fn take(&mut self, count: usize, mut foremost: impl FnMut(usize) -> Vec<usize>) -> Array2<f32> {
        let count = count.min(self.weights.len());
        let mut probabilities = Array2::zeros((count, self.by_speaker.ncols()));
        for (frame, mut row) in probabilities.rows_mut().into_iter().enumerate() {
            let speakers = ranked(foremost(frame), self.by_speaker.row(frame));
            for (speaker, sum) in speakers.into_iter().zip(self.by_rank.row(frame)) {
                row[speaker] = sum / self.weights[frame];
            }
        }
        shift(&mut self.weights, count);
        shift(&mut self.by_rank, count);
        shift(&mut self.by_speaker, count);
        probabilities
    }
}

/// The `foremost` speakers, and then those others who have a sum, by its size. None comes twice.
fn ranked(foremost: Vec<usize>, sums: ArrayView1<f32>) -> Vec<usize> {
    let mut others: Vec<usize> = (0..sums.len()).filter(|&speaker| sums[speaker] > 0.0).collect();
    others.sort_by(|&a, &b| sums[b].total_cmp(&sums[a]));
    let mut speakers = Vec::new();
    for speaker in foremost.into_iter().chain(others) {
        if !speakers.contains(&speaker) {
            speakers.push(speaker);
        }
    }
    speakers
}

/// Drops the first `frames`, and adds as many of zeros at the end.
fn shift<D: Dimension>(sums: &mut Array<f32, D>, frames: usize) {
    let dropped = frames * sums.len() / sums.len_of(Axis(0));
    let values = sums.as_slice_mut().expect("the sums are contiguous");
    values[..dropped].fill(0.0);
    values.rotate_left(dropped);
}

/// The turns that are under way, at times that only go forward.
struct Talking<'a> {
    coming: &'a [Turn],
    begun: Vec<Turn>,
}

impl<'a> Talking<'a> {
    /// `turns` are sorted by their start.
    fn new(turns: &'a [Turn]) -> Self {
        Self { coming: turns, begun: Vec::new() }
    }

    fn at(&mut self, time: f64) -> impl Iterator<Item = usize> {
        let (begun, coming) =
            self.coming.split_at(self.coming.partition_point(|turn| turn.start <= time));
        self.coming = coming;
        self.begun.extend(begun);
        self.begun.retain(|turn| turn.end > time);
        self.begun.iter().map(|turn| turn.speaker)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn windows_that_disagree_on_the_speaker_still_give_one_of_them_the_speech() {
        let mut blend = Blend::new(2, 3);
        blend.add(array![[0.0, 0.0, 0.0], [1.0, 0.0, 0.0]].view(), &[Some(0), None, None]);
        assert_eq!(blend.take(1, |_| vec![]), array![[0.0, 0.0, 0.0]]);
        blend.add(array![[0.25, 0.5, 0.0], [0.25, 0.5, 0.0]].view(), &[Some(0), Some(1), None]);
        let found = blend.take(2, |frame| if frame == 0 { vec![] } else { vec![2, 2] });
        assert_eq!(found, array![[0.75, 0.125, 0.0], [0.0, 0.25, 0.5]]);
    }
}
