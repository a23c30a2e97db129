//! Bindings of the core's `words` module.

use diarize_core::words::{self, Item, Transcript};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};

use crate::convert::{TurnTuple, require_shape, turns};

type Seconds<'py> = Bound<'py, PyArray1<f64>>;

/// A transcript's words, kept here because making Python objects of them is the slow part.
#[pyclass(frozen, module = "diarize_rs._core")]
pub struct Words(Transcript);

#[pymethods]
impl Words {
    #[new]
    fn new(
        py: Python<'_>,
        texts: Vec<Bound<PyString>>,
        starts: Bound<PyList>,
        ends: Bound<PyList>,
        openings: Vec<usize>,
    ) -> PyResult<Self> {
        require_shape("starts and ends", &[starts.len(), ends.len()], [Some(texts.len()); 2])?;
        let seconds =
            |time: Bound<PyAny>| if time.is_none() { Ok(f64::NAN) } else { time.extract() };
        let mut items = Vec::with_capacity(texts.len());
        for ((text, start), end) in texts.iter().zip(starts).zip(ends) {
            let (start, end) = (seconds(start)?, seconds(end)?);
            items.push(Item { text: text.to_str()?, start, end, opens: false });
        }
        for opening in openings {
            items.get_mut(opening).into_iter().for_each(|item| item.opens = true);
        }
        let transcript = py.detach(|| words::split(&items));
        transcript.map(Self).map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let words = &self.0.words;
        let columns = [
            PyList::new(py, (0..words.len()).map(|index| self.0.text(index)))?,
            PyList::new(py, words.iter().map(|word| word.start))?,
            PyList::new(py, words.iter().map(|word| word.end))?,
            PyList::new(py, words.iter().map(|word| word.spaced))?,
        ];
        PyTuple::new(py, columns)
    }

    /// Each word's start, and each word's end.
    fn times<'py>(&self, py: Python<'py>) -> (Seconds<'py>, Seconds<'py>) {
        let words = &self.0.words;
        (
            PyArray1::from_iter(py, words.iter().map(|word| word.start)),
            PyArray1::from_iter(py, words.iter().map(|word| word.end)),
        )
    }

    fn sources<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<usize>> {
        PyArray1::from_iter(py, self.0.words.iter().map(|word| word.source))
    }

    /// -1 stands for nobody.
    fn assign<'py>(&self, py: Python<'py>, given: Vec<TurnTuple>) -> Bound<'py, PyArray1<i64>> {
        let speakers: Vec<i64> = match py.detach(|| words::assign(&turns(given), &self.0.words)) {
            Some(speakers) => speakers.into_iter().map(|speaker| speaker as i64).collect(),
            None => vec![-1; self.0.words.len()],
        };
        speakers.into_pyarray(py)
    }

    fn cue_starts(&self, speakers: PyReadonlyArray1<i64>) -> PyResult<Vec<usize>> {
        let speakers = speakers.as_slice()?;
        require_shape("speakers", &[speakers.len()], [Some(self.0.words.len())])?;
        Ok(words::cue_starts(&self.0, speakers))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Words>()
}
