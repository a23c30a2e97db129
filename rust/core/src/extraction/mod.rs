//! All that the networks found in a recording, and all that clustering needs.

mod activity;
mod checks;
mod collector;
mod disagreement;
mod error;
mod pooling;
mod shared_trunk;
mod short_windows;

pub use activity::{
    Activity, SlotSet, active_sets, decode_powerset, local_speakers_of, pooling_masks,
    slot_probabilities, window_cells,
};
pub use checks::{Cells, Parts};
pub use collector::{Collector, EmbeddedWindow};
pub use disagreement::disagreement;
pub use error::ExtractionError;
pub use pooling::{EmbeddingHead, TRUNK_STEP_SAMPLES};
pub use shared_trunk::{Coverage, SharedTrunk, step_at};
pub use short_windows::{Scale, ShortWindows};

use std::sync::Arc;

use ndarray::{Array2, Axis};

use crate::grid::{EMBEDDING_DIM, Geometry, SLOTS};
use crate::plda::Plda;

/// A checked extraction. [`Parts::check`] is the only way to make one.
#[derive(Debug)]
pub struct Extraction {
    activity: Activity,
    embeddings: Array2<f32>,
    count: Vec<u8>,
    geometry: Geometry,
    duration: f64,
    plda: Arc<Plda>,
    short_windows: Option<ShortWindows>,
}

/// One local speaker of one window.
#[derive(Clone, Copy, Debug)]
pub struct LocalSpeaker {
    /// Its row of the embeddings: `window * 3 + slot`.
    pub row: usize,
    /// Frames in which it talks.
    pub active_frames: usize,
    /// Frames in which it alone talks.
    pub clean_frames: usize,
}

impl LocalSpeaker {
    /// The position of its window among those that ran.
    pub fn window(&self) -> usize {
        self.row / SLOTS
    }
}

impl Extraction {
    /// Who talks in each frame of each window.
    pub fn activity(&self) -> &Activity {
        &self.activity
    }

    /// `[windows * 3, 256]` raw embeddings.
    pub fn embeddings(&self) -> &Array2<f32> {
        &self.embeddings
    }

    /// One row of the embeddings.
    pub fn embedding(&self, row: usize) -> &[f32] {
        let values = self.embeddings.as_slice().expect("the embeddings are contiguous");
        &values[row * EMBEDDING_DIM..][..EMBEDDING_DIM]
    }

    /// The embeddings of `local_speakers`, one a row.
    pub fn embeddings_of(&self, local_speakers: &[LocalSpeaker]) -> Array2<f32> {
        self.embeddings
            .select(Axis(0), &local_speakers.iter().map(|local| local.row).collect::<Vec<_>>())
    }

    /// Speakers talking in each output frame.
    pub fn count(&self) -> &[u8] {
        &self.count
    }

    /// The window and frame grids.
    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    /// The length of the audio in seconds.
    pub fn duration(&self) -> f64 {
        self.duration
    }

    /// The PLDA that goes with the embeddings.
    pub fn plda(&self) -> &Arc<Plda> {
        &self.plda
    }

    /// The short-window embeddings, if they were taken.
    pub fn short_windows(&self) -> Option<&ShortWindows> {
        self.short_windows.as_ref()
    }

    /// Every slot with an active frame, in window order and then slot order.
    pub fn local_speakers(&self) -> Vec<LocalSpeaker> {
        let windows = self.activity.windows().enumerate();
        windows.flat_map(|(window, (_, frames))| local_speakers_of(window, frames)).collect()
    }
}
