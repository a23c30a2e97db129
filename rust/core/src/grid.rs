//! Where windows and frames lie in time, and how many of them we accept.

use thiserror::Error;

/// Samples a second of all audio in this crate.
pub const SAMPLE_RATE: usize = 16_000;
/// Samples in one segmentation window.
pub const WINDOW_SAMPLES: usize = 160_000;
/// Frames that the segmenter emits for one window.
pub const WINDOW_FRAMES: usize = 589;
/// Local speakers that one window can hold.
pub const SLOTS: usize = 3;
/// Values in a speaker embedding.
pub const EMBEDDING_DIM: usize = 256;

/// Most output frames in one extraction: 19.6 hours on the default grid.
pub const MAX_FRAMES: usize = 1 << 22;
/// Most windows in one extraction.
pub const MAX_WINDOWS: usize = 70_770;
/// Most bytes of tensors in one extraction, counted at 8 bytes an activity cell.
pub const MAX_TENSOR_BYTES: usize = 1_226_302_560;

/// Equal spans at a regular step, all in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// Where the first span begins.
    pub start: f64,
    /// The length of each span.
    pub duration: f64,
    /// The distance between the beginnings of neighbours.
    pub step: f64,
}

impl Grid {
    /// The segmenter's frames.
    pub const FRAMES: Self = Self { start: 0.0, duration: 0.061_937_5, step: 0.016_875 };

    /// Ten-second windows, `step_samples` apart.
    pub fn windows(step_samples: usize) -> Self {
        Self { start: 0.0, duration: seconds(WINDOW_SAMPLES), step: seconds(step_samples) }
    }

    /// The middle of span `index`.
    pub fn centre(&self, index: usize) -> f64 {
        self.start + index as f64 * self.step + self.duration / 2.0
    }
}

/// The duration of `samples` samples.
pub fn seconds(samples: usize) -> f64 {
    samples as f64 / SAMPLE_RATE as f64
}

/// The two grids of an extraction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometry {
    /// The segmenter's windows.
    pub window: Grid,
    /// The output frames.
    pub frame: Grid,
}

impl Geometry {
    /// The segmenter's own frames, with windows `step_samples` apart.
    pub fn with_step(step_samples: usize) -> Self {
        Self { window: Grid::windows(step_samples), frame: Grid::FRAMES }
    }

    /// The output frame on which a window begins.
    pub fn first_frame(&self, window: usize) -> usize {
        (window as f64 * self.window.step / self.frame.step).round_ties_even() as usize
    }

    /// The output frame closest in time to a window's first frame.
    pub(crate) fn closest_frame(&self, window: usize) -> f64 {
        let half = self.frame.duration / 2.0;
        let time = self.window.start + window as f64 * self.window.step + half;
        ((time - self.frame.start - half) / self.frame.step).round_ties_even()
    }

    /// Output frames up to the end of `last_window`, unless there are too many to represent.
    pub fn output_frames(&self, last_window: usize) -> Option<usize> {
        let span = self.window.duration + last_window as f64 * self.window.step;
        let frames = (span / self.frame.step).round_ties_even() + 1.0;
        (frames < usize::MAX as f64).then_some(frames as usize)
    }
}

/// Windows needed to cover `samples`; the last one may need padding.
pub fn window_count(samples: usize, step_samples: usize) -> usize {
    1 + samples.saturating_sub(WINDOW_SAMPLES).div_ceil(step_samples)
}

/// A recording that is past one of the size limits.
#[derive(Debug, Error, PartialEq)]
pub enum LimitError {
    /// More than [`MAX_FRAMES`].
    #[error("the audio is too long: over {0:.1} hours, and the limit is 19.6; split it")]
    Frames(f64),
    /// More than [`MAX_WINDOWS`].
    #[error("the audio needs {0} windows and the limit is {MAX_WINDOWS}; use a wider step")]
    Windows(usize),
    /// More than [`MAX_TENSOR_BYTES`].
    #[error("the audio needs {0} bytes of tensors and the limit is {MAX_TENSOR_BYTES}; split it")]
    Bytes(usize),
}

/// Refuses a recording of `samples` whose extraction would be too large.
pub fn check_limits(samples: usize, step_samples: usize) -> Result<(), LimitError> {
    let windows = window_count(samples, step_samples);
    let frames = Geometry::with_step(step_samples).output_frames(windows - 1);
    if frames.is_none_or(|frames| frames > MAX_FRAMES) {
        return Err(LimitError::Frames((seconds(samples) / 360.0).floor() / 10.0));
    }
    if windows > MAX_WINDOWS {
        return Err(LimitError::Windows(windows));
    }
    let bytes = windows * SLOTS * (WINDOW_FRAMES * 8 + EMBEDDING_DIM * 4);
    if bytes > MAX_TENSOR_BYTES {
        return Err(LimitError::Bytes(bytes));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_fall_on_the_published_frames() {
        let geometry = Geometry::with_step(SAMPLE_RATE);
        assert_eq!([0, 1, 2].map(|window| geometry.first_frame(window)), [0, 59, 119]);
        assert_eq!(geometry.output_frames(0), Some(594));
        assert_eq!(geometry.output_frames(20), Some(1779));
    }

    #[test]
    fn a_partial_step_adds_one_window() {
        let counts = [1, 160_000, 160_001, 176_000].map(|samples| window_count(samples, 16_000));
        assert_eq!(counts, [1, 1, 2, 2]);
    }

    #[test]
    fn limits_are_checked_in_order() {
        let hour = 3600 * SAMPLE_RATE;
        assert_eq!(check_limits(19 * hour, 16_000), Ok(()));
        assert_eq!(check_limits(20 * hour, 1), Err(LimitError::Frames(20.0)));
        assert!(matches!(check_limits(hour, 160), Err(LimitError::Windows(_))));
    }
}
