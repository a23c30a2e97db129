//! A recording's solo speech, cut into the segments that get labels.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use half::f16;
use ndarray::Axis;

use super::embeddings::Embeddings;
use crate::cluster::stretches::Stretches;
use crate::extraction::{Extraction, ShortWindows};
use crate::grid::SLOTS;

/// Solo speech within one stretch and one cell, so that it has one embedding and one set of votes.
pub struct Segment {
    pub frames: Range<usize>,
    pub seconds: f32,
    pub stretch: usize,
    cell: u32,
    pub embedding: Option<usize>,
    /// Whether a pause or an overlap comes just before it.
    pub follows_break: bool,
}

/// For each cluster that talks alone in a window, its seconds under each local speaker.
pub type LocalSeconds = BTreeMap<usize, [f32; SLOTS]>;

/// All that is known before there are labels.
pub struct Speech<'a> {
    pub extraction: &'a Extraction,
    pub stretches: Stretches,
    pub segments: Vec<Segment>,
    pub embeddings: Embeddings<'a>,
    /// For each embedding, the longest segment that uses it.
    owners: Vec<Option<usize>>,
}

impl<'a> Speech<'a> {
    /// `None` if no solo speech has an embedding.
    pub fn new(extraction: &'a Extraction) -> Option<Self> {
        let stretches = Stretches::of(extraction);
        let mut segments = segments(extraction, &stretches);
        let windows = match extraction.short_windows() {
            Some(windows) => Cow::Borrowed(windows),
            None => Cow::Owned(from_local_speakers(extraction, &stretches, &segments)),
        };
        let mut owners: Vec<Option<usize>> = vec![None; windows.cells.len()];
        for at in 0..segments.len() {
            segments[at].embedding = windows.near(segments[at].cell);
            let Some(embedding) = segments[at].embedding else { continue };
            if owners[embedding].is_none_or(|owner| segments[owner].seconds < segments[at].seconds)
            {
                owners[embedding] = Some(at);
            }
        }
        let mean = extraction.plda().mean1.mapv(|value| value as f32);
        let embeddings = Embeddings::new(windows, mean);
        let speech = Self { extraction, stretches, segments, embeddings, owners };
        speech.owners.iter().any(Option::is_some).then_some(speech)
    }

    /// Each embedding that a segment uses, with that segment's label.
    pub fn labelled(&self, labels: &[usize]) -> Vec<(usize, usize)> {
        let owners = self.owners.iter().enumerate();
        owners.filter_map(|(embedding, owner)| Some((embedding, labels[(*owner)?]))).collect()
    }

    /// How `labels` fall on the local speakers of each of the segmenter's windows.
    pub fn local_seconds(&self, labels: &[usize]) -> Vec<LocalSeconds> {
        let mut seconds = vec![LocalSeconds::new(); self.extraction.activity().window_index.len()];
        for (segment, &label) in self.segments.iter().zip(labels) {
            let rows = &self.stretches.0[segment.stretch].rows;
            for talking in rows.chunk_by(|a, b| a / SLOTS as u32 == b / SLOTS as u32) {
                if let &[row] = talking {
                    let (window, slot) = (row as usize / SLOTS, row as usize % SLOTS);
                    seconds[window].entry(label).or_default()[slot] += segment.seconds;
                }
            }
        }
        seconds
    }
}

fn segments(extraction: &Extraction, stretches: &Stretches) -> Vec<Segment> {
    let grid = extraction.geometry().frame;
    let cell = |frame: usize| ((grid.centre(frame) + grid.step / 2.0) / ShortWindows::STEP) as u32;
    let mut segments: Vec<Segment> = Vec::new();
    for (index, stretch) in stretches.0.iter().enumerate() {
        let Range { mut start, end: last } = stretch.frames;
        let is_solo = extraction.count()[start] == 1;
        while is_solo && start < last && grid.centre(start) < extraction.duration() {
            let end = (start..last).find(|&frame| cell(frame) != cell(start)).unwrap_or(last);
            segments.push(Segment {
                frames: start..end,
                seconds: ((end - start) as f64 * grid.step) as f32,
                stretch: index,
                cell: cell(start),
                embedding: None,
                follows_break: segments.last().is_none_or(|before| before.frames.end < start),
            });
            start = end;
        }
    }
    segments
}

/// For an extraction without short windows: in each cell, the mean of the local speakers who talk.
fn from_local_speakers(
    extraction: &Extraction,
    stretches: &Stretches,
    segments: &[Segment],
) -> ShortWindows {
    let mut windows = ShortWindows::default();
    for cell in segments.chunk_by(|a, b| a.cell == b.cell) {
        let rows = &stretches.0[cell[cell.len() / 2].stretch].rows;
        let rows: Vec<usize> = rows.iter().map(|&row| row as usize).collect();
        let talking = extraction.embeddings().select(Axis(0), &rows);
        let mean = talking.mean_axis(Axis(0)).expect("somebody talks in a stretch");
        windows.cells.push(cell[0].cell);
        windows.seconds.push(ShortWindows::SPAN);
        let narrowed = |&value: &f32| f16::from_f32(value).clamp(f16::MIN, f16::MAX);
        windows.embeddings.extend(mean.iter().map(narrowed));
    }
    windows
}
