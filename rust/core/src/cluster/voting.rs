//! community-1's reconstruction: each local speaker goes to a centroid, and the windows vote.

use ndarray::{Array2, Axis, Slice};

use super::first_pass::assign;
use super::reconstruction::Reconstruction;
use super::stretches::Stretches;
use crate::extraction::{Extraction, LocalSpeaker};
use crate::math::product::inner_products;
use crate::math::vector::unit_rows;
use crate::timeline::Diarized;

/// The speaker of each row of the extraction's embeddings, from each local speaker's direction.
pub fn labels(
    extraction: &Extraction,
    local_speakers: &[LocalSpeaker],
    directions: &Array2<f32>,
    centroids: &Array2<f32>,
) -> Vec<Option<usize>> {
    let cosines = inner_products(directions.view(), unit_rows(centroids.view()).view());
    assign(local_speakers, cosines.view(), extraction.embeddings().nrows())
}

/// The result for some raw centroids. If `most_at_once` is more than their number, overlap beyond
/// them goes to speakers without an embedding, as it does in pyannote.
pub fn reconstruct(
    extraction: &Extraction,
    centroids: &Array2<f32>,
    most_at_once: usize,
) -> Diarized {
    let local_speakers = extraction.local_speakers();
    let directions = unit_rows(extraction.embeddings_of(&local_speakers));
    let (labels, mut votes) =
        (labels(extraction, &local_speakers, &directions, centroids), Vec::new());
    let mut turns = Reconstruction::new(extraction);
    for stretch in &Stretches::of(extraction).0 {
        stretch.tally(&labels, &mut votes);
        let count = usize::from(extraction.count()[stretch.frames.start]);
        turns.add_voted(stretch, &votes, count.min(most_at_once));
    }
    turns.finish(centroids.view())
}

/// The result for as many of `centroids` as `most` allows, where there is nothing to choose them by.
pub fn reconstruct_first(
    extraction: &Extraction,
    centroids: &Array2<f32>,
    most: usize,
) -> Diarized {
    let kept = centroids.slice_axis(Axis(0), Slice::from(..most.min(centroids.nrows())));
    reconstruct(extraction, &kept.to_owned(), kept.nrows())
}
