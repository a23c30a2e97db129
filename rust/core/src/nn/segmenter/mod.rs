//! The segmenter after its sinc filters, with its products in `i16`.

mod convolutions;
mod dense;
mod lstm;
#[cfg(test)]
mod tests;

use ndarray::{Array3, ArrayView1, ArrayView2, ArrayView3, ArrayViewMut2, NewAxis, s};
use thiserror::Error;

use crate::math::simd::{Vectors, WithVectors, dispatch};
use convolutions::{ConvolutionWeights, Convolutions, NormWeights};
use dense::{Dense, Encoded, FRAMES_PER_PASS, leaky};
use lstm::Lstm;
pub use lstm::LstmWeights;

/// PyanNet's layers, in their order. There is one of each kind at least.
pub struct Weights<'a> {
    /// The instance normalisations: one before each convolution, and one after the last.
    pub norms: Vec<NormWeights<'a>>,
    /// Each is followed by max-pooling.
    pub convolutions: Vec<ConvolutionWeights<'a>>,
    /// They are bidirectional.
    pub lstms: Vec<LstmWeights<'a>>,
    /// `[inputs, outputs]` weights, and the bias. The last gives the classes.
    pub linears: Vec<(ArrayView2<'a, f32>, ArrayView1<'a, f32>)>,
}

/// Layers whose shapes do not follow on from each other.
#[derive(Debug, Error)]
#[error("the layers do not form a PyanNet of a size that we can run")]
pub struct UnsupportedSegmenter;

/// A segmenter ready to run. Calls from several threads run side by side, one thread each.
pub struct Segmenter {
    convolutions: Convolutions,
    lstms: Vec<Lstm>,
    linears: Vec<Dense>,
    classes: usize,
}

impl Segmenter {
    /// Prepares the weights for the running CPU.
    pub fn new(weights: &Weights) -> Result<Self, UnsupportedSegmenter> {
        Self::prepare(weights).filter(Self::widths_follow_on).ok_or(UnsupportedSegmenter)
    }

    fn prepare(weights: &Weights) -> Option<Self> {
        let linear = |&(weight, bias): &(ArrayView2<f32>, _)| {
            Dense::new(weight.t().slice(s![.., .., NewAxis]), bias)
        };
        Some(Self {
            convolutions: Convolutions::new(&weights.norms, &weights.convolutions)?,
            lstms: weights.lstms.iter().copied().map(Lstm::new).collect::<Option<_>>()?,
            linears: weights.linears.iter().map(linear).collect(),
            classes: weights.linears.last()?.0.ncols(),
        })
    }

    fn widths_follow_on(&self) -> bool {
        let ends = |layer: &Dense| (layer.inputs, layer.outputs());
        let mut widths: Vec<_> = self.convolutions.layers.iter().map(ends).collect();
        widths.extend(self.lstms.iter().map(|lstm| (lstm.inputs(), lstm.outputs())));
        widths.extend(self.linears.iter().map(ends));
        !self.lstms.is_empty()
            && widths.array_windows().all(|[earlier, later]| earlier.1 == later.0)
    }

    /// `[windows, frames, classes]` log-probabilities of `[windows, frames, filters]` pooled responses.
    pub fn run(&self, windows: ArrayView3<f32>) -> Array3<f32> {
        dispatch(Run { segmenter: self, windows: windows.view() })
    }

    /// Fills one window's `[frames, classes]` scores from its output of the last LSTM.
    #[inline(always)]
    fn classify<S: Vectors>(&self, simd: S, states: Encoded, mut scores: ArrayViewMut2<f32>) {
        let (mut values, mut words) = (Vec::new(), Vec::new());
        for (index, layer) in self.linears.iter().enumerate() {
            values.iter_mut().for_each(|value| *value = leaky(*value));
            let input = match index {
                0 => states,
                _ => Encoded::new(simd, &values, layer.inputs, &mut words),
            };
            let mut output = vec![0.0; scores.nrows() * layer.outputs()];
            for (pass, output) in output.chunks_mut(FRAMES_PER_PASS * layer.outputs()).enumerate() {
                layer.apply(simd, input.starting_at(pass * FRAMES_PER_PASS), output);
            }
            values = output;
        }
        let frames = values.chunks_exact(values.len() / scores.nrows());
        for (scores, logits) in scores.rows_mut().into_iter().zip(frames) {
            log_softmax(logits, scores.into_slice().expect("a row is contiguous"));
        }
    }
}

struct Run<'a> {
    segmenter: &'a Segmenter,
    windows: ArrayView3<'a, f32>,
}

impl WithVectors for Run<'_> {
    type Output = Array3<f32>;

    #[inline(always)]
    fn with<S: Vectors>(self, simd: S) -> Array3<f32> {
        let Self { segmenter, windows } = self;
        let (count, width) = (windows.dim().0, segmenter.lstms[0].inputs());
        // The LSTMs take `[frames, windows, channels]`.
        let mut features = Vec::new();
        for (window, responses) in windows.outer_iter().enumerate() {
            let own = segmenter.convolutions.run(simd, responses);
            features.resize(count * own.len(), 0.0);
            for (frame, own) in own.chunks_exact(width).enumerate() {
                features[(frame * count + window) * width..][..width].copy_from_slice(own);
            }
        }
        let frames = features.len() / width / count.max(1);
        let mut scores = Array3::zeros((count, frames, segmenter.classes));
        if scores.is_empty() {
            return scores;
        }

        let (mut words, mut spare) = (Vec::new(), Vec::new());
        let Encoded { mut stride, mut scale, .. } =
            Encoded::new(simd, &features, width, &mut words);
        for lstm in &segmenter.lstms {
            let input = Encoded { words: &words, stride, scale };
            Encoded { stride, scale, .. } = lstm.run(simd, input, count, &mut spare);
            std::mem::swap(&mut words, &mut spare);
        }
        for (window, scores) in scores.outer_iter_mut().enumerate() {
            let states =
                Encoded { words: &words[window * stride..], stride: count * stride, scale };
            segmenter.classify(simd, states, scores);
        }
        scores
    }
}

/// Of as many `logits` as there are `scores`.
fn log_softmax(logits: &[f32], scores: &mut [f32]) {
    let logits = &logits[..scores.len()];
    let most = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let total = most + logits.iter().map(|logit| (logit - most).exp()).sum::<f32>().ln();
    scores.iter_mut().zip(logits).for_each(|(score, logit)| *score = logit - total);
}
