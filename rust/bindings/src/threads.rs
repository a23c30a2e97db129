//! The threads of a pool. `diarize_rs.runtimes.pool` decides what they run next.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// What Python gives its own threads on Linux. The networks' runtimes expect as much.
const STACK_BYTES: usize = 8 << 20;

/// Threads that run Python callables. Where a callable reaches a parallel loop of the core, those
/// that are idle help with it, so nothing ever runs on another thread.
#[pyclass(frozen, module = "diarize_rs._core")]
pub struct Threads(rayon::ThreadPool);

#[pymethods]
impl Threads {
    #[new]
    fn new(count: usize) -> PyResult<Self> {
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .stack_size(STACK_BYTES)
            .thread_name(|_| "diarize-rs".to_owned());
        builder.build().map(Self).map_err(|error| PyRuntimeError::new_err(error.to_string()))
    }

    /// Has a thread call `task`, unless Python is exiting by then.
    fn spawn(&self, task: Py<PyAny>) {
        self.0.spawn(move || {
            Python::try_attach(move |py| {
                if let Err(error) = task.call0(py) {
                    error.write_unraisable(py, None);
                }
            });
        });
    }
}
