//! One error for each way in which parts can fail to make an extraction.

use thiserror::Error;

use crate::grid::{Grid, MAX_FRAMES};
use crate::plda::Unusable;

/// A failed check. The first fourteen variants are in the order of the checks.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each message documents its variant and fields")]
pub enum ExtractionError {
    #[error("{part} is empty")]
    Empty { part: &'static str },
    #[error("the {part} grid needs a finite start and a positive duration and step: {grid:?}")]
    BadGrid { part: &'static str, grid: Grid },
    #[error("{part} has {length} values, which does not fit {windows} windows of {frames} frames")]
    WrongLength { part: &'static str, length: usize, windows: usize, frames: usize },
    #[error("the grids give more output frames than can be represented")]
    FramesOverflow,
    #[error("count has {length} frames, but the grids give {expected}")]
    CountLength { length: usize, expected: usize },
    #[error("the grids give {frames} output frames, and the limit is {MAX_FRAMES}")]
    TooManyFrames { frames: usize },
    #[error("the frame step {step:e} is not a finite, positive float32")]
    FrameStep { step: f64 },
    #[error("window {window} is counted on frame {counted} but reconstructed on frame {placed}")]
    Misplaced { window: usize, counted: usize, placed: f64 },
    #[error("segmentations[{window}, {frame}, {slot}] is {value}, not 0 or 1")]
    NotBinary { window: usize, frame: usize, slot: usize, value: f32 },
    #[error("embeddings[{window}, {slot}] belongs to an active slot, but {reason}")]
    UnusableEmbedding { window: usize, slot: usize, reason: Unusable },
    #[error("count[{frame}] is {given}, but the segmentations give {derived}")]
    CountMismatch { frame: usize, given: u8, derived: u8 },
    #[error("embeddings[{window}, {slot}, {component}] is {value}")]
    NotFinite { window: usize, slot: usize, component: usize, value: f32 },
    #[error("the centre of frame {frame}, {centre}, is not finite and later than the one before")]
    FrameCentres { frame: usize, centre: f64 },
    #[error("the last window ends on frame {end}, past the {frames} output frames")]
    WindowOverrun { end: usize, frames: usize },
    #[error("window_index needs one entry for each window, strictly ascending")]
    WindowIndex,
    #[error("the duration {duration} is not finite and positive")]
    Duration { duration: f64 },
    #[error("the short-window embeddings {problem}")]
    ShortWindows { problem: &'static str },
}

impl ExtractionError {
    /// The check's number, from 1; those after 14 concern the optional parts.
    pub fn check(&self) -> u8 {
        match self {
            Self::Empty { .. } => 1,
            Self::BadGrid { .. } => 2,
            Self::WrongLength { .. } => 3,
            Self::FramesOverflow => 4,
            Self::CountLength { .. } => 5,
            Self::TooManyFrames { .. } => 6,
            Self::FrameStep { .. } => 7,
            Self::Misplaced { .. } => 8,
            Self::NotBinary { .. } => 9,
            Self::UnusableEmbedding { .. } => 10,
            Self::CountMismatch { .. } => 11,
            Self::NotFinite { .. } => 12,
            Self::FrameCentres { .. } => 13,
            Self::WindowOverrun { .. } => 14,
            Self::WindowIndex => 15,
            Self::Duration { .. } => 16,
            Self::ShortWindows { .. } => 17,
        }
    }
}
