//! The light engine's clustering, community-1's live stream, and known voices.

use std::sync::Arc;

use diarize_core::grid::{EMBEDDING_DIM, Geometry, SLOTS};
use diarize_core::{cluster, extraction, plda, voices};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::cluster::{ClusterOptions, MatcherOptions, Plda, bounds};
use crate::convert::{
    DiarizedTuple, TurnTuple, diarized_tuple, extraction_error, limit_error, require_shape,
    turn_tuples,
};
use crate::extraction::Extraction;
use crate::pooling::EmbeddedWindow;
use crate::timeline::TurnOptions;

#[pyfunction]
pub fn slot_probabilities<'py>(
    py: Python<'py>,
    scores: PyReadonlyArray2<f32>,
) -> Bound<'py, PyArray2<f32>> {
    extraction::slot_probabilities(scores.as_array()).into_pyarray(py)
}

#[pyfunction]
pub fn chained<'py>(
    py: Python<'py>,
    extraction: &Extraction,
    probabilities: PyReadonlyArray3<f32>,
    limits: (usize, Option<usize>),
    options: ClusterOptions,
    turn_options: TurnOptions,
) -> PyResult<DiarizedTuple<'py>> {
    let activity = extraction.0.activity();
    require_shape(
        "probabilities",
        probabilities.shape(),
        [activity.window_index.len(), activity.frames, SLOTS].map(Some),
    )?;
    let probabilities = probabilities.as_array();
    let work = || {
        cluster::chained(
            &extraction.0,
            probabilities,
            bounds(limits),
            options.into(),
            turn_options.into(),
        )
    };
    Ok(diarized_tuple(py, py.detach(work)))
}

#[pyclass(module = "diarize_rs._core")]
pub struct Live(cluster::Live, Arc<plda::Plda>);

#[pymethods]
impl Live {
    /// The window grid begins at `start` seconds.
    #[new]
    fn new(step_samples: usize, start: f64, options: MatcherOptions, plda: &Plda) -> Self {
        let mut geometry = Geometry::with_step(step_samples);
        (geometry.window.start, geometry.frame.start) = (start, start);
        Self(cluster::Live::new(geometry, options.into(), &plda.0), plda.0.clone())
    }

    fn push(&mut self, window: &EmbeddedWindow) -> PyResult<Vec<TurnTuple>> {
        let window = window.0.clone().validated(&self.1).map_err(extraction_error)?;
        self.0.push(window).map(turn_tuples).map_err(limit_error)
    }

    fn finish(&mut self) -> Vec<TurnTuple> {
        turn_tuples(self.0.finish())
    }

    fn open_turns(&self) -> Vec<TurnTuple> {
        turn_tuples(self.0.open_turns())
    }

    fn embeddings<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f32>> {
        self.0.embeddings().into_pyarray(py)
    }
}

#[pyfunction]
pub fn match_voices(
    voices: PyReadonlyArray2<f32>,
    speakers: PyReadonlyArray2<f32>,
    threshold: f32,
) -> PyResult<Vec<Option<(usize, f32)>>> {
    require_shape("voices", voices.shape(), [None, Some(EMBEDDING_DIM)])?;
    require_shape("speakers", speakers.shape(), [None, Some(EMBEDDING_DIM)])?;
    Ok(voices::match_voices(voices.as_array(), speakers.as_array(), threshold))
}
