//! The chunk loop of Sortformer and Nemotron 3.

use std::num::NonZeroUsize;

use diarize_core::streaming;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;

use crate::convert::model_error;

/// Read from `networks.step.Architecture`.
#[derive(FromPyObject)]
struct Architecture {
    speakers: NonZeroUsize,
    cache_rows: usize,
    silence_rows: usize,
    outputs_per_row: NonZeroUsize,
}

/// Read from `networks.step.Preset`.
#[derive(FromPyObject)]
struct Preset {
    core: usize,
    left: usize,
    right: usize,
    fifo: usize,
    update_period: usize,
}

/// Read from `networks.step.Answer`.
#[derive(FromPyObject)]
struct Answer<'py> {
    activity: PyReadonlyArray2<'py, f32>,
    logits: bool,
    embeddings: PyReadonlyArray2<'py, f32>,
    silence: Option<PyReadonlyArray1<'py, f32>>,
}

type Matrix<'py> = Bound<'py, PyArray2<f32>>;

#[pyclass(module = "diarize_rs._core")]
struct ChunkLoop(streaming::ChunkLoop);

#[pymethods]
impl ChunkLoop {
    #[new]
    fn new(architecture: Architecture, preset: Preset, width: usize) -> Self {
        let Preset { core, left, right, fifo, update_period } = preset;
        let preset = streaming::Preset { core, left, right, fifo, update_period };
        let model = streaming::Architecture {
            speakers: architecture.speakers.get(),
            cache_rows: architecture.cache_rows,
            silence_rows: architecture.silence_rows,
            outputs_per_row: architecture.outputs_per_row.get(),
        };
        Self(streaming::ChunkLoop::new(model, preset, width))
    }

    fn push(&mut self, py: Python<'_>, samples: PyReadonlyArray1<f32>) -> PyResult<()> {
        let samples = samples.as_slice()?;
        py.detach(|| self.0.push(samples));
        Ok(())
    }

    fn finish(&mut self) {
        self.0.finish();
    }

    /// Features, memory, and how many rows of that are the cache's.
    fn step<'py>(&self, py: Python<'py>) -> Option<(Matrix<'py>, Matrix<'py>, usize)> {
        let step = self.0.step()?;
        Some((step.features.into_pyarray(py), step.memory.to_pyarray(py), step.cached))
    }

    fn answer<'py>(&mut self, py: Python<'py>, answer: Answer) -> PyResult<Matrix<'py>> {
        let answer = streaming::Answer {
            activity: answer.activity.as_array(),
            logits: answer.logits,
            embeddings: answer.embeddings.as_array(),
            silence: answer.silence.as_ref().map(|silence| silence.as_array()),
        };
        Ok(self.0.answer(answer).map_err(model_error)?.into_pyarray(py))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("ROW_FRAMES", streaming::ROW_FRAMES)?;
    module.add_class::<ChunkLoop>()
}
