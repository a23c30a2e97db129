//! The embedder's ResNet trunk, with its products in `f32` or in `i16`.
//!
//! General runtimes convolve directly and reach the CPU's arithmetic peak, so the only way to be
//! faster in `f32` is to multiply less: Winograd's method needs a quarter as many.

mod direct;
mod finish;
mod image;
mod winograd;

use std::sync::Mutex;

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayView4};
use rayon::prelude::*;
use thiserror::Error;

use crate::math::number::Number;
use crate::math::simd::{Vectors, WithVectors, dispatch, lanes};
use direct::Direct;
use finish::Finish;
use image::Image;
use winograd::Winograd;

/// Output channels come in multiples of this: two of the widest vectors.
const CHANNEL_MULTIPLE: usize = 32;

/// A convolution with its batch norm folded in, padded to keep the size.
#[derive(Clone, Copy)]
pub struct Convolution<'a> {
    /// `[out, in, frequency, time]`, 3 by 3 or 1 by 1.
    pub weight: ArrayView4<'a, f32>,
    /// `[out]`.
    pub bias: ArrayView1<'a, f32>,
    /// On both axes.
    pub stride: usize,
}

/// A residual block: `relu(second(relu(first(x))) + shortcut(x))`.
pub struct Block<C> {
    /// May change the size and the channels.
    pub first: C,
    /// Keeps both.
    pub second: C,
    /// The identity if absent.
    pub shortcut: Option<C>,
}

/// Layers that are not those of a basic-block ResNet.
#[derive(Debug, Error)]
#[error("the layers do not form a ResNet of basic blocks with channels in multiples of 32")]
pub struct UnsupportedTrunk;

enum Layer<N> {
    /// The stem, whose input has a sign, and the shortcuts, which cost little.
    Float(Direct<f32>),
    Direct(Direct<N>),
    Winograd(Winograd<N>),
}

impl<N: Number> Layer<N> {
    fn new(convolution: Convolution, lanes: usize) -> Self {
        let (_, inputs, size, _) = convolution.weight.dim();
        if size == 1 || inputs == 1 {
            Self::Float(Direct::new(convolution, lanes))
        } else if convolution.stride == 1 {
            Self::Winograd(Winograd::new(convolution, lanes))
        } else {
            Self::Direct(Direct::new(convolution, lanes))
        }
    }

    fn run(&self, input: &Image, output: &mut Image, finish: Finish, scratch: &mut Vec<f32>) {
        dispatch(Run { layer: self, input, output, finish, scratch });
    }
}

struct Run<'a, N> {
    layer: &'a Layer<N>,
    input: &'a Image,
    output: &'a mut Image,
    finish: Finish,
    scratch: &'a mut Vec<f32>,
}

impl<N: Number> WithVectors for Run<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with<S: Vectors>(self, simd: S) {
        let Self { layer, input, output, finish, scratch } = self;
        match layer {
            Layer::Float(layer) => layer.run(simd, input, output, finish, scratch),
            Layer::Direct(layer) => layer.run(simd, input, output, finish, scratch),
            Layer::Winograd(layer) => layer.run(simd, input, output, finish, scratch),
        }
    }
}

#[derive(Default)]
struct Workspace {
    images: [Image; 3],
    scratch: Vec<f32>,
}

/// A trunk ready to run. Calls from several threads run side by side, one thread each.
pub struct Trunk<N> {
    stem: Layer<N>,
    blocks: Vec<Block<Layer<N>>>,
    /// Fresh pages would cost a tenth of the run time, so buffers are kept between calls.
    idle: Mutex<Vec<Workspace>>,
}

impl<N: Number> Trunk<N> {
    /// Prepares the weights for the running CPU.
    pub fn new<'a>(
        stem: Convolution<'a>,
        blocks: &[Block<Convolution<'a>>],
    ) -> Result<Self, UnsupportedTrunk> {
        blocks.iter().fold(stem.outputs(1), block_outputs).ok_or(UnsupportedTrunk)?;
        let lanes = lanes();
        let layer = |convolution| Layer::new(convolution, lanes);
        let blocks = blocks.par_iter().map(|block| Block {
            first: layer(block.first),
            second: layer(block.second),
            shortcut: block.shortcut.map(layer),
        });
        Ok(Self { stem: layer(stem), blocks: blocks.collect(), idle: Mutex::default() })
    }

    /// `[steps, channel * frequencies + frequency]` trunk frames of `[frames, bands]` features.
    pub fn run(&self, features: ArrayView2<f32>) -> Array2<f32> {
        let idle = || self.idle.lock().expect("no holder of the lock can panic");
        let mut workspace = idle().pop().unwrap_or_default();
        let Workspace { images: [current, inner, spare], scratch } = &mut workspace;
        // Only two images ever hold the first, largest layers.
        let (mut current, mut spare) = (current, spare);
        inner.load(features);
        self.stem.run(inner, current, Finish::Relu, scratch);
        for block in &self.blocks {
            block.first.run(current, inner, Finish::Relu, scratch);
            if let Some(shortcut) = &block.shortcut {
                shortcut.run(current, spare, Finish::Linear, scratch);
                std::mem::swap(&mut current, &mut spare);
            }
            block.second.run(inner, current, Finish::AddThenRelu, scratch);
        }
        let frames = current.frames();
        idle().push(workspace);
        frames
    }
}

