//! Telling each channel's own speaker from what its microphone overhears.

use diarize_core::{crosstalk, features};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pyclass(module = "diarize_rs._core")]
pub struct BandPowers(features::BandPowers);

#[pymethods]
impl BandPowers {
    #[classattr]
    const FRAME_SAMPLES: usize = features::BandPowers::FRAME_SAMPLES;

    #[new]
    fn new() -> Self {
        Self(features::BandPowers::default())
    }

    fn push(&mut self, py: Python<'_>, samples: PyReadonlyArray1<f32>) -> PyResult<()> {
        let samples = samples.as_slice()?;
        py.detach(|| self.0.push(samples));
        Ok(())
    }
}

#[pyfunction]
pub fn own_speech<'py>(
    py: Python<'py>,
    channels: Vec<PyRef<BandPowers>>,
) -> PyResult<Bound<'py, PyArray2<bool>>> {
    let powers: Vec<_> = channels.iter().map(|channel| channel.0.powers().view()).collect();
    let is_open = py.detach(|| crosstalk::own_speech(&powers));
    Ok(is_open.map_err(|error| PyValueError::new_err(error.to_string()))?.into_pyarray(py))
}
