//! The fourteen checks that stand between loose arrays and an [`Extraction`].

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::Array2;

use super::ExtractionError as Error;
use super::{Activity, Extraction, ShortWindows, SlotSet};
use crate::grid::{EMBEDDING_DIM, Geometry, Grid, MAX_FRAMES, SLOTS};
use crate::math::vector::vectorised;
use crate::plda::Plda;

/// The segmentations, in either of their forms.
pub enum Cells<'a> {
    /// `[windows, frames, 3]` zeros and ones.
    Dense(&'a [f32]),
    /// `[windows, frames]`, one bit a slot.
    Packed(Cow<'a, [SlotSet]>),
}

/// Unchecked parts of an extraction.
pub struct Parts<'a> {
    /// How many windows ran.
    pub windows: usize,
    /// Frames in each window.
    pub frames: usize,
    /// Who talks when in each window.
    pub segmentations: Cells<'a>,
    /// `[windows, 3, 256]`.
    pub embeddings: Cow<'a, [f32]>,
    /// Speakers in each output frame; derived if absent.
    pub count: Option<&'a [u8]>,
    /// Each window's place on the grid; the first `windows` places if absent.
    pub window_index: Option<Vec<usize>>,
    /// The two grids.
    pub geometry: Geometry,
    /// Seconds of audio; up to the last frame's centre if absent.
    pub duration: Option<f64>,
    /// The PLDA that goes with the embeddings.
    pub plda: Arc<Plda>,
    /// The short-window embeddings.
    pub short_windows: Option<ShortWindows>,
}

fn ensure(holds: bool, error: impl FnOnce() -> Error) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(error()) }
}

fn none(fault: Option<Error>) -> Result<(), Error> {
    fault.map_or(Ok(()), Err)
}

impl Parts<'_> {
    /// Runs every check in order, and reports the first that fails.
    pub fn check(self) -> Result<Extraction, Error> {
        let Self { windows, frames, geometry, .. } = self;
        let output_frames = self.check_sizes()?;
        let window_index = self.window_index.unwrap_or_else(|| (0..windows).collect());
        geometry.check_placement(window_index.iter().copied())?;
        let activity = Activity { frames, window_index, sets: self.segmentations.pack(frames)? };
        check_usable(&activity, &self.embeddings, &self.plda)?;
        let count = activity.count(geometry, output_frames);
        none(self.count.and_then(|given| count_mismatch(given, &count)))?;
        none(first_not_finite(&self.embeddings))?;
        none(first_bad_centre(geometry.frame, output_frames))?;
        geometry.check_last_window(activity.window_index[windows - 1], frames)?;

        let ascending = activity.window_index.is_sorted_by(|a, b| a < b);
        ensure(ascending, || Error::WindowIndex)?;
        let duration = self.duration.unwrap_or(geometry.frame.centre(output_frames - 1));
        ensure(duration.is_finite() && duration > 0.0, || Error::Duration { duration })?;
        none(
            self.short_windows
                .as_ref()
                .and_then(ShortWindows::problem)
                .map(|problem| Error::ShortWindows { problem }),
        )?;

        let embeddings =
            Array2::from_shape_vec((windows * SLOTS, EMBEDDING_DIM), self.embeddings.into_owned())
                .expect("the length was checked");
        Ok(Extraction {
            activity,
            embeddings,
            count,
            geometry,
            duration,
            plda: self.plda,
            short_windows: self.short_windows,
        })
    }

    /// Checks 1 to 7, which bound every later allocation. Returns the number of output frames.
    fn check_sizes(&self) -> Result<usize, Error> {
        let Self { windows, frames, geometry, .. } = *self;
        ensure(windows > 0 && frames > 0, || Error::Empty { part: "segmentations" })?;
        ensure(self.count.is_none_or(|count| !count.is_empty()), || Error::Empty {
            part: "count",
        })?;

        for (part, grid) in [("window", geometry.window), ("frame", geometry.frame)] {
            let finite =
                [grid.start, grid.duration, grid.step].iter().all(|value| value.is_finite());
            ensure(finite && grid.duration > 0.0 && grid.step > 0.0, || Error::BadGrid {
                part,
                grid,
            })?;
        }

        let (cells, cells_per_frame) = match &self.segmentations {
            Cells::Dense(cells) => (cells.len(), SLOTS),
            Cells::Packed(sets) => (sets.len(), 1),
        };
        for (part, length, dimensions) in [
            ("segmentations", cells, [frames, cells_per_frame]),
            ("embeddings", self.embeddings.len(), [SLOTS, EMBEDDING_DIM]),
        ] {
            let expected = dimensions.into_iter().try_fold(windows, usize::checked_mul);
            ensure(expected == Some(length), || Error::WrongLength {
                part,
                length,
                windows,
                frames,
            })?;
        }

        ensure(self.window_index.as_ref().is_none_or(|index| index.len() == windows), || {
            Error::WindowIndex
        })?;
        let last = self.window_index.as_ref().map_or(windows - 1, |index| index[windows - 1]);
        let expected = geometry.output_frames(last).ok_or(Error::FramesOverflow)?;
        let length = self.count.map_or(expected, <[u8]>::len);
        ensure(length == expected, || Error::CountLength { length, expected })?;
        ensure(expected <= MAX_FRAMES, || Error::TooManyFrames { frames: expected })?;
        let step = geometry.frame.step;
        ensure((step as f32).is_finite() && step as f32 > 0.0, || Error::FrameStep { step })?;
        Ok(expected)
    }
}

