//! A bidirectional LSTM that steps through several windows at once.

use ndarray::{Array1, ArrayView2, ArrayView3, Axis, NewAxis, s};
use pulp::bytemuck::cast_slice_mut;

use super::dense::{Dense, Encoded, LIMIT};
use crate::math::number::Number;
use crate::math::simd::Vectors;

const GATES: usize = 4;
/// Frames of all the windows whose inputs are multiplied at one time.
const FRAMES_PER_PASS: usize = 12;

/// Weights as ONNX stores them: forward and then backward, with the gates in its order.
#[derive(Clone, Copy)]
pub struct LstmWeights<'a> {
    /// `[2, 4 * units, inputs]`.
    pub input: ArrayView3<'a, f32>,
    /// `[2, 4 * units, units]`.
    pub hidden: ArrayView3<'a, f32>,
    /// `[2, 8 * units]`: those of `input`, and those of `hidden`.
    pub bias: ArrayView2<'a, f32>,
}

struct Direction {
    input: Dense,
    hidden: Dense,
}

pub struct Lstm {
    directions: [Direction; 2],
    units: usize,
}

impl Lstm {
    /// `None` if the shapes do not agree, or would need padding.
    pub fn new(LstmWeights { input, hidden, bias }: LstmWeights) -> Option<Self> {
        let (units, gates) = (hidden.dim().2, GATES * hidden.dim().2);
        let fits = hidden.dim() == (2, gates, units)
            && input.dim() == (2, gates, input.dim().2)
            && bias.dim() == (2, 2 * gates);
        let direction = |way| {
            let (input, hidden) = (input.index_axis(Axis(0), way), hidden.index_axis(Axis(0), way));
            let bias: Array1<f32> = &bias.slice(s![way, ..gates]) + &bias.slice(s![way, gates..]);
            let dense = |weight: ArrayView2<f32>| {
                Dense::new(weight.slice(s![.., .., NewAxis]), bias.view())
            };
            Direction { input: dense(input), hidden: dense(hidden) }
        };
        let lstm = fits.then(|| Self { directions: [0, 1].map(direction), units })?;
        (lstm.directions[0].hidden.inputs == units).then_some(lstm)
    }

    pub fn inputs(&self) -> usize {
        self.directions[0].input.inputs
    }

    pub fn outputs(&self) -> usize {
        2 * self.units
    }

    /// `[frames, windows, outputs]` from `[frames, windows, inputs]`.
    #[inline(always)]
    pub fn run<'a, S: Vectors>(
        &self,
        simd: S,
        input: Encoded,
        windows: usize,
        buffer: &'a mut Vec<f32>,
    ) -> Encoded<'a> {
        let (units, stride) = (self.units, self.outputs() / 2);
        let (frames, frame_gates) =
            (input.words.len() / input.stride / windows, windows * GATES * units);
        buffer.resize(frames * windows * stride, 0.0);
        let mut gates = vec![0.0; FRAMES_PER_PASS * frame_gates];
        for (way, direction) in self.directions.iter().enumerate() {
            let (mut cells, mut previous) = (vec![0.0; windows * units], None);
            let place = |frame: usize| frame * windows * stride + way * stride / 2;
            for done in (0..frames).step_by(FRAMES_PER_PASS) {
                let count = FRAMES_PER_PASS.min(frames - done);
                let first = if way == 0 { done } else { frames - done - count };
                let gates = &mut gates[..count * frame_gates];
                direction.input.apply(simd, input.starting_at(first * windows), gates);
                for step in 0..count {
                    let at = if way == 0 { step } else { count - 1 - step };
                    let gates = &mut gates[at * frame_gates..][..frame_gates];
                    if let Some(frame) = previous.replace(first + at) {
                        let hidden =
                            Encoded { words: &buffer[place(frame)..], stride, scale: LIMIT };
                        direction.hidden.add(simd, hidden, gates);
                    }
                    let states = buffer[place(first + at)..].chunks_mut(stride);
                    let own = gates.chunks_exact(GATES * units).zip(cells.chunks_exact_mut(units));
                    for ((gates, cells), state) in own.zip(states) {
                        update(simd, gates, cells, &mut state[..units / 2]);
                    }
                }
            }
        }
        Encoded { words: buffer, stride, scale: LIMIT }
    }
}

/// One window's step, from its input, output, forget and candidate gates.
#[inline(always)]
fn update<S: Vectors>(simd: S, gates: &[f32], cells: &mut [f32], state: &mut [f32]) {
    let (gates, cells) = (S::as_simd_f32s(gates).0, S::as_mut_simd_f32s(cells).0);
    let (count, state): (_, &mut [S::Narrow]) = (cells.len(), cast_slice_mut(state));
    for (at, cell) in cells.iter_mut().enumerate() {
        let added = simd.mul_f32s(sigmoid(simd, gates[at]), tanh(simd, gates[3 * count + at]));
        *cell = simd.mul_add_e_f32s(sigmoid(simd, gates[2 * count + at]), *cell, added);
    }
    for (at, (&cell, state)) in cells.iter().zip(state).enumerate() {
        let hidden = simd.mul_f32s(sigmoid(simd, gates[count + at]), tanh(simd, cell));
        *state = i16::encode(simd, hidden, LIMIT);
    }
}

#[inline(always)]
fn sigmoid<S: Vectors>(simd: S, x: S::f32s) -> S::f32s {
    let half = simd.splat_f32s(0.5);
    simd.mul_add_e_f32s(tanh(simd, simd.mul_f32s(x, half)), half, half)
}

/// Lambert's continued fraction to seven terms, up to where that reaches 1. It is within 1e-4.
#[inline(always)]
fn tanh<S: Vectors>(simd: S, x: S::f32s) -> S::f32s {
    const END: f32 = 4.971;
    let x = simd.min_f32s(simd.max_f32s(x, simd.splat_f32s(-END)), simd.splat_f32s(END));
    let square = simd.mul_f32s(x, x);
    let odd = simd.mul_f32s(x, cubic(simd, square, [1.0, 378.0, 17_325.0, 135_135.0]));
    simd.div_f32s(odd, cubic(simd, square, [28.0, 3150.0, 62_370.0, 135_135.0]))
}

/// The highest power's factor comes first.
#[inline(always)]
fn cubic<S: Vectors>(simd: S, x: S::f32s, factors: [f32; 4]) -> S::f32s {
    let mut sum = simd.splat_f32s(factors[0]);
    for factor in &factors[1..] {
        sum = simd.mul_add_e_f32s(sum, x, simd.splat_f32s(*factor));
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tanh_is_close_and_never_leaves_its_range() {
        for x in (-20_000..=20_000).map(|step| step as f32 / 1000.0) {
            let found = tanh(pulp::Scalar::new(), x);
            assert!((found - x.tanh()).abs() < 1e-4 && found.abs() <= 1.0, "{x}");
        }
    }
}