impl Convolution<'_> {
    /// Its output channels, if it takes `inputs` channels and is of a kind that we can run.
    fn outputs(&self, inputs: usize) -> Option<usize> {
        let outputs = self.bias.len();
        let fits = [1, 3].iter().any(|&size| self.weight.dim() == (outputs, inputs, size, size));
        (fits && self.stride > 0 && outputs > 0 && outputs.is_multiple_of(CHANNEL_MULTIPLE))
            .then_some(outputs)
    }
}

fn block_outputs(inputs: Option<usize>, block: &Block<Convolution>) -> Option<usize> {
    let inputs = inputs?;
    let outputs = block.second.outputs(block.first.outputs(inputs)?)?;
    let bypass =
        block.shortcut.map_or((Some(inputs), 1), |layer| (layer.outputs(inputs), layer.stride));
    (block.second.stride == 1 && bypass == (Some(outputs), block.first.stride)).then_some(outputs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::simd::tests::at_every_width;
    use ndarray::{Array, Array1, Array3, Array4};

    fn wobble(index: usize) -> f32 {
        (index as f32 * 12.9898).sin()
    }

    /// The textbook definition, on `[channel, frequency, time]`.
    fn convolve(input: &Array3<f32>, layer: Convolution) -> Array3<f32> {
        let (_, bands, steps) = input.dim();
        let (stride, pad) = (layer.stride, layer.weight.dim().2 / 2);
        let shape = (layer.bias.len(), bands.div_ceil(stride), steps.div_ceil(stride));
        Array3::from_shape_fn(shape, |(out, band, step)| {
            let taps = layer.weight.index_axis(ndarray::Axis(0), out);
            let term = |((channel, i, j), weight): ((usize, usize, usize), &f32)| {
                let at = (
                    channel,
                    (band * stride + i).wrapping_sub(pad),
                    (step * stride + j).wrapping_sub(pad),
                );
                weight * input.get(at).unwrap_or(&0.0)
            };
            layer.bias[out] + taps.indexed_iter().map(term).sum::<f32>()
        })
    }

    #[test]
    fn equals_plain_convolution_at_sizes_that_fill_no_tile() {
        at_every_width(compare_with_plain_convolution);
    }

    fn compare_with_plain_convolution() {
        let shapes = [
            (32, 1, 3, 1),
            (32, 32, 3, 1),
            (32, 32, 3, 1),
            (64, 32, 3, 2),
            (64, 64, 3, 1),
            (64, 32, 1, 2),
        ];
        let owned: Vec<(Array4<f32>, Array1<f32>)> = (shapes.iter().enumerate())
            .map(|(seed, &(outputs, inputs, size, _))| {
                let values = (0..outputs * inputs * size * size).map(|i| wobble(i + seed) / 4.0);
                let weight =
                    Array::from_iter(values).into_shape_with_order((outputs, inputs, size, size));
                (weight.unwrap(), (0..outputs).map(wobble).collect())
            })
            .collect();
        let layer = |i: usize| Convolution {
            weight: owned[i].0.view(),
            bias: owned[i].1.view(),
            stride: shapes[i].3,
        };
        let blocks = [
            Block { first: layer(1), second: layer(2), shortcut: None },
            Block { first: layer(3), second: layer(4), shortcut: Some(layer(5)) },
        ];
        let trunk = Trunk::<f32>::new(layer(0), &blocks).unwrap();
        let rounded = Trunk::<i16>::new(layer(0), &blocks).unwrap();
        let relu = |image: Array3<f32>| image.mapv(|value| value.max(0.0));

        for steps in [23, 1, 6] {
            let features =
                Array2::from_shape_fn((steps, 11), |(step, band)| wobble(step * 11 + band));
            let mut image =
                relu(convolve(&features.t().insert_axis(ndarray::Axis(0)).to_owned(), layer(0)));
            for block in &blocks {
                let bypass = block.shortcut.map_or(image.clone(), |layer| convolve(&image, layer));
                image = relu(convolve(&relu(convolve(&image, block.first)), block.second) + bypass);
            }
            let expected = image.to_shape((64 * 6, steps.div_ceil(2))).unwrap().t().to_owned();
            let largest =
                |values: &Array2<f32>| values.fold(0.0f32, |most, value| most.max(value.abs()));
            assert!(largest(&(trunk.run(features.view()) - &expected)) < 1e-4 * largest(&expected));
            assert!(
                largest(&(rounded.run(features.view()) - &expected)) < 1e-2 * largest(&expected)
            );
        }
    }
}
