//! Scoring.

use diarize_core::score::{self as core, Fault};
use pyo3::prelude::*;

use crate::convert::{TurnTuple, turns};

/// Speech, missed, false alarm and confusion; the Jaccard errors; the mapping.
type Score = ((f64, f64, f64, f64), Vec<f64>, Vec<(usize, usize)>);

#[pyfunction]
pub fn score(
    py: Python<'_>,
    reference: Vec<TurnTuple>,
    hypothesis: Vec<TurnTuple>,
    regions: Option<Vec<(f64, f64)>>,
    collar: f64,
) -> Score {
    let score = py
        .detach(|| core::score(&turns(reference), &turns(hypothesis), regions.as_deref(), collar));
    (
        (score.speech, score.missed, score.false_alarm, score.confusion),
        score.jaccard_errors,
        score.mapping,
    )
}

#[pyfunction]
pub fn faults(
    py: Python<'_>,
    reference: Vec<TurnTuple>,
    hypothesis: Vec<TurnTuple>,
    collar: f64,
) -> Vec<(f64, f64, &'static str)> {
    let name = |fault| match fault {
        Fault::Missed => "missed",
        Fault::FalseAlarm => "false alarm",
        Fault::Confusion => "confusion",
    };
    let faults = py.detach(|| core::faults(&turns(reference), &turns(hypothesis), collar));
    faults.into_iter().map(|(start, end, fault)| (start, end, name(fault))).collect()
}
