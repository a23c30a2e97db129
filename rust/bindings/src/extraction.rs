//! Making, reading and clustering an extraction.

use diarize_core::cluster;
use diarize_core::extraction::{self as core, Activity, Cells, Parts, ShortWindows};
use diarize_core::grid::{self, Geometry, WINDOW_FRAMES};
use half::f16;
use ndarray::aview1;
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods, ToPyArray,
};
use pyo3::prelude::*;

use crate::cluster::{ClusterOptions, MatcherOptions, Plda, bounds};
use crate::convert::{
    DiarizedTuple, GridTuple, diarized_tuple, extraction_error, grid, grid_tuple, limit_error,
};
use crate::pooling::{EmbeddedWindow, SharedTrunk};

#[derive(FromPyObject)]
enum CellsArray<'py> {
    Dense(PyReadonlyArray1<'py, f32>),
    Packed(PyReadonlyArray1<'py, u8>),
}

/// Cells, seconds, embeddings and fine embeddings.
type ShortWindowsIn<'py> = (
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, f32>,
    PyReadonlyArray1<'py, f16>,
    PyReadonlyArray1<'py, f16>,
);
type ShortWindowsOut<'py> = (
    Bound<'py, PyArray1<u32>>,
    Bound<'py, PyArray1<f32>>,
    Bound<'py, PyArray1<f16>>,
    Bound<'py, PyArray1<f16>>,
);

/// Read from a dictionary. Every array is flat.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct PartsDict<'py> {
    windows: usize,
    frames: usize,
    segmentations: CellsArray<'py>,
    embeddings: PyReadonlyArray1<'py, f32>,
    count: Option<PyReadonlyArray1<'py, u8>>,
    window_index: Option<Vec<usize>>,
    window_grid: GridTuple,
    frame_grid: GridTuple,
    duration: Option<f64>,
    short_windows: Option<ShortWindowsIn<'py>>,
}

#[pyclass(frozen, module = "diarize_rs._core")]
pub struct Extraction(pub core::Extraction);

#[pymethods]
impl Extraction {
    #[new]
    fn new(py: Python<'_>, given: PartsDict, plda: &Plda) -> PyResult<Self> {
        let parts = Parts {
            windows: given.windows,
            frames: given.frames,
            segmentations: match &given.segmentations {
                CellsArray::Dense(cells) => Cells::Dense(cells.as_slice()?),
                CellsArray::Packed(sets) => Cells::Packed(sets.as_slice()?.into()),
            },
            embeddings: given.embeddings.as_slice()?.into(),
            count: given.count.as_ref().map(|count| count.as_slice()).transpose()?,
            window_index: given.window_index,
            geometry: Geometry { window: grid(given.window_grid), frame: grid(given.frame_grid) },
            duration: given.duration,
            plda: plda.0.clone(),
            short_windows: given.short_windows.map(|(cells, seconds, embeddings, fine)| {
                ShortWindows {
                    cells: cells.as_array().to_vec(),
                    seconds: seconds.as_array().to_vec(),
                    embeddings: embeddings.as_array().to_vec(),
                    fine_embeddings: fine.as_array().to_vec(),
                }
            }),
        };
        py.detach(|| parts.check()).map(Self).map_err(extraction_error)
    }

    fn activity<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u8>> {
        self.0.activity().sets.to_pyarray(py)
    }

    fn window_index(&self) -> Vec<usize> {
        self.0.activity().window_index.clone()
    }

    fn embeddings<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f32>> {
        self.0.embeddings().to_pyarray(py)
    }

    fn count<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u8>> {
        self.0.count().to_pyarray(py)
    }

    fn grids(&self) -> (GridTuple, GridTuple) {
        (grid_tuple(self.0.geometry().window), grid_tuple(self.0.geometry().frame))
    }

    fn duration(&self) -> f64 {
        self.0.duration()
    }

    fn plda(&self) -> Plda {
        Plda(self.0.plda().clone())
    }

