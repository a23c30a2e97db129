//! Cuts a stream of samples into overlapping chunks of mel frames.

use std::collections::VecDeque;

use ndarray::Array2;

use super::{Preset, ROW_FRAMES};
use crate::features::{LogMel, MEL_BANDS};

/// Mel frames of a chunk: its context on either side, and its core.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub left: usize,
    pub core: usize,
    pub right: usize,
}

impl Extent {
    pub fn frames(&self) -> usize {
        self.left + self.core + self.right
    }
}

/// Holds the frames from the next chunk's left context on.
pub struct Chunks {
    preset: Preset,
    /// `None` once the audio has ended.
    mel: Option<LogMel>,
    values: VecDeque<f32>,
    left: usize,
}

impl Chunks {
    pub fn new(preset: Preset) -> Self {
        Self { preset, mel: Some(LogMel::default()), values: VecDeque::new(), left: 0 }
    }

    pub fn push(&mut self, samples: &[f32]) {
        if let Some(mel) = &mut self.mel {
            self.values.extend(mel.push(samples));
        }
    }

    pub fn finish(&mut self) {
        if let Some(mel) = self.mel.take() {
            self.values.extend(mel.finish());
        }
    }

    /// The next chunk, once it is whole. After the end of the audio, whatever is left will do.
    pub fn ready(&self) -> Option<Extent> {
        let ahead = self.values.len() / MEL_BANDS - self.left;
        let core = ahead.min(self.preset.core * ROW_FRAMES);
        let right = (ahead - core).min(self.preset.right * ROW_FRAMES);
        let is_whole = core + right == (self.preset.core + self.preset.right) * ROW_FRAMES;
        let extent = Extent { left: self.left, core, right };
        (core > 0 && (is_whole || self.mel.is_none())).then_some(extent)
    }

    pub fn features(&self, extent: Extent) -> Array2<f32> {
        let values = self.values.range(..extent.frames() * MEL_BANDS).copied().collect();
        Array2::from_shape_vec((extent.frames(), MEL_BANDS), values).expect("frames are whole")
    }

    pub fn advance(&mut self, extent: Extent) {
        let behind = extent.left + extent.core;
        self.left = behind.min(self.preset.left * ROW_FRAMES);
        self.values.drain(..(behind - self.left) * MEL_BANDS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRESET: Preset = Preset { core: 6, left: 1, right: 7, fifo: 40, update_period: 32 };

    #[test]
    fn a_chunk_is_ready_with_the_last_sample_of_its_look_ahead() {
        let mut chunks = Chunks::new(PRESET);
        chunks.push(&[0.0; 16_679]);
        assert_eq!(chunks.ready(), None);
        chunks.push(&[0.0]);
        assert_eq!(chunks.ready(), Some(Extent { left: 0, core: 48, right: 56 }));
    }

    #[test]
    fn the_look_ahead_shrinks_at_the_end() {
        let mut chunks = Chunks::new(PRESET);
        chunks.push(&[0.0; 107 * 160]);
        chunks.finish();
        let mut extents = Vec::new();
        while let Some(extent) = chunks.ready() {
            extents.push((extent.left, extent.core, extent.right));
            chunks.advance(extent);
        }
        assert_eq!(extents, [(0, 48, 56), (8, 48, 11), (8, 11, 0)]);
    }
}
