//! Bindings of the core's `streaming` module.

use pyo3::prelude::*;

pub fn register(_module: &Bound<PyModule>) -> PyResult<()> {
    Ok(())
}
