//! The chunk loop of Sortformer and Nemotron 3.

use std::num::NonZeroUsize;

use diarize_core::eend;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;

use crate::convert::model_error;

/// Read from `networks.eend.network.Architecture`.
#[derive(FromPyObject)]
struct Architecture {
    speakers: NonZeroUsize,
    cache_rows: usize,
    silence_rows: usize,
    outputs_per_row: NonZeroUsize,
}

/// Read from `networks.eend.network.Preset`.
#[derive(FromPyObject)]
struct Preset {
    core: usize,
    left: usize,
    right: usize,
    fifo: usize,
    update_period: usize,
}

/// Read from `networks.eend.network.StepOutput`.
#[derive(FromPyObject)]
struct StepOutput<'py> {
    activity: PyReadonlyArray2<'py, f32>,
    logits: bool,
    embeddings: PyReadonlyArray2<'py, f32>,
    silence: Option<PyReadonlyArray1<'py, f32>>,
}

type Matrix<'py> = Bound<'py, PyArray2<f32>>;

#[pyclass(module = "diarize_rs._core")]
struct ChunkLoop(eend::ChunkLoop);

#[pymethods]
impl ChunkLoop {
    #[new]
    fn new(architecture: Architecture, preset: Preset, width: usize) -> Self {
        let Preset { core, left, right, fifo, update_period } = preset;
        let preset = eend::Preset { core, left, right, fifo, update_period };
        let model = eend::Architecture {
            speakers: architecture.speakers.get(),
            cache_rows: architecture.cache_rows,
            silence_rows: architecture.silence_rows,
            outputs_per_row: architecture.outputs_per_row.get(),
        };
        Self(eend::ChunkLoop::new(model, preset, width))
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

    fn complete<'py>(&mut self, py: Python<'py>, output: StepOutput) -> PyResult<Matrix<'py>> {
        let output = eend::StepOutput {
            activity: output.activity.as_array(),
            logits: output.logits,
            embeddings: output.embeddings.as_array(),
            silence: output.silence.as_ref().map(|silence| silence.as_array()),
        };
        Ok(self.0.complete(output).map_err(model_error)?.into_pyarray(py))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("ROW_FRAMES", eend::ROW_FRAMES)?;
    module.add_class::<ChunkLoop>()
}
