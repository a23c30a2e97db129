//! Bindings of the core's `words` module.

use diarize_core::words::{self, Item, Word};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};

use crate::convert::{TurnTuple, require_shape, turns};

/// A transcript's words, kept here because making Python objects of them is the slow part.
#[pyclass(frozen, module = "diarize_rs._core")]
pub struct Words {
    /// All the words, each after its space if it has one.
    text: String,
    /// The byte at which each word ends in `text`, and the rest of it.
    words: Vec<(usize, Word<'static>)>,
    sources: Vec<usize>,
}

impl Words {
    fn word(&self, index: usize) -> Word<'_> {
        let (end, word) = self.words[index];
        let start = index.checked_sub(1).map_or(0, |before| self.words[before].0);
        Word { text: &self.text[start + usize::from(word.spaced)..end], ..word }
    }

    fn all(&self) -> Vec<Word<'_>> {
        (0..self.words.len()).map(|index| self.word(index)).collect()
    }
}

#[pymethods]
impl Words {
    #[new]
    fn new(
        py: Python<'_>,
        texts: Vec<Bound<PyString>>,
        starts: Vec<Option<f64>>,
        ends: Vec<Option<f64>>,
        openings: Vec<usize>,
    ) -> PyResult<Self> {
        require_shape("starts and ends", &[starts.len(), ends.len()], [Some(texts.len()); 2])?;
        let mut items = Vec::with_capacity(texts.len());
        for ((text, start), end) in texts.iter().zip(starts).zip(ends) {
            let [start, end] = [start, end].map(|time| time.unwrap_or(f64::NAN));
            items.push(Item { text: text.to_str()?, start, end, opens: false });
        }
        for opening in openings.into_iter().filter(|&opening| opening < texts.len()) {
            items[opening].opens = true;
        }
        let (words, sources) = py
            .detach(|| words::split(&items))
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        let mut text = String::new();
        let keep = |word: Word| {
            text.extend(word.spaced.then_some(' '));
            text.push_str(word.text);
            (text.len(), Word { text: "", ..word })
        };
        let words = words.into_iter().map(keep).collect();
        Ok(Self { text, words, sources })
    }

    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let words = || (0..self.words.len()).map(|index| self.word(index));
        PyTuple::new(
            py,
            [
                PyList::new(py, words().map(|word| word.text))?,
                PyList::new(py, words().map(|word| word.start))?,
                PyList::new(py, words().map(|word| word.end))?,
                PyList::new(py, words().map(|word| word.spaced))?,
            ],
        )
    }

    fn sources<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<usize>> {
        PyArray1::from_slice(py, &self.sources)
    }

    /// -1 stands for nobody.
    fn assign<'py>(&self, py: Python<'py>, given: Vec<TurnTuple>) -> Bound<'py, PyArray1<i64>> {
        let speakers: Vec<i64> = match py.detach(|| words::assign(&turns(given), &self.all())) {
            Some(speakers) => speakers.into_iter().map(|speaker| speaker as i64).collect(),
            None => vec![-1; self.words.len()],
        };
        speakers.into_pyarray(py)
    }

    fn cue_starts(&self, speakers: PyReadonlyArray1<i64>) -> PyResult<Vec<usize>> {
        let speakers = speakers.as_slice()?;
        require_shape("speakers", &[speakers.len()], [Some(self.words.len())])?;
        Ok(words::cue_starts(&self.all(), speakers))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Words>()
}
