//! From per-speaker probabilities to turns, as the frames arrive.

use ndarray::ArrayView2;

use super::Turn;

/// When turns open and close.
#[derive(Clone, Copy, Debug)]
pub struct TurnOptions {
    /// A turn opens at this probability.
    pub onset: f32,
    /// It closes below this one.
    pub offset: f32,
    /// Shorter turns are dropped, in seconds.
    pub min_speech: f64,
    /// Shorter pauses are filled before that, in seconds.
    pub min_silence: f64,
}

/// A turn that a later frame could still extend.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    end: usize,
    probability_sum: f64,
}

/// Hysteresis over a stream of frames. Its memory does not grow with the stream.
pub struct Binarizer {
    options: TurnOptions,
    frame_seconds: f64,
    frames: usize,
    runs: Vec<Option<Run>>,
}

impl Binarizer {
    /// Frame `i` covers `frame_seconds` from `i * frame_seconds` on.
    pub fn new(options: TurnOptions, frame_seconds: f64) -> Self {
        Self { options, frame_seconds, frames: 0, runs: Vec::new() }
    }

    /// Takes `[frames, speakers]` more probabilities, and returns the turns that can no longer change.
    pub fn push(&mut self, probabilities: ArrayView2<f32>) -> Vec<Turn> {
        self.runs.resize(self.runs.len().max(probabilities.ncols()), None);
        let mut settled = Vec::new();
        for row in probabilities.rows() {
            let frame = self.frames;
            self.frames += 1;
            for (speaker, &probability) in row.iter().enumerate() {
                let is_open = self.runs[speaker].is_some_and(|run| run.end == frame);
                if probability >= if is_open { self.options.offset } else { self.options.onset } {
                    let run = self.runs[speaker].get_or_insert(Run {
                        first: frame,
                        end: frame,
                        probability_sum: 0.0,
                    });
                    run.end = frame + 1;
                    run.probability_sum += f64::from(probability);
                } else if self.runs[speaker]
                    .is_some_and(|run| self.lasts(run.end..self.frames, self.options.min_silence))
                {
                    settled.extend(self.turn(speaker));
                    self.runs[speaker] = None;
                }
            }
        }
        Turn::sort(&mut settled);
        settled
    }

    /// The turns that are long enough to stay, and may still grow. At the end, these are the last.
    pub fn open_turns(&self) -> Vec<Turn> {
        let mut turns: Vec<Turn> =
            (0..self.runs.len()).filter_map(|speaker| self.turn(speaker)).collect();
        Turn::sort(&mut turns);
        turns
    }

    fn lasts(&self, frames: std::ops::Range<usize>, seconds: f64) -> bool {
        frames.len() as f64 * self.frame_seconds + 1e-9 >= seconds
    }

    fn turn(&self, speaker: usize) -> Option<Turn> {
        let run = self.runs[speaker]
            .filter(|run| self.lasts(run.first..run.end, self.options.min_speech))?;
        let confidence =
            (run.probability_sum / (run.end - run.first) as f64).clamp(0.0, 1.0) as f32;
        Some(Turn {
            start: run.first as f64 * self.frame_seconds,
            end: run.end as f64 * self.frame_seconds,
            speaker,
            confidence,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Axis, aview1};

    #[test]
    fn pauses_are_filled_before_short_turns_are_dropped() {
        let options = TurnOptions { onset: 0.5, offset: 0.3, min_speech: 3.0, min_silence: 2.0 };
        let mut binarizer = Binarizer::new(options, 1.0);
        let frames = [0.4, 0.9, 0.0, 0.9, 0.4, 0.0, 0.0, 0.9, 0.0, 0.0, 0.9, 0.9, 0.9];
        let spans =
            |turns: Vec<Turn>| turns.iter().map(|turn| (turn.start, turn.end)).collect::<Vec<_>>();
        assert_eq!(spans(binarizer.push(aview1(&frames).insert_axis(Axis(1)))), [(1.0, 5.0)]);
        assert_eq!(spans(binarizer.open_turns()), [(10.0, 13.0)]);
    }
}
