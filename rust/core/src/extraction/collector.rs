//! Gathers embedded windows, one at a time, into an extraction.

use std::sync::Arc;

use super::{Activity, Cells, Extraction, ExtractionError, Parts, ShortWindows, SlotSet};
use crate::grid::{EMBEDDING_DIM, Geometry};
use crate::plda::{Plda, Unusable};

/// A window that both networks have seen.
#[derive(Clone, Debug)]
pub struct EmbeddedWindow {
    /// Its place on the window grid.
    pub index: usize,
    /// Who talks in each frame.
    pub frames: Vec<SlotSet>,
    /// `[3, 256]` raw embeddings.
    pub embeddings: Vec<f32>,
}

impl EmbeddedWindow {
    /// Zeroes the rows of silent slots, and drops every slot whose row the clusterers refuse.
    pub fn validated(mut self, plda: &Plda) -> Result<Self, ExtractionError> {
        let active = self.frames.iter().fold(0, |all, set| all | set);
        for (slot, row) in self.embeddings.as_chunks_mut::<EMBEDDING_DIM>().0.iter_mut().enumerate()
        {
            match (active >> slot & 1 == 1).then(|| plda.validate(row)) {
                Some(Ok(())) => {}
                Some(Err(reason @ Unusable::NotFinite)) => {
                    return Err(ExtractionError::UnusableEmbedding {
                        window: self.index,
                        slot,
                        reason,
                    });
                }
                Some(Err(_)) | None => {
                    row.fill(0.0);
                    self.frames.iter_mut().for_each(|set| *set &= !(1 << slot));
                }
            }
        }
        Ok(self)
    }
}

/// An extraction in the making.
pub struct Collector {
    activity: Activity,
    embeddings: Vec<f32>,
    geometry: Geometry,
    plda: Arc<Plda>,
}

impl Collector {
    /// An empty collection.
    pub fn new(geometry: Geometry, plda: Arc<Plda>) -> Self {
        Self { activity: Activity::default(), embeddings: Vec::new(), geometry, plda }
    }

    /// Adds the next window.
    pub fn push(&mut self, window: EmbeddedWindow) -> Result<(), ExtractionError> {
        let window = window.validated(&self.plda)?;
        self.activity.frames = window.frames.len();
        self.activity.window_index.push(window.index);
        self.activity.sets.extend(window.frames);
        self.embeddings.extend(window.embeddings);
        Ok(())
    }

    /// Checks and returns the extraction of `duration` seconds of audio, leaving this empty.
    pub fn finish(
        &mut self,
        duration: f64,
        short_windows: Option<ShortWindows>,
    ) -> Result<Extraction, ExtractionError> {
        let Activity { frames, window_index, sets } = std::mem::take(&mut self.activity);
        let parts = Parts {
            windows: window_index.len(),
            frames,
            segmentations: Cells::Packed(sets.into()),
            embeddings: std::mem::take(&mut self.embeddings).into(),
            count: None,
            window_index: Some(window_index),
            geometry: self.geometry,
            duration: Some(duration),
            plda: self.plda.clone(),
            short_windows,
        };
        parts.check()
    }
}
