//! The segmenter against the textbook definition of each layer, on made-up weights.

use ndarray::{Array, Array1, Array2, Axis, Dimension, ShapeBuilder, concatenate};

use super::convolutions::{NORM_EPSILON, POOL};
use super::*;
use crate::math::simd::tests::at_every_width;

const UNITS: usize = 16;

fn made_up<D: Dimension>(shape: impl ShapeBuilder<Dim = D>, seed: usize) -> Array<f32, D> {
    let mut index = seed * 7919;
    Array::from_shape_simple_fn(shape, || {
        index += 1;
        (index * index % 1009) as f32 / 1009.0 - 0.5
    })
}

fn normalised(
    values: &Array2<f32>,
    (gain, bias): (ArrayView1<f32>, ArrayView1<f32>),
) -> Array2<f32> {
    let deviation = (values.var_axis(Axis(0), 0.0) + NORM_EPSILON).sqrt();
    ((values - values.mean_axis(Axis(0)).unwrap()) / deviation * gain + bias).mapv(leaky)
}

fn recurrent(values: &Array2<f32>, weights: LstmWeights, way: usize) -> Array2<f32> {
    let (mut hidden, mut cell) = (Array1::zeros(UNITS), Array1::<f32>::zeros(UNITS));
    let mut states = Array2::zeros((values.nrows(), UNITS));
    for step in 0..values.nrows() {
        let frame = if way == 0 { step } else { values.nrows() - 1 - step };
        let gates = weights.input.index_axis(Axis(0), way).dot(&values.row(frame))
            + weights.hidden.index_axis(Axis(0), way).dot(&hidden)
            + weights.bias.row(way).to_shape((2, 4 * UNITS)).unwrap().sum_axis(Axis(0));
        let gates = gates.to_shape((4, UNITS)).unwrap();
        let sigmoid = |gate: usize| gates.row(gate).mapv(|x| 1.0 / (1.0 + (-x).exp()));
        cell = sigmoid(2) * cell + sigmoid(0) * gates.row(3).mapv(f32::tanh);
        hidden = sigmoid(1) * cell.mapv(f32::tanh);
        states.row_mut(frame).assign(&hidden);
    }
    states
}

fn probabilities(weights: &Weights, window: ArrayView2<f32>) -> Array2<f32> {
    let mut values = normalised(&window.to_owned(), weights.norms[0]);
    for (&(weight, bias), &norm) in weights.convolutions.iter().zip(&weights.norms[1..]) {
        let taps = weight.dim().2;
        let convolved = |frame: usize, output: usize| {
            (&values.slice(s![frame..frame + taps, ..]).t() * &weight.index_axis(Axis(0), output))
                .sum()
        };
        let shape = ((values.nrows() + 1 - taps) / POOL, bias.len());
        let pooled = Array2::from_shape_fn(shape, |(frame, output)| {
            (0..POOL).map(|at| convolved(frame * POOL + at, output)).fold(f32::MIN, f32::max)
        });
        values = normalised(&(pooled + bias), norm);
    }
    for &lstm in &weights.lstms {
        values = concatenate![Axis(1), recurrent(&values, lstm, 0), recurrent(&values, lstm, 1)];
    }
    for (index, (weight, bias)) in weights.linears.iter().enumerate() {
        values = if index == 0 { values } else { values.mapv(leaky) }.dot(weight) + bias;
    }
    values.exp() / values.exp().sum_axis(Axis(1)).insert_axis(Axis(1))
}

#[test]
fn any_number_of_windows_gives_the_textbook_probabilities() {
    let norms = [20, 30].map(|size| (made_up(size, 1) + 1.0, made_up(size, 2)));
    let convolution = (made_up((30, 20, 5), 3), made_up(30, 4));
    let lstms = [30, 2 * UNITS].map(|inputs| {
        (
            made_up((2, 4 * UNITS, inputs), 5),
            made_up((2, 4 * UNITS, UNITS), 6),
            made_up((2, 8 * UNITS), 7),
        )
    });
    let linears =
        [(2 * UNITS, 24), (24, 7)].map(|shape| (made_up(shape, 8) * 4.0, made_up(shape.1, 9)));
    let mut weights = Weights {
        norms: norms.iter().map(|(gain, bias)| (gain.view(), bias.view())).collect(),
        convolutions: vec![(convolution.0.view(), convolution.1.view())],
        lstms: (lstms.iter())
            .map(|(a, b, c)| LstmWeights { input: a.view(), hidden: b.view(), bias: c.view() })
            .collect(),
        linears: linears.iter().map(|(weight, bias)| (weight.view(), bias.view())).collect(),
    };
    at_every_width(|| {
        let segmenter = Segmenter::new(&weights).unwrap();
        for count in [0, 1, 2, 3, 4, 5, 6, 7] {
            let windows = made_up((count, 101, 20), count);
            let found = segmenter.run(windows.view()).exp();
            assert_eq!(found.dim().0, count);
            for (found, window) in found.outer_iter().zip(windows.outer_iter()) {
                assert!(
                    (probabilities(&weights, window) - found)
                        .iter()
                        .all(|error| error.abs() < 2e-3)
                );
            }
        }
    });
    weights.lstms.clear();
    assert!(Segmenter::new(&weights).is_err());
}
