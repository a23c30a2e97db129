//! The layers between the sinc filters and the LSTMs: normalise, convolve and pool, in turn.

use ndarray::{ArrayView1, ArrayView2, ArrayView3, aview_mut1};

use super::dense::{Dense, Encoded, FRAMES_PER_PASS, leaky, padded};
use crate::math::simd::Vectors;
use crate::math::vector::{add_scaled, larger};

pub const POOL: usize = 3;
pub const NORM_EPSILON: f32 = 1e-5;

/// An instance normalisation's gain and bias.
pub type NormWeights<'a> = (ArrayView1<'a, f32>, ArrayView1<'a, f32>);
/// `[outputs, inputs, taps]` weights, and the bias.
pub type ConvolutionWeights<'a> = (ArrayView3<'a, f32>, ArrayView1<'a, f32>);

pub struct Convolutions {
    norms: Vec<(Vec<f32>, Vec<f32>)>,
    pub layers: Vec<Dense>,
}

impl Convolutions {
    /// `None` unless there is a normalisation before each layer, and one after the last.
    pub fn new(norms: &[NormWeights], layers: &[ConvolutionWeights]) -> Option<Self> {
        let layers: Vec<Dense> =
            layers.iter().map(|&(weight, bias)| Dense::new(weight, bias)).collect();
        let widths = [layers.first()?.inputs].into_iter().chain(layers.iter().map(Dense::outputs));
        let pad = |(&(gain, bias), width)| (padded(gain, width), padded(bias, width));
        let padded_norms = norms.iter().zip(widths).map(pad).collect();
        (norms.len() == layers.len() + 1).then_some(Self { norms: padded_norms, layers })
    }

    /// `[frames, channels]` from one window's `[frames, filters]` pooled responses.
    #[inline(always)]
    pub fn run<S: Vectors>(&self, simd: S, responses: ArrayView2<f32>) -> Vec<f32> {
        let width = self.layers[0].inputs;
        let (mut values, mut words) = (vec![0.0; responses.nrows() * width], Vec::new());
        for (frame, row) in values.chunks_exact_mut(width).zip(responses.rows()) {
            aview_mut1(&mut frame[..row.len()]).assign(&row);
        }
        normalise(&mut values, &self.norms[0]);
        for (layer, norm) in self.layers.iter().zip(&self.norms[1..]) {
            let frames = (values.len() / layer.inputs + 1).saturating_sub(layer.taps) / POOL;
            let input = Encoded::new(simd, &values, layer.inputs, &mut words);
            values = pooled(simd, layer, input, frames);
            normalise(&mut values, norm);
        }
        values
    }
}

/// So many `frames` of a layer's output after max-pooling.
#[inline(always)]
fn pooled<S: Vectors>(simd: S, layer: &Dense, input: Encoded, frames: usize) -> Vec<f32> {
    let width = layer.outputs();
    let (mut pooled, mut products) = (vec![f32::NEG_INFINITY; frames * width], Vec::new());
    for (pass, pooled) in pooled.chunks_mut(FRAMES_PER_PASS * width).enumerate() {
        products.resize(POOL * pooled.len(), 0.0);
        layer.apply(simd, input.starting_at(pass * FRAMES_PER_PASS * POOL), &mut products);
        for (at, frame) in products.chunks_exact(width).enumerate() {
            for (most, &value) in pooled[at / POOL * width..].iter_mut().zip(frame) {
                *most = larger(*most, value);
            }
        }
    }
    pooled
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
