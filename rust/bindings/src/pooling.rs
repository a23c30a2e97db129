//! From activity and trunk frames to embedded windows.

use std::sync::Arc;

use diarize_core::extraction::{self as core, Coverage};
use diarize_core::grid::{EMBEDDING_DIM, SLOTS};
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyReadonlyArray3, PyUntypedArrayMethods, ToPyArray,
};
use pyo3::prelude::*;

use crate::cluster::Plda;
use crate::convert::{extraction_error, model_error, require_shape};

/// Without an `onset`, every cell must be 0 or 1.
#[pyfunction]
pub fn pack_activity<'py>(
    py: Python<'py>,
    cells: PyReadonlyArray3<f32>,
    onset: Option<f32>,
) -> PyResult<Bound<'py, PyArray2<u8>>> {
    require_shape("the activity", cells.shape(), [None, None, Some(SLOTS)])?;
    let (windows, frames) = (cells.shape()[0], cells.shape()[1]);
    let cells = cells.as_slice()?;
    let pack = || {
        onset.map_or_else(
            || core::Cells::Dense(cells).pack(frames),
            |onset| Ok(core::active_sets(cells, onset)),
        )
    };
    let sets = py.detach(pack).map_err(extraction_error)?;
    sets.into_pyarray(py).reshape([windows, frames])
}

#[pyfunction]
pub fn unpack_activity<'py>(
    py: Python<'py>,
    sets: PyReadonlyArray1<u8>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    Ok(core::window_cells(sets.as_slice()?).into_pyarray(py))
}

#[pyfunction]
pub fn pooling_masks<'py>(
    py: Python<'py>,
    sets: PyReadonlyArray1<u8>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    Ok(core::pooling_masks(sets.as_slice()?).into_pyarray(py))
}

#[pyfunction]
pub fn step_at(sample: i64) -> i64 {
    core::step_at(sample)
}

#[pyclass(frozen, module = "diarize_rs._core")]
pub struct EmbeddingHead(Arc<core::EmbeddingHead>);

#[pymethods]
impl EmbeddingHead {
    #[new]
    fn new(weight: PyReadonlyArray2<f32>, bias: PyReadonlyArray1<f32>) -> PyResult<Self> {
        let (weight, bias) = (weight.as_array(), bias.as_array().to_owned());
        if weight.nrows() != EMBEDDING_DIM
            || bias.len() != EMBEDDING_DIM
            || weight.is_empty()
            || weight.ncols() % 2 == 1
        {
            return Err(model_error(format!(
                "the embedder must give {EMBEDDING_DIM} values, not {}",
                bias.len()
            )));
        }
        Ok(Self(Arc::new(core::EmbeddingHead::new(weight, bias))))
    }

    fn embed<'py>(
        &self,
        py: Python<'py>,
        trunk: PyReadonlyArray2<f32>,
        masks: PyReadonlyArray2<f32>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        require_shape("the trunk's output", trunk.shape(), [None, Some(self.0.channels())])?;
        let (trunk, masks) = (trunk.as_array(), masks.as_array());
        Ok(py.detach(|| self.0.embed(trunk, masks)).into_pyarray(py))
    }
}

#[pyclass(frozen, module = "diarize_rs._core")]
pub struct EmbeddedWindow(pub core::EmbeddedWindow);

#[pymethods]
impl EmbeddedWindow {
    #[new]
    fn new(
        index: usize,
        sets: PyReadonlyArray1<u8>,
        embeddings: PyReadonlyArray2<f32>,
    ) -> PyResult<Self> {
        require_shape(
            "the embedder's output",
            embeddings.shape(),
            [Some(SLOTS), Some(EMBEDDING_DIM)],
        )?;
        let embeddings = embeddings.as_array().iter().copied().collect();
        Ok(Self(core::EmbeddedWindow { index, frames: sets.as_array().to_vec(), embeddings }))
    }

    #[getter]
    fn index(&self) -> usize {
        self.0.index
    }

    #[expect(clippy::type_complexity, reason = "a pair of arrays")]
    fn validated<'py>(
        &self,
        py: Python<'py>,
        plda: &Plda,
    ) -> PyResult<(Bound<'py, PyArray2<f32>>, Bound<'py, PyArray2<f32>>)> {
        let window = self.0.clone().validated(&plda.0).map_err(extraction_error)?;
        let embeddings: Bound<PyArray1<f32>> = window.embeddings.to_pyarray(py);
        Ok((
            core::window_cells(&window.frames).into_pyarray(py),
            embeddings.reshape([SLOTS, EMBEDDING_DIM])?,
        ))
    }
}

#[pyclass(module = "diarize_rs._core")]
pub struct SharedTrunk(pub core::SharedTrunk);

#[pymethods]
impl SharedTrunk {
    #[new]
    fn new(head: &EmbeddingHead, coverage: &str) -> Self {
        let coverage = match coverage {
            "sampled" => Coverage::Sampled,
            "live" => Coverage::Live,
            _ => Coverage::Full,
        };
        Self(core::SharedTrunk::new(head.0.clone(), coverage))
    }

    fn add_window(&mut self, index: usize, first_sample: i64, sets: PyReadonlyArray1<u8>) {
        self.0.add_window(index, first_sample, sets.as_array().to_vec());
    }

    fn wanted(&self, first_step: i64, end_step: i64) -> Vec<i64> {
        self.0.wanted(first_step..end_step)
    }

    fn speech(&self, first_step: i64, end_step: i64) -> Vec<bool> {
        self.0.speech(first_step..end_step)
    }

    fn add_frames(&mut self, steps: Vec<i64>, frames: PyReadonlyArray2<f32>) -> PyResult<()> {
        require_shape("the trunk's output", frames.shape(), [None, Some(self.0.channels())])?;
        self.0.add_frames(steps, frames.as_array());
        Ok(())
    }

    fn advance(&mut self, py: Python<'_>, step: i64) -> Vec<EmbeddedWindow> {
        py.detach(|| self.0.advance(step)).into_iter().map(EmbeddedWindow).collect()
    }
}
