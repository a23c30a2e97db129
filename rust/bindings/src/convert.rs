//! Conversions that several bindings share.

use std::fmt::Display;

use diarize_core::extraction::ExtractionError;
use diarize_core::grid::Grid;
use diarize_core::timeline::{Diarized, Turn};
use numpy::{IntoPyArray, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

mod exceptions {
    pyo3::import_exception!(diarize_rs.errors, ExtractionError);
    pyo3::import_exception!(diarize_rs.errors, LimitError);
    pyo3::import_exception!(diarize_rs.errors, ModelError);
}

/// Start, duration and step.
pub type GridTuple = (f64, f64, f64);
/// Start, end, speaker and confidence.
pub type TurnTuple = (f64, f64, usize, Option<f64>);
/// Turns, exclusive turns and embeddings.
pub type DiarizedTuple<'py> = (Vec<TurnTuple>, Vec<TurnTuple>, Bound<'py, PyArray2<f32>>);

pub fn grid((start, duration, step): GridTuple) -> Grid {
    Grid { start, duration, step }
}

pub const fn grid_tuple(grid: Grid) -> GridTuple {
    (grid.start, grid.duration, grid.step)
}

pub fn turns(tuples: Vec<TurnTuple>) -> Vec<Turn> {
    let turn = |(start, end, speaker, confidence): TurnTuple| Turn {
        start,
        end,
        speaker,
        confidence: confidence.unwrap_or(f64::NAN) as f32,
    };
    tuples.into_iter().map(turn).collect()
}

pub fn turn_tuples(turns: Vec<Turn>) -> Vec<TurnTuple> {
    let tuple = |turn: Turn| {
        // Rounded, so that a confidence of 0.974 comes back from `f32` as it went in.
        let confidence = (f64::from(turn.confidence) * 1e6).round() / 1e6;
        (turn.start, turn.end, turn.speaker, Some(confidence).filter(|value| !value.is_nan()))
    };
    turns.into_iter().map(tuple).collect()
}

pub fn diarized_tuple(py: Python<'_>, result: Diarized) -> DiarizedTuple<'_> {
    (turn_tuples(result.turns), turn_tuples(result.exclusive), result.embeddings.into_pyarray(py))
}

pub fn extraction_error(error: ExtractionError) -> PyErr {
    exceptions::ExtractionError::new_err((error.to_string(), error.check()))
}

pub fn limit_error(error: impl Display) -> PyErr {
    exceptions::LimitError::new_err(error.to_string())
}

pub fn model_error(error: impl Display) -> PyErr {
    exceptions::ModelError::new_err(error.to_string())
}

/// Refuses an array whose shape is not `expected`, where `None` stands for any length.
pub fn require_shape<const N: usize>(
    name: &str,
    shape: &[usize],
    expected: [Option<usize>; N],
) -> PyResult<()> {
    if shape
        .iter()
        .zip(expected)
        .all(|(&length, expected)| expected.is_none_or(|expected| expected == length))
    {
        return Ok(());
    }
    let expected =
        expected.map(|length| length.map_or("any".to_owned(), |length| length.to_string()));
    Err(PyValueError::new_err(format!("{name} has shape {shape:?}, not [{}]", expected.join(", "))))
}
