//! A matrix product in `i16`, for convolutions and linear layers alike.

use ndarray::{ArrayView1, ArrayView3};
use pulp::bytemuck::{cast_slice, cast_slice_mut};

use crate::math::kernel::{Pair, Panels, ROWS, accumulate};
use crate::math::number::{Number, scale_for};
use crate::math::simd::{Vectors, lanes};
use crate::math::vector::larger;

/// The largest integer input.
pub const LIMIT: f32 = 8192.0;
/// Frames that are multiplied at one time, so that their products stay in the cache.
pub const FRAMES_PER_PASS: usize = 4 * ROWS;
/// Inputs are padded with zeros to whole vectors, and outputs to whole panels, on every CPU.
const INPUT_MULTIPLE: usize = 16;
const OUTPUT_MULTIPLE: usize = 32;

/// Frames of `i16` channels, in units of `1 / scale`.
#[derive(Clone, Copy)]
pub struct Encoded<'a> {
    pub words: &'a [f32],
    /// Words from one frame to the next.
    pub stride: usize,
    pub scale: f32,
}

impl<'a> Encoded<'a> {
    /// `[frames, channels]` values, with the scale that their largest allows.
    #[inline(always)]
    pub fn new<S: Vectors>(
        simd: S,
        values: &'a [f32],
        channels: usize,
        buffer: &'a mut Vec<f32>,
    ) -> Self {
        let mut peaks = simd.splat_f32s(0.0);
        for &vector in S::as_simd_f32s(values).0 {
            peaks = simd.max_f32s(peaks, simd.abs_f32s(vector));
        }
        let scale = scale_for(simd.reduce_max_f32s(peaks), LIMIT);
        Self { words: i16::encode_all(simd, values, scale, buffer), stride: channels / 2, scale }
    }

    /// From a frame on.
    #[inline(always)]
    pub fn starting_at(self, frame: usize) -> Self {
        Self { words: &self.words[frame * self.stride..], ..self }
    }
}

/// Each output frame is a linear function of `taps` input frames.
pub struct Dense {
    panels: Panels<i16>,
    bias: Vec<f32>,
    /// With their padding.
    pub inputs: usize,
    pub taps: usize,
}

impl Dense {
    /// From `[outputs, inputs, taps]` weights.
    pub fn new(weight: ArrayView3<f32>, bias: ArrayView1<f32>) -> Self {
        let (outputs, inputs, taps) = weight.dim();
        let (outputs, inputs) =
            (outputs.next_multiple_of(OUTPUT_MULTIPLE), inputs.next_multiple_of(INPUT_MULTIPLE));
        let cell =
            |row, output| [*weight.get((output, row % inputs, row / inputs)).unwrap_or(&0.0)];
        let panels = Panels::new((taps * inputs, outputs), lanes(), LIMIT, cell);
        Self { panels, bias: padded(bias, outputs), inputs, taps }
    }

    /// With their padding.
    #[inline(always)]
    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    /// Fills `[frames, outputs]` values.
    #[inline(always)]
    pub fn apply<S: Vectors>(&self, simd: S, input: Encoded, output: &mut [f32]) {
        for frame in output.chunks_exact_mut(self.outputs()) {
            frame.copy_from_slice(&self.bias);
        }
        self.add(simd, input, output);
    }

    /// Adds the products, without the bias, to `[frames, outputs]` values.
    #[inline(always)]
    pub fn add<S: Vectors>(&self, simd: S, input: Encoded, output: &mut [f32]) {
        let output: &mut [Pair<S>] = cast_slice_mut(output);
        let pairs = cast_slice::<_, Pair<S>>(&self.bias).len();
        for (index, panel) in self.panels.of::<S>(0).enumerate() {
            let units = self.panels.units(simd, 0, index, input.scale);
            for (group, output) in output.chunks_mut(ROWS * pairs).enumerate() {
                let (input, count) = (input.starting_at(group * ROWS), output.len() / pairs);
                let output = &mut output[index..];
                match count {
                    1 => add_rows::<S, 1>(simd, input, panel, units, output, pairs),
                    2 => add_rows::<S, 2>(simd, input, panel, units, output, pairs),
                    3 => add_rows::<S, 3>(simd, input, panel, units, output, pairs),
                    4 => add_rows::<S, 4>(simd, input, panel, units, output, pairs),
                    5 => add_rows::<S, 5>(simd, input, panel, units, output, pairs),
                    _ => add_rows::<S, ROWS>(simd, input, panel, units, output, pairs),
                }
            }
        }
    }
}

/// Adds the products of `COUNT` frames with one panel to every `stride`th pair of `output`.
#[inline(always)]
fn add_rows<S: Vectors, const COUNT: usize>(
    simd: S,
    input: Encoded,
    panel: &[Pair<S>],
    units: Pair<S>,
    output: &mut [Pair<S>],
    stride: usize,
) {
    let mut rows = [input.words; COUNT];
    for (frame, row) in rows.iter_mut().enumerate() {
        *row = input.starting_at(frame).words;
    }
    let mut sums = [[simd.splat_f32s(0.0); 2]; COUNT];
    accumulate::<i16, S, COUNT>(simd, &mut sums, rows, panel);
    for (frame, sums) in sums.into_iter().enumerate() {
        let output = &mut output[frame * stride];
        for half in 0..2 {
            output[half] = simd.add_f32s(output[half], i16::decode(simd, sums[half], units[half]));
        }
    }
}

/// The leaky rectifier that follows a layer.
#[inline(always)]
pub fn leaky(value: f32) -> f32 {
    larger(value, 0.01 * value)
}

/// `values`, and then zeros up to `length`.
pub fn padded(values: ArrayView1<f32>, length: usize) -> Vec<f32> {
    (0..length).map(|at| *values.get(at).unwrap_or(&0.0)).collect()
}