impl Geometry {
    /// Check 8: counting and reconstruction put each window on the same frame.
    pub fn check_placement(&self, mut windows: impl Iterator<Item = usize>) -> Result<(), Error> {
        none(windows.find_map(|window| {
            let (counted, placed) = (self.first_frame(window), self.closest_frame(window));
            (counted as f64 != placed).then_some(Error::Misplaced { window, counted, placed })
        }))
    }

    /// Check 14: the last window's last frame is an output frame.
    pub fn check_last_window(&self, last: usize, window_frames: usize) -> Result<(), Error> {
        let frames = self.output_frames(last).ok_or(Error::FramesOverflow)?;
        let end = self.first_frame(last).saturating_add(window_frames);
        ensure(end <= frames, || Error::WindowOverrun { end, frames })
    }
}

impl Cells<'_> {
    /// Check 9: the cells as bits, if each is 0 or 1.
    pub fn pack(self, frames: usize) -> Result<Vec<SlotSet>, Error> {
        let not_binary = |cell: usize, value| {
            let (window, frame) = (cell / SLOTS / frames, cell / SLOTS % frames);
            Error::NotBinary { window, frame, slot: cell % SLOTS, value }
        };
        match self {
            Self::Packed(sets) => match first_where(&sets, |set| set >> SLOTS != 0) {
                Some(at) => {
                    Err(not_binary(at * SLOTS + SLOTS - 1, f32::from(sets[at] >> (SLOTS - 1))))
                }
                None => Ok(sets.into_owned()),
            },
            Self::Dense(cells) => match first_where(cells, |cell| (cell != 0.0) & (cell != 1.0)) {
                Some(at) => Err(not_binary(at, cells[at])),
                None => Ok(super::active_sets(cells, 1.0)),
            },
        }
    }
}

/// `position`, with a first sweep that has no early exit and so can be vectorised.
fn first_where<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> Option<usize> {
    let any = vectorised(|| values.iter().fold(0u32, |any, &value| any | u32::from(test(value))));
    (any != 0).then(|| values.iter().position(|&value| test(value))).flatten()
}

fn check_usable(activity: &Activity, embeddings: &[f32], plda: &Plda) -> Result<(), Error> {
    for (window, rows) in embeddings.as_chunks::<{ SLOTS * EMBEDDING_DIM }>().0.iter().enumerate() {
        let active = activity.window(window).iter().fold(0, |all, set| all | set);
        for (slot, row) in rows.as_chunks::<EMBEDDING_DIM>().0.iter().enumerate() {
            if active >> slot & 1 == 1 {
                plda.validate(row).map_err(|reason| Error::UnusableEmbedding {
                    window,
                    slot,
                    reason,
                })?;
            }
        }
    }
    Ok(())
}

fn count_mismatch(given: &[u8], derived: &[u8]) -> Option<Error> {
    let frame = given.iter().zip(derived).position(|(given, derived)| given != derived)?;
    Some(Error::CountMismatch { frame, given: given[frame], derived: derived[frame] })
}

fn first_not_finite(embeddings: &[f32]) -> Option<Error> {
    let at = first_where(embeddings, |value| !value.is_finite())?;
    let (row, component) = (at / EMBEDDING_DIM, at % EMBEDDING_DIM);
    Some(Error::NotFinite {
        window: row / SLOTS,
        slot: row % SLOTS,
        component,
        value: embeddings[at],
    })
}

fn first_bad_centre(grid: Grid, frames: usize) -> Option<Error> {
    let mut previous = f64::NEG_INFINITY;
    (0..frames).find_map(|frame| {
        let centre = grid.centre(frame);
        let rises = centre.is_finite() && centre > std::mem::replace(&mut previous, centre);
        (!rises).then_some(Error::FrameCentres { frame, centre })
    })
}
