//! The segmenter after its sinc filters, with its products in `i16`.

mod dense;
mod lstm;

use ndarray::{Array3, ArrayView1, ArrayView2, ArrayView3, NewAxis, aview_mut1, s};
use thiserror::Error;

use crate::math::kernel::ROWS;
use crate::math::simd::{Vectors, WithVectors, dispatch, lanes};
use crate::math::vector::{add_scaled, larger};
use dense::{Dense, Encoded, padded};
use lstm::Lstm;
pub use lstm::LstmWeights;

const POOL: usize = 3;
const LEAK: f32 = 0.01;
const NORM_EPSILON: f32 = 1e-5;
/// Frames that are multiplied at one time, so that their products stay in the cache.
const FRAMES_PER_PASS: usize = 4 * POOL * ROWS;

/// PyanNet's layers, in their order.
pub struct Weights<'a> {
    /// The gain and bias of the instance normalisations: one before each convolution, and one after.
    pub norms: Vec<(ArrayView1<'a, f32>, ArrayView1<'a, f32>)>,
    /// `[outputs, inputs, taps]` weights, and the bias.
    pub convolutions: Vec<(ArrayView3<'a, f32>, ArrayView1<'a, f32>)>,
    /// One at least.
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
    norms: Vec<(Vec<f32>, Vec<f32>)>,
    convolutions: Vec<Dense>,
    lstms: Vec<Lstm>,
    linears: Vec<Dense>,
    classes: usize,
}

impl Segmenter {
    /// Prepares the weights for the running CPU.
    pub fn new(weights: &Weights) -> Result<Self, UnsupportedSegmenter> {
        Self::for_lanes(weights, lanes()).ok_or(UnsupportedSegmenter)
    }

    fn for_lanes(weights: &Weights, lanes: usize) -> Option<Self> {
        let convolve = |&(weight, bias)| Dense::new(weight, bias, lanes);
        let convolutions: Vec<Dense> = weights.convolutions.iter().map(convolve).collect();
        let lstms: Vec<Lstm> =
            weights.lstms.iter().map(|&lstm| Lstm::new(lstm, lanes)).collect::<Option<_>>()?;
        let linear = |&(weight, bias): &(ArrayView2<f32>, _)| {
            Dense::new(weight.t().slice(s![.., .., NewAxis]), bias, lanes)
        };
        let linears: Vec<Dense> = weights.linears.iter().map(linear).collect();

        let ends = |layer: &Dense| (layer.inputs, layer.outputs());
        let recurrent = lstms.iter().map(|lstm| (lstm.inputs(), lstm.outputs()));
        let widths: Vec<_> = convolutions
            .iter()
            .map(ends)
            .chain(recurrent)
            .chain(linears.iter().map(ends))
            .collect();
        let fits = widths.array_windows().all(|[earlier, later]| earlier.1 == later.0)
            && weights.norms.len() == convolutions.len() + 1
            && !lstms.is_empty();
        let norms = weights.norms.iter().zip(&widths);
        let norms =
            norms.map(|(&(gain, bias), &(width, _))| (padded(gain, width), padded(bias, width)));
        let classes = weights.linears.last()?.1.len();
        fits.then(|| Self { norms: norms.collect(), convolutions, lstms, linears, classes })
    }

    /// `[windows, frames, classes]` log-probabilities, from `[windows, frames, filters]` pooled responses.
    pub fn run(&self, windows: ArrayView3<f32>) -> Array3<f32> {
        dispatch(Run { segmenter: self, windows: windows.view() })
    }

