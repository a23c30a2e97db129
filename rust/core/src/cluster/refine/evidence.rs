//! What the second pass knows about a recording, whoever its speakers turn out to be.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2};

use crate::cluster::first_pass::window_weights;
use crate::extraction::{Extraction, Probes, Track};
use crate::timeline::Stretches;
use crate::vector::unit_rows;

/// Solo speech that has one probe and one set of votes: the unit that gets a label.
pub struct Piece {
    pub frames: Range<usize>,
    pub seconds: f32,
    pub stretch: usize,
    pub probe: Option<usize>,
}

pub struct Evidence<'a> {
    pub extraction: &'a Extraction,
    pub probes: &'a Probes,
    pub tracks: Vec<Track>,
    /// One row for each of `tracks`.
    pub track_directions: Array2<f32>,
    /// Scales each window's seconds so that a second of speech counts once in all.
    pub window_shares: Vec<f32>,
    pub stretches: Stretches,
    pub pieces: Vec<Piece>,
    /// The PLDA's mean, which all voices have in common.
    pub mean: Array1<f32>,
}

impl<'a> Evidence<'a> {
    /// `None` if no solo speech has a probe.
    pub fn new(extraction: &'a Extraction) -> Option<Self> {
        let probes = extraction.probes()?;
        let stretches = Stretches::of(extraction);
        let pieces = pieces(extraction, probes, &stretches);
        pieces.iter().find_map(|piece| piece.probe)?;
        let (tracks, grid) = (extraction.tracks(), extraction.geometry().window);
        let mean = extraction.plda().mean1.mapv(|value| value as f32);
        Some(Self {
            track_directions: unit_rows((extraction.embeddings_of(&tracks) - &mean).view()),
            window_shares: window_weights(extraction)
                .iter()
                .map(|weight| (weight * grid.step / grid.duration) as f32)
                .collect(),
            extraction,
            probes,
            tracks,
            stretches,
            pieces,
            mean,
        })
    }

    /// Raw embeddings as unit vectors from the mean, where cosines separate voices best.
    pub fn directions(&self, raw: ArrayView2<f32>) -> Array2<f32> {
        unit_rows((&raw - &self.mean).view())
    }
}

fn pieces(extraction: &Extraction, probes: &Probes, stretches: &Stretches) -> Vec<Piece> {
    let grid = extraction.geometry().frame;
    let cell = |frame: usize| ((grid.centre(frame) + grid.step / 2.0) / Probes::STEP) as u32;
    let mut pieces = Vec::new();
    for (index, stretch) in stretches.0.iter().enumerate() {
        let mut start = stretch.frames.start;
        let solo = extraction.count()[start] == 1;
        while solo && start < stretch.frames.end && grid.centre(start) < extraction.duration() {
            let end = (start..stretch.frames.end)
                .find(|&frame| cell(frame) != cell(start))
                .unwrap_or(stretch.frames.end);
            let seconds = ((end - start) as f64 * grid.step) as f32;
            pieces.push(Piece {
                frames: start..end,
                seconds,
                stretch: index,
                probe: probes.near(cell(start)),
            });
            start = end;
        }
    }
    pieces
}
