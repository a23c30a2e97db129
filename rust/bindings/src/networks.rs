//! The arithmetic before, after and in place of the networks, and what the CPU offers for it.

use diarize_core::grid::{Geometry, WINDOW_SAMPLES};
use diarize_core::nn::{segmenter, sinc, trunk};
use diarize_core::{extraction, features};
use ndarray::{Array2, Array3, ArrayView2};
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2,
    PyReadonlyArray3, PyReadonlyArray4, PyUntypedArrayMethods,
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
    fn new(gain: f32, bias: f32, filters: PyReadonlyArray2<f32>) -> Self {
        Self(sinc::SincFront::new(gain, bias, filters.as_array()))
    }

    fn filter<'py>(
        &self,
        py: Python<'py>,
        samples: PyReadonlyArray1<f32>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let samples = samples.as_slice()?;
        Ok(py.detach(|| self.0.filter(samples)).into_pyarray(py))
    }

    /// From each window's samples, and the responses from its first on.
    fn pool<'py>(
        &self,
        py: Python<'py>,
        windows: Vec<(PyReadonlyArray1<f32>, PyReadonlyArray2<f32>)>,
    ) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let slices = windows.iter().map(|(a, b)| Ok((a.as_slice()?, b.as_slice()?)));
        let windows = slices.collect::<PyResult<Vec<_>>>()?;
        let (frames, filters) = self.0.pooled_shape(WINDOW_SAMPLES);
        let mut pooled = Array3::zeros((windows.len(), frames, filters));
        py.detach(|| {
            for (&(samples, responses), own) in windows.iter().zip(pooled.outer_iter_mut()) {
                self.0.pool(samples, responses, own);
            }
        });
        Ok(pooled.into_pyarray(py))
    }
}

type Vector<'py> = PyReadonlyArray1<'py, f32>;
/// The weights of the inputs and of the hidden state, and the biases.
type Lstm<'py> =
    (PyReadonlyArray3<'py, f32>, PyReadonlyArray3<'py, f32>, PyReadonlyArray2<'py, f32>);

#[pyclass(frozen, module = "diarize_rs._core")]
pub struct Segmenter(segmenter::Segmenter);

#[pymethods]
impl Segmenter {
    #[new]
    fn new(
        norms: Vec<(Vector, Vector)>,
        convolutions: Vec<(PyReadonlyArray3<f32>, Vector)>,
        lstms: Vec<Lstm>,
        linears: Vec<(PyReadonlyArray2<f32>, Vector)>,
    ) -> PyResult<Self> {
        let lstms = lstms.iter().map(|(input, hidden, bias)| segmenter::LstmWeights {
            input: input.as_array(),
            hidden: hidden.as_array(),
            bias: bias.as_array(),
        });
        let weights = segmenter::Weights {
            norms: norms.iter().map(|(a, b)| (a.as_array(), b.as_array())).collect(),
            convolutions: convolutions.iter().map(|(a, b)| (a.as_array(), b.as_array())).collect(),
            lstms: lstms.collect(),
            linears: linears.iter().map(|(a, b)| (a.as_array(), b.as_array())).collect(),
        };
        segmenter::Segmenter::new(&weights).map(Self).map_err(model_error)
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        windows: PyReadonlyArray3<f32>,
    ) -> Bound<'py, PyArray3<f32>> {
        let windows = windows.as_array();
        py.detach(|| self.0.run(windows)).into_pyarray(py)
    }
}

/// Weight, bias and stride.
type Convolution<'py> = (PyReadonlyArray4<'py, f32>, PyReadonlyArray1<'py, f32>, usize);
type Block<'py> = (Convolution<'py>, Convolution<'py>, Option<Convolution<'py>>);

fn convolution<'a>((weight, bias, stride): &'a Convolution) -> trunk::Convolution<'a> {
    trunk::Convolution { weight: weight.as_array(), bias: bias.as_array(), stride: *stride }
}

#[pyclass(frozen, module = "diarize_rs._core")]
pub struct Trunk(Box<Run>);

type Run = dyn Fn(ArrayView2<f32>) -> Array2<f32> + Send + Sync;

#[pymethods]
impl Trunk {
    #[new]
    fn new(
        py: Python<'_>,
        stem: Convolution,
        blocks: Vec<Block>,
        is_integer: bool,
    ) -> PyResult<Self> {
        let blocks = blocks.iter().map(|(first, second, shortcut)| trunk::Block {
            first: convolution(first),
            second: convolution(second),
            shortcut: shortcut.as_ref().map(convolution),
        });
        let (stem, blocks) = (convolution(&stem), blocks.collect::<Vec<_>>());
        let run = py.detach(|| -> Result<Box<Run>, trunk::UnsupportedTrunk> {
            if is_integer {
                let trunk = trunk::Trunk::<i16>::new(stem, &blocks)?;
                return Ok(Box::new(move |features| trunk.run(features)));
            }
            let trunk = trunk::Trunk::<f32>::new(stem, &blocks)?;
            Ok(Box::new(move |features| trunk.run(features)))
        });
        run.map(Self).map_err(model_error)
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        features: PyReadonlyArray2<f32>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        require_shape("features", features.shape(), [None, Some(features::FBANK_BANDS)])?;
        let features = features.as_array();
        Ok(py.detach(|| self.0(features)).into_pyarray(py))
    }
}
