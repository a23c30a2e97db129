//! Operations on finished turns.

use diarize_core::timeline::{self, shaping};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::convert::{TurnTuple, turn_tuples, turns};

#[pyfunction]
pub fn merge_gaps(given: Vec<TurnTuple>, gap: f64) -> Vec<TurnTuple> {
    turn_tuples(shaping::merge_gaps(&turns(given), gap))
}

#[pyfunction]
pub fn merge_neighbours(given: Vec<TurnTuple>, gap: f64, longest: f64) -> Vec<TurnTuple> {
    turn_tuples(shaping::merge_neighbours(&turns(given), gap, longest))
}

#[pyfunction]
pub fn exclusive(given: Vec<TurnTuple>) -> Vec<TurnTuple> {
    turn_tuples(shaping::exclusive(&turns(given)))
}

#[pyfunction]
pub fn split_long(
    given: Vec<TurnTuple>,
    longest: f64,
    loudness: PyReadonlyArray1<f32>,
    step: f64,
) -> Vec<TurnTuple> {
    turn_tuples(shaping::split_long(&turns(given), longest, loudness.as_array(), step))
}

#[pyfunction]
pub fn overlap_seconds(given: Vec<TurnTuple>) -> Vec<f64> {
    shaping::overlap_seconds(&turns(given))
}

#[pyfunction]
pub fn solo(given: Vec<TurnTuple>) -> Vec<TurnTuple> {
    turn_tuples(shaping::solo(&turns(given)))
}

#[pyfunction]
pub fn confirmed_by(given: Vec<TurnTuple>, speech: Vec<TurnTuple>) -> Vec<TurnTuple> {
    turn_tuples(shaping::confirmed_by(&turns(given), &turns(speech)))
}

/// Read from `diarize_rs.TurnOptions`.
#[derive(FromPyObject)]
pub struct TurnOptions {
    onset: f32,
    offset: f32,
    min_speech: f64,
    min_silence: f64,
}

impl From<TurnOptions> for timeline::TurnOptions {
    fn from(TurnOptions { onset, offset, min_speech, min_silence }: TurnOptions) -> Self {
        Self { onset, offset, min_speech, min_silence }
    }
}

#[pyclass(module = "diarize_rs._core")]
pub struct Binarizer(timeline::Binarizer);

#[pymethods]
impl Binarizer {
    #[new]
    fn new(options: TurnOptions, frame_seconds: f64) -> Self {
        Self(timeline::Binarizer::new(options.into(), frame_seconds))
    }

    fn push(&mut self, probabilities: PyReadonlyArray2<f32>) -> Vec<TurnTuple> {
        turn_tuples(self.0.push(probabilities.as_array()))
    }

    fn open_turns(&self) -> Vec<TurnTuple> {
        turn_tuples(self.0.open_turns())
    }
}