    /// One window's `[frames, channels]` input to the first LSTM.
    #[inline(always)]
    fn convolve<S: Vectors>(&self, simd: S, responses: ArrayView2<f32>) -> Vec<f32> {
        let width = self.norms[0].0.len();
        let mut values = vec![0.0; responses.nrows() * width];
        for (frame, row) in values.chunks_exact_mut(width).zip(responses.rows()) {
            aview_mut1(&mut frame[..row.len()]).assign(&row);
        }
        let (mut words, mut products) = (Vec::new(), Vec::new());
        normalise(&mut values, &self.norms[0]);
        for (layer, norm) in self.convolutions.iter().zip(&self.norms[1..]) {
            let (input, width) =
                (Encoded::new(simd, &values, layer.inputs, &mut words), layer.outputs());
            let frames = (values.len() / layer.inputs + 1).saturating_sub(layer.taps) / POOL;
            let mut pooled = vec![0.0; frames * width];
            for (pass, pooled) in pooled.chunks_mut(FRAMES_PER_PASS / POOL * width).enumerate() {
                products.resize(POOL * pooled.len(), 0.0);
                layer.apply(simd, input.from(pass * FRAMES_PER_PASS), &mut products);
                for (frame, group) in
                    pooled.chunks_exact_mut(width).zip(products.chunks_exact(POOL * width))
                {
                    frame.copy_from_slice(&group[..width]);
                    for other in group[width..].chunks_exact(width) {
                        frame
                            .iter_mut()
                            .zip(other)
                            .for_each(|(most, &value)| *most = larger(*most, value));
                    }
                }
            }
            values = pooled;
            normalise(&mut values, norm);
        }
        values
    }

    /// `[frames, padded classes]` scores from one window's output of the last LSTM.
    #[inline(always)]
    fn classify<S: Vectors>(&self, simd: S, states: Encoded, frames: usize) -> Vec<f32> {
        let (mut values, mut words) = (Vec::new(), Vec::new());
        for (index, layer) in self.linears.iter().enumerate() {
            values.iter_mut().for_each(|value| *value = leaky(*value));
            let input = if index == 0 {
                states
            } else {
                Encoded::new(simd, &values, layer.inputs, &mut words)
            };
            let mut output = vec![0.0; frames * layer.outputs()];
            for (pass, output) in output.chunks_mut(FRAMES_PER_PASS * layer.outputs()).enumerate() {
                layer.apply(simd, input.from(pass * FRAMES_PER_PASS), output);
            }
            values = output;
        }
        values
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
        let mut features = Vec::new();
        for (window, responses) in windows.outer_iter().enumerate() {
            let own = segmenter.convolve(simd, responses);
            features.resize(count * own.len(), 0.0);
            for (frame, own) in
                features.chunks_exact_mut(count * width).zip(own.chunks_exact(width))
            {
                frame[window * width..][..width].copy_from_slice(own);
            }
        }
        let frames = features.len() / width / count.max(1);
        let mut scores = Array3::zeros((count, frames, segmenter.classes));
        if scores.is_empty() {
            return scores;
        }

        let mut words = Vec::new();
        let Encoded { mut stride, mut scale, .. } =
            Encoded::new(simd, &features, width, &mut words);
        let mut spare = features;
        for lstm in &segmenter.lstms {
            Encoded { stride, scale, .. } =
                lstm.run(simd, Encoded { words: &words, stride, scale }, count, &mut spare);
            std::mem::swap(&mut words, &mut spare);
        }
        for (window, mut scores) in scores.outer_iter_mut().enumerate() {
            let states =
                Encoded { words: &words[window * stride..], stride: count * stride, scale };
            let logits = segmenter.classify(simd, states, frames);
            for (scores, logits) in
                scores.rows_mut().into_iter().zip(logits.chunks_exact(logits.len() / frames))
            {
                log_softmax(logits, scores.into_slice().expect("a row is contiguous"));
            }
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

/// Instance normalisation of `[frames, channels]` values, and then the leaky rectifier.
#[inline(always)]
fn normalise(values: &mut [f32], (gain, bias): &(Vec<f32>, Vec<f32>)) {
    let width = gain.len();
    let share = width as f32 / values.len() as f32;
    let (mut mean, mut variance) = (vec![0.0; width], vec![0.0; width]);
    for frame in values.chunks_exact(width) {
        add_scaled(&mut mean, share, frame);
    }
    for frame in values.chunks_exact(width) {
        for ((variance, value), mean) in variance.iter_mut().zip(frame).zip(&mean) {
            *variance += (value - mean) * (value - mean);
        }
    }
    let scale = |(gain, sum): (&f32, &f32)| gain / (sum * share + NORM_EPSILON).sqrt();
    let scales: Vec<f32> = gain.iter().zip(&variance).map(scale).collect();
    for frame in values.chunks_exact_mut(width) {
        for (((value, mean), scale), bias) in frame.iter_mut().zip(&mean).zip(&scales).zip(bias) {
            *value = leaky((*value - mean) * scale + bias);
        }
    }
}

#[inline(always)]
fn leaky(value: f32) -> f32 {
    larger(value, LEAK * value)
}
