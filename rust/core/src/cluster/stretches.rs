//! The output frames, cut wherever any window's opinion changes.
//!
//! Within a stretch every frame gets the same votes, however the local speakers are labelled, so
//! reconstruction costs one tally a stretch and no frames-by-speakers matrix.

use std::ops::Range;

use crate::extraction::{Activity, Extraction};
use crate::grid::{Geometry, SLOTS};

/// Frames over which the same local speakers talk and the same windows listen.
#[derive(Clone, Debug)]
pub struct Stretch {
    /// Output frames.
    pub frames: Range<usize>,
    /// The rows of the local speakers that talk, ascending.
    pub rows: Vec<u32>,
    /// The windows that cover it.
    pub windows: usize,
}

impl Stretch {
    /// Each voted-for speaker with its votes, most first and then the lowest index first.
    ///
    /// A window votes once for a speaker, even if two of its slots have that label.
    pub fn tally(&self, labels: &[Option<usize>], votes: &mut Vec<(usize, usize)>) {
        votes.clear();
        for rows in self.rows.chunk_by(|a, b| a / SLOTS as u32 == b / SLOTS as u32) {
            for (at, &row) in rows.iter().enumerate() {
                let label = labels[row as usize];
                let repeated = rows[..at].iter().any(|&earlier| labels[earlier as usize] == label);
                let Some(speaker) = label.filter(|_| !repeated) else { continue };
                match votes.iter_mut().find(|vote| vote.0 == speaker) {
                    Some(vote) => vote.1 += 1,
                    None => votes.push((speaker, 1)),
                }
            }
        }
        votes.sort_unstable_by_key(|&(speaker, votes)| (std::cmp::Reverse(votes), speaker));
    }

    /// The mean number of distinct speakers that the covering windows vote for, rounded half to even.
    pub fn voted_count(&self, votes: &[(usize, usize)]) -> usize {
        self.share(votes.iter().map(|vote| vote.1).sum()).round_ties_even() as usize
    }

    /// `votes` as a share of the covering windows.
    pub fn share(&self, votes: usize) -> f32 {
        votes as f32 / self.windows as f32
    }
}

/// Every stretch in which some local speaker talks, in time order.
pub struct Stretches(pub Vec<Stretch>);

impl Stretches {
    /// The stretches of a whole extraction.
    pub fn of(extraction: &Extraction) -> Self {
        Self::new(extraction.activity(), extraction.geometry())
    }

    /// The stretches of some windows.
    pub fn new(activity: &Activity, geometry: Geometry) -> Self {
        // Each window's runs of equal frames, as (frame, window, the set from there on).
        let mut changes = Vec::new();
        for (window, (index, frames)) in activity.windows().enumerate() {
            let mut frame = geometry.first_frame(index);
            for run in frames.chunk_by(|a, b| a == b) {
                changes.push((frame, window, Some(run[0])));
                frame += run.len();
            }
            changes.push((frame, window, None));
        }
        changes.sort_by_key(|change| change.0);

        let mut covering = std::collections::BTreeMap::new();
        let mut stretches = Vec::new();
        for &[(frame, window, set), (next_frame, ..)] in changes.array_windows() {
            match set {
                Some(set) => covering.insert(window, set),
                None => covering.remove(&window),
            };
            if frame == next_frame {
                continue;
            }
            let mut rows = Vec::with_capacity(covering.len());
            for (window, set) in &covering {
                rows.extend(
                    (0..SLOTS)
                        .filter(|slot| set >> slot & 1 == 1)
                        .map(|slot| (window * SLOTS + slot) as u32),
                );
            }
            if !rows.is_empty() {
                stretches.push(Stretch {
                    frames: frame..next_frame,
                    rows,
                    windows: covering.len(),
                });
            }
        }
        Self(stretches)
    }
}
