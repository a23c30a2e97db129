//! The host's side of each step: the network's input, and what to make of its output.

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use thiserror::Error;

use super::chunks::Chunks;
use super::speaker_cache::SpeakerCache;
use super::{Architecture, Preset, ROW_FRAMES};

/// The input of one call of the network.
pub struct Step<'a> {
    /// `[frames, 128]` mel features, context included.
    pub features: Array2<f32>,
    /// `[rows, width]` embeddings of the speaker cache, and then of the queue.
    pub memory: ArrayView2<'a, f32>,
    /// How many of those rows are the cache's.
    pub cached: usize,
}

/// The output of that call. Padding after the rows that were asked for is ignored.
pub struct StepOutput<'a> {
    /// `[frames, speakers]`, for the memory and then the chunk.
    pub activity: ArrayView2<'a, f32>,
    /// Whether `activity` holds logits, and not probabilities.
    pub logits: bool,
    /// `[rows, width]`, for the chunk.
    pub embeddings: ArrayView2<'a, f32>,
    /// The network's own embedding of silence, if it has learned one.
    pub silence: Option<ArrayView1<'a, f32>>,
}

/// An output that cannot be used. The loop stays as it was.
#[derive(Debug, Error, PartialEq)]
pub enum StepError {
    /// No step is due.
    #[error("no step is waiting for an output")]
    NoStep,
    /// An output's name, its shape, and the shape that it should have had.
    #[error("the network gave {0} of shape {1:?}, not {2:?}")]
    Shape(&'static str, (usize, usize), (usize, usize)),
    /// An output's name.
    #[error("the network gave NaN or infinity in its {0}")]
    NotFinite(&'static str),
}

/// Samples in, speaker probabilities out. Nothing in it grows with the stream.
pub struct ChunkLoop {
    model: Architecture,
    chunks: Chunks,
    memory: SpeakerCache,
}

impl ChunkLoop {
    /// `width` is the length of the network's embedding of a row.
    pub fn new(model: Architecture, preset: Preset, width: usize) -> Self {
        Self { model, chunks: Chunks::new(preset), memory: SpeakerCache::new(model, preset, width) }
    }

    /// Takes any number of samples, until `finish`.
    pub fn push(&mut self, samples: &[f32]) {
        self.chunks.push(samples);
    }

    /// Ends the audio, so that the last steps go ahead without their full look-ahead.
    pub fn finish(&mut self) {
        self.chunks.finish();
    }

    /// The step that is due. It stays the same until it is completed.
    pub fn step(&self) -> Option<Step<'_>> {
        let features = self.chunks.features(self.chunks.ready()?);
        Some(Step { features, memory: self.memory.rows(), cached: self.memory.cached() })
    }

    /// Completes the step, and returns the `[frames, speakers]` probabilities that it decides.
    pub fn complete(&mut self, output: StepOutput) -> Result<Array2<f32>, StepError> {
        let extent = self.chunks.ready().ok_or(StepError::NoStep)?;
        let Architecture { speakers, outputs_per_row, .. } = self.model;
        let (remembered, width) = self.memory.rows().dim();
        let [left, core, rows] =
            [extent.left, extent.core, extent.frames()].map(|frames| frames.div_ceil(ROW_FRAMES));

        let frames = (remembered + rows) * outputs_per_row;
        let mut activity = leading("activity", output.activity, (frames, speakers))?.to_owned();
        let embeddings = leading("embeddings", output.embeddings, (rows, width))?;
        if let Some(silence) = output.silence {
            leading("silence", silence.insert_axis(ndarray::Axis(0)), (1, width))?;
        }
        if output.logits {
            activity.mapv_inplace(|logit| 1.0 / (1.0 + (-logit).exp()));
        }

        let row_mean = |(row, speaker): (usize, usize)| {
            let first = if row < remembered { row } else { row + left } * outputs_per_row;
            let frames = (first..first + outputs_per_row).map(|frame| activity[[frame, speaker]]);
            frames.sum::<f32>() / outputs_per_row as f32
        };
        let probabilities = Array2::from_shape_fn((remembered + core, speakers), row_mean);
        let embeddings = embeddings.slice(s![left..left + core, ..]);
        self.memory.append(embeddings, probabilities, output.silence);
        self.chunks.advance(extent);

        let first = (remembered + left) * outputs_per_row;
        let decided = (extent.core * outputs_per_row).div_ceil(ROW_FRAMES);
        Ok(activity.slice(s![first..first + decided, ..]).to_owned())
    }
}

/// The first rows of an output, which must be there and be finite.
fn leading<'a>(
    name: &'static str,
    output: ArrayView2<'a, f32>,
    (rows, columns): (usize, usize),
) -> Result<ArrayView2<'a, f32>, StepError> {
    if output.nrows() < rows || output.ncols() != columns {
        return Err(StepError::Shape(name, output.dim(), (rows, columns)));
    }
    let output = output.slice_move(s![..rows, ..]);
    let is_finite = output.fold(true, |so_far, value| so_far & value.is_finite());
    if is_finite { Ok(output) } else { Err(StepError::NotFinite(name)) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const PRESET: Preset = Preset { core: 3, left: 1, right: 2, fifo: 4, update_period: 3 };

    fn chunk_loop(outputs_per_row: usize) -> ChunkLoop {
        let model = Architecture { speakers: 2, cache_rows: 8, silence_rows: 1, outputs_per_row };
        ChunkLoop::new(model, PRESET, 3)
    }

    fn complete(chunk_loop: &mut ChunkLoop, activity: &Array2<f32>) -> Result<usize, StepError> {
        let embeddings = Array2::ones((6, 3));
        let (activity, embeddings) = (activity.view(), embeddings.view());
        let output = StepOutput { activity, logits: true, embeddings, silence: None };
        chunk_loop.complete(output).map(|decided| decided.nrows())
    }

    proptest! {
        #[test]
        fn every_frame_is_decided_once_in_bounded_memory(
            pushes in prop::collection::vec(0..9000_usize, 0..12),
            outputs_per_row in prop::sample::select(vec![1, 8]),
        ) {
            let (mut chunk_loop, mut decided) = (chunk_loop(outputs_per_row), 0);
            for push in pushes.iter().map(Some).chain([None]) {
                match push {
                    Some(&samples) => chunk_loop.push(&vec![0.1; samples]),
                    None => chunk_loop.finish(),
                }
                while let Some(step) = chunk_loop.step() {
                    prop_assert!(step.cached <= 8 && step.memory.nrows() - step.cached <= 4);
                    decided += complete(&mut chunk_loop, &Array2::ones((144, 2))).unwrap();
                }
            }
            let frames = pushes.iter().sum::<usize>() / 160;
            prop_assert_eq!(decided, (frames * outputs_per_row).div_ceil(8));
        }
    }

    #[test]
    fn a_bad_output_is_refused_and_can_be_replaced() {
        let (mut chunk_loop, good) = (chunk_loop(1), Array2::ones((5, 2)));
        assert_eq!(complete(&mut chunk_loop, &good), Err(StepError::NoStep));
        chunk_loop.push(&[0.0; 7000]);
        let short = complete(&mut chunk_loop, &Array2::ones((4, 2)));
        assert_eq!(short, Err(StepError::Shape("activity", (4, 2), (5, 2))));
        let not_finite = complete(&mut chunk_loop, &(&good * f32::NAN));
        assert_eq!(not_finite, Err(StepError::NotFinite("activity")));
        assert_eq!(complete(&mut chunk_loop, &good), Ok(3));
    }
}
