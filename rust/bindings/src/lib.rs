//! `diarize_rs._core`: converts arguments, releases the GIL, calls the core and maps its errors.

mod cluster;
mod convert;
mod crosstalk;
mod eend;
mod engines;
mod extraction;
mod machine;
mod networks;
mod pooling;
mod score;
mod threads;
mod timeline;
mod words;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::cluster::{Plda, ahc, vbx};
    #[pymodule_export]
    use super::crosstalk::{BandPowers, own_speech};
    #[pymodule_export]
    use super::engines::{Live, chained, match_voices, slot_probabilities};
    #[pymodule_export]
    use super::extraction::{Collector, Extraction, check_geometry, speaker_count, window_count};
    #[pymodule_export]
    use super::machine::{
        available_threads, has_integer_dot_products, has_pair_products, resident_bytes,
    };
    #[pymodule_export]
    use super::networks::{
        Downmix, Segmenter, SincFront, Trunk, audible_fbank, decode_powerset, disagreement, fbank,
        speech_fbank,
    };
    #[pymodule_export]
    use super::pooling::{
        EmbeddedWindow, EmbeddingHead, SharedTrunk, pack_activity, pooling_masks, step_at,
        unpack_activity,
    };
    #[pymodule_export]
    use super::score::{faults, score};
    #[pymodule_export]
    use super::threads::Threads;
    #[pymodule_export]
    use super::timeline::{
        Binarizer, confirmed_by, exclusive, merge_gaps, merge_neighbours, overlap_seconds, solo,
        split_long,
    };

    #[pymodule_export]
    const SAMPLE_RATE: usize = diarize_core::grid::SAMPLE_RATE;
    #[pymodule_export]
    const EMBEDDING_DIM: usize = diarize_core::grid::EMBEDDING_DIM;
    #[pymodule_export]
    const WINDOW_SAMPLES: usize = diarize_core::grid::WINDOW_SAMPLES;
    #[pymodule_export]
    const WINDOW_FRAMES: usize = diarize_core::grid::WINDOW_FRAMES;
    #[pymodule_export]
    const TRUNK_STEP_SAMPLES: usize = diarize_core::extraction::TRUNK_STEP_SAMPLES;
    #[pymodule_export]
    const FRAME_GRID: (f64, f64, f64) =
        super::convert::grid_tuple(diarize_core::grid::Grid::FRAMES);

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        super::eend::register(module)?;
        super::words::register(module)
    }
}
