//! The arithmetic before, after and in place of the networks, and what the CPU offers for it.

use diarize_core::grid::Geometry;
use diarize_core::nn::{sinc, trunk};
use diarize_core::{extraction, features};
use ndarray::s;
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray4,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::convert::{model_error, require_shape};

#[pyclass(module = "diarize_rs._core")]
pub struct Downmix(features::Downmix);

#[pymethods]
impl Downmix {
    #[new]
    fn new(sample_rate: usize) -> Self {
        Self(features::Downmix::new(sample_rate))
    }

    fn mix<'py>(
        &mut self,
        py: Python<'py>,
        block: PyReadonlyArray2<f32>,
    ) -> Bound<'py, PyArray1<f32>> {
        let block = block.as_array();
        py.detach(|| self.0.mix(block)).into_pyarray(py)
    }
}

#[pyfunction]
pub fn fbank<'py>(
    py: Python<'py>,
    samples: PyReadonlyArray1<f32>,
    mean_frames: Option<usize>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let samples = samples.as_slice()?;
    let frames = py.detach(|| match (features::fbank(samples), mean_frames) {
        (frames, Some(span)) => features::subtract_sliding_mean(frames.view(), span, |_| true),
        (frames, None) => frames,
    });
    Ok(frames.into_pyarray(py))
}

/// Features less the mean of the speech. `speech` has a flag for each trunk step.
#[pyfunction]
pub fn speech_fbank<'py>(
    py: Python<'py>,
    samples: PyReadonlyArray1<f32>,
    mean_frames: usize,
    speech: Vec<bool>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let samples = samples.as_slice()?;
    let frames_per_step = extraction::TRUNK_STEP_SAMPLES / features::HOP;
    let is_speech = |frame: usize| speech.get(frame / frames_per_step) == Some(&true);
    let frames = py.detach(|| {
        features::subtract_speech_mean(features::fbank(samples).view(), mean_frames, is_speech)
    });
    Ok(frames.into_pyarray(py))
}

/// The features of one person's speech without its muted frames, less their mean.
#[pyfunction]
pub fn audible_fbank<'py>(
    py: Python<'py>,
    samples: PyReadonlyArray1<f32>,
    mean_frames: usize,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let samples = samples.as_slice()?;
    let frames =
        py.detach(|| features::audible_less_mean(features::fbank(samples).view(), mean_frames));
    Ok(frames.into_pyarray(py))
}

#[pyfunction]
pub fn decode_powerset<'py>(
    py: Python<'py>,
    scores: PyReadonlyArray2<f32>,
) -> Bound<'py, PyArray1<u8>> {
    extraction::decode_powerset(scores.as_array()).into_pyarray(py)
}

/// Seconds in which two windows, the second `offset_samples` later, contradict each other.
#[pyfunction]
pub fn disagreement(
    earlier: PyReadonlyArray1<u8>,
    later: PyReadonlyArray1<u8>,
    offset_samples: usize,
) -> PyResult<f64> {
    let geometry = Geometry::with_step(offset_samples);
    let frames =
        extraction::disagreement(earlier.as_slice()?, later.as_slice()?, geometry.first_frame(1));
    Ok(frames as f64 * geometry.frame.step)
}

#[pyclass(frozen, module = "diarize_rs._core")]
pub struct SincFront(sinc::SincFront);

#[pymethods]
impl SincFront {
    #[new]
    fn new(gain: f32, bias: f32, filter_sums: Vec<f32>) -> Self {
        Self(sinc::SincFront { gain, bias, filter_sums })
    }

    /// A window's `length` responses begin at `first`.
    fn finish<'py>(
        &self,
        py: Python<'py>,
        window: PyReadonlyArray1<f32>,
        responses: PyReadonlyArray2<f32>,
        first: usize,
        length: usize,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (window, responses) = (window.as_slice()?, responses.as_array());
        Ok(py
            .detach(|| self.0.finish(window, responses.slice(s![.., first..first + length])))
            .into_pyarray(py))
    }
}

/// Weight, bias and stride.
type Convolution<'py> = (PyReadonlyArray4<'py, f32>, PyReadonlyArray1<'py, f32>, usize);
type Block<'py> = (Convolution<'py>, Convolution<'py>, Option<Convolution<'py>>);

fn convolution<'a>((weight, bias, stride): &'a Convolution) -> trunk::Convolution<'a> {
    trunk::Convolution { weight: weight.as_array(), bias: bias.as_array(), stride: *stride }
}

#[pyclass(frozen, module = "diarize_rs._core")]
pub struct Trunk(trunk::Trunk);

#[pymethods]
impl Trunk {
    #[new]
    fn new(py: Python<'_>, stem: Convolution, blocks: Vec<Block>) -> PyResult<Self> {
        let blocks = blocks.iter().map(|(first, second, shortcut)| trunk::Block {
            first: convolution(first),
            second: convolution(second),
            shortcut: shortcut.as_ref().map(convolution),
        });
        let (stem, blocks) = (convolution(&stem), blocks.collect::<Vec<_>>());
        py.detach(|| trunk::Trunk::new(stem, &blocks)).map(Self).map_err(model_error)
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        features: PyReadonlyArray2<f32>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        require_shape("features", features.shape(), [None, Some(features::FBANK_BANDS)])?;
        let features = features.as_array();
        Ok(py.detach(|| self.0.run(features)).into_pyarray(py))
    }
}