    fn has_short_windows(&self) -> bool {
        self.0.short_windows().is_some()
    }

    /// The embeddings are read-only views, since a copy would double the memory of an extraction.
    fn short_windows<'py>(this: &Bound<'py, Self>) -> Option<ShortWindowsOut<'py>> {
        let (py, short_windows) = (this.py(), this.get().0.short_windows()?);
        let view = |values: &[f16]| {
            // SAFETY: the array keeps `this` alive, and a frozen class never changes or moves them.
            #[expect(unsafe_code)]
            let array =
                unsafe { PyArray1::borrow_from_array(&aview1(values), this.clone().into_any()) };
            array.readwrite().make_nonwriteable();
            array
        };
        Some((
            short_windows.cells.to_pyarray(py),
            short_windows.seconds.to_pyarray(py),
            view(&short_windows.embeddings),
            view(&short_windows.fine_embeddings),
        ))
    }

    fn cluster<'py>(
        &self,
        py: Python<'py>,
        refine: bool,
        limits: (usize, Option<usize>),
        options: ClusterOptions,
    ) -> DiarizedTuple<'py> {
        let method = if refine { cluster::refined } else { cluster::community1 };
        diarized_tuple(py, py.detach(|| method(&self.0, bounds(limits), options.into())))
    }

    fn match_online<'py>(
        &self,
        py: Python<'py>,
        options: MatcherOptions,
    ) -> PyResult<DiarizedTuple<'py>> {
        Ok(diarized_tuple(
            py,
            py.detach(|| cluster::online(&self.0, options.into())).map_err(limit_error)?,
        ))
    }
}

#[pyclass(module = "diarize_rs._core")]
pub struct Collector(core::Collector);

#[pymethods]
impl Collector {
    #[new]
    fn new(step_samples: usize, plda: &Plda) -> Self {
        Self(core::Collector::new(Geometry::with_step(step_samples), plda.0.clone()))
    }

    fn push(&mut self, window: &EmbeddedWindow) -> PyResult<()> {
        self.0.push(window.0.clone()).map_err(extraction_error)
    }

    fn finish(
        &mut self,
        py: Python<'_>,
        duration: f64,
        trunk: Option<&mut SharedTrunk>,
    ) -> PyResult<Extraction> {
        let short_windows = trunk.and_then(|trunk| trunk.0.take_short_windows());
        py.detach(|| self.0.finish(duration, short_windows))
            .map(Extraction)
            .map_err(extraction_error)
    }
}

#[pyfunction]
pub fn window_count(samples: usize, step_samples: usize) -> usize {
    grid::window_count(samples, step_samples)
}

/// The size limits, and then checks 8 and 14 for the windows after `checked_samples`.
#[pyfunction]
pub fn check_geometry(samples: usize, step_samples: usize, checked_samples: usize) -> PyResult<()> {
    grid::check_limits(samples, step_samples).map_err(limit_error)?;
    let geometry = Geometry::with_step(step_samples);
    let windows = grid::window_count(checked_samples, step_samples)
        ..grid::window_count(samples, step_samples);
    geometry.check_placement(windows.clone()).map_err(extraction_error)?;
    geometry.check_last_window(windows.end - 1, WINDOW_FRAMES).map_err(extraction_error)
}

#[pyfunction]
pub fn speaker_count<'py>(
    py: Python<'py>,
    sets: PyReadonlyArray2<u8>,
    step_samples: usize,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let (windows, geometry) = (sets.shape()[0], Geometry::with_step(step_samples));
    let activity = Activity {
        frames: sets.shape()[1],
        window_index: (0..windows).collect(),
        sets: sets.to_vec()?,
    };
    let frames = geometry
        .output_frames(windows.saturating_sub(1))
        .filter(|&frames| frames <= grid::MAX_FRAMES);
    let frames = frames.ok_or_else(|| limit_error("the windows cover too many output frames"))?;
    Ok(py.detach(|| activity.count(geometry, frames)).into_pyarray(py))
}
