//! The second pass: relabels speech from the probes, finds the speakers that the first pass
//! absorbed, and rejoins those that it split.
//!
//! Speakers are proposed generously wherever speech fits nobody, and then merged back unless their
//! voices differ by more than their length of speech can explain.

mod cast;
mod counts;
mod evidence;
mod proposals;
mod relabel;

use super::first_pass::first_pass;
use super::reconstruction::{Reconstruction, overlap_proves_two};
use super::{Bounds, ClusterOptions};
use crate::extraction::Extraction;
use crate::timeline::Diarized;
use cast::Cast;
use evidence::Evidence;
use relabel::Votes;

/// A second round finds speakers who hid inside one that the first round found.
const ROUNDS: usize = 2;
/// A probe with a lower cosine to every speaker may be somebody new.
const UNEXPLAINED: f32 = 0.6;

/// The refined result, unless the extraction has no probe to go by.
pub fn diarize(
    extraction: &Extraction,
    bounds: Bounds,
    options: ClusterOptions,
) -> Option<Diarized> {
    let evidence = Evidence::new(extraction)?;
    let mut cast = Cast::established(&evidence, first_pass(extraction, &evidence.tracks, options));
    for _ in 0..ROUNDS {
        cast.propose(proposals::proposals(&cast, UNEXPLAINED));
        // The tracks would vote for the speakers who absorbed the newcomers.
        cast.relabel(Votes::Ignored);
        cast.relabel(Votes::Ignored);
        cast.merge_same_voices();
        cast.relabel(Votes::Counted);
        cast.merge_same_voices();
    }
    cast.relabel(Votes::Counted);
    if cast.len() == 1 && overlap_proves_two(extraction) {
        counts::add_outlier(&mut cast);
    }
    let unbounded = reconstruct(&cast);
    if bounds.contains(unbounded.speakers()) {
        return Some(unbounded);
    }
    counts::meet(&mut cast, bounds);
    Some(reconstruct(&cast))
}

/// Solo speech keeps its label; overlap goes by the tracks' votes.
fn reconstruct(cast: &Cast) -> Diarized {
    let Evidence { extraction, stretches, pieces, .. } = cast.evidence;
    let (track_labels, mut votes) = (cast.track_labels(), Vec::new());
    let mut solos = pieces.iter().zip(&cast.labels).zip(&cast.certainty).peekable();
    let mut turns = Reconstruction::new(extraction);
    for (index, stretch) in stretches.0.iter().enumerate() {
        let count = usize::from(extraction.count()[stretch.frames.start]);
        stretch.tally(&track_labels, &mut votes);
        if count != 1 {
            turns.add_voted(stretch, &votes, count.min(cast.len()));
        }
        let speech = stretch.share(stretch.rows.len()).min(1.0);
        while let Some(((piece, &speaker), certainty)) =
            solos.next_if(|((piece, _), _)| piece.stretch == index)
        {
            turns.add(&piece.frames, [(speaker, speech * certainty)]);
        }
    }
    turns.finish(cast.raw_centroids().view())
}
