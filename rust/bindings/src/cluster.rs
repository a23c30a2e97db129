//! The PLDA, the clusterers on plain arrays, and their options.

use std::sync::Arc;

use diarize_core::cluster as core;
use diarize_core::grid::EMBEDDING_DIM;
use diarize_core::plda;
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
    ToPyArray,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{model_error, require_shape};

/// Read from `diarize_rs.ClusterOptions`.
#[derive(FromPyObject)]
pub struct ClusterOptions {
    threshold: f64,
    fa: f64,
    fb: f64,
    max_iterations: usize,
}

impl From<ClusterOptions> for core::ClusterOptions {
    fn from(ClusterOptions { threshold, fa, fb, max_iterations }: ClusterOptions) -> Self {
        Self { threshold, vbx: core::VbxOptions { fa, fb, max_iterations } }
    }
}

/// Read from `diarize_rs.MatcherOptions`.
#[derive(FromPyObject)]
pub struct MatcherOptions {
    speaker_threshold: f32,
    embedding_threshold: f32,
    min_speech_duration: f64,
}

impl From<MatcherOptions> for core::MatcherOptions {
    fn from(
        MatcherOptions { speaker_threshold, embedding_threshold, min_speech_duration }: MatcherOptions,
    ) -> Self {
        Self { speaker_threshold, embedding_threshold, min_speech_duration }
    }
}

pub fn bounds((min, max): (usize, Option<usize>)) -> core::Bounds {
    core::Bounds { min, max: max.unwrap_or(usize::MAX) }
}

#[pyclass(frozen, module = "diarize_rs._core")]
pub struct Plda(pub Arc<plda::Plda>);

#[pymethods]
impl Plda {
    #[new]
    fn new(
        mean1: PyReadonlyArray1<f64>,
        lda: PyReadonlyArray2<f64>,
        mean2: PyReadonlyArray1<f64>,
        mu: PyReadonlyArray1<f64>,
        tr: PyReadonlyArray2<f64>,
        psi: PyReadonlyArray1<f64>,
    ) -> PyResult<Self> {
        let [mean1, mean2, mu, psi] =
            [mean1, mean2, mu, psi].map(|array| array.as_array().to_owned());
        let [lda, tr] = [lda, tr].map(|array| array.as_array().to_owned());
        let plda = plda::Plda { mean1, lda, mean2, mu, tr, psi }.checked().map_err(model_error)?;
        Ok(Self(Arc::new(plda)))
    }

    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (arrays, plda) = (PyDict::new(py), &self.0);
        for (name, vector) in
            [("mean1", &plda.mean1), ("mean2", &plda.mean2), ("mu", &plda.mu), ("psi", &plda.psi)]
        {
            arrays.set_item(name, vector.to_pyarray(py))?;
        }
        arrays.set_item("lda", plda.lda.to_pyarray(py))?;
        arrays.set_item("tr", plda.tr.to_pyarray(py))?;
        Ok(arrays)
    }

    fn project<'py>(
        &self,
        py: Python<'py>,
        embeddings: PyReadonlyArray2<f32>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        require_shape("embeddings", embeddings.shape(), [None, Some(EMBEDDING_DIM)])?;
        let embeddings = embeddings.as_array();
        Ok(py.detach(|| self.0.project(embeddings)).into_pyarray(py))
    }
}

#[pyfunction]
pub fn ahc(py: Python<'_>, points: PyReadonlyArray2<f32>, threshold: f64) -> PyResult<Vec<usize>> {
    let points = points.as_array();
    if !points.iter().all(|value| value.abs() < 1e15) {
        return Err(PyValueError::new_err(
            "points holds a value that is not finite, or too large to square",
        ));
    }
    Ok(py.detach(|| core::ahc(points.as_standard_layout().into_owned(), threshold)))
}

type Mixture<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray1<f64>>, Vec<f64>);

#[pyfunction]
pub fn vbx<'py>(
    py: Python<'py>,
    features: PyReadonlyArray2<f64>,
    plda: &Plda,
    labels: Vec<usize>,
    options: ClusterOptions,
) -> PyResult<Mixture<'py>> {
    require_shape("features", features.shape(), [Some(labels.len()), Some(plda.0.psi.len())])?;
    if labels.iter().any(|&label| label >= labels.len()) {
        return Err(PyValueError::new_err(
            "labels must count from 0, and stay below the number of rows",
        ));
    }
    let (features, weights) = (features.as_array(), vec![1.0; labels.len()]);
    let options = core::ClusterOptions::from(options).vbx;
    let mixture = py.detach(|| core::vbx(features, plda.0.psi.view(), &labels, &weights, options));
    Ok((mixture.responsibilities.into_pyarray(py), mixture.priors.into_pyarray(py), mixture.elbo))
}
