//! Clusters of segments, and their centroids.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis};

use super::embeddings::BLOCK;
use super::speech::Speech;
use crate::extraction::Scale;
use crate::grid::EMBEDDING_DIM;
use crate::math::vector::{add_scaled, slices, unit_rows};

/// A label for each segment. A cluster may be empty.
#[derive(Clone)]
pub struct Clusters {
    pub labels: Vec<usize>,
    /// `[clusters, 256]` weighted sums of the directions of whole windows.
    pub sums: Array2<f32>,
}

impl Clusters {
    pub fn new(speech: &Speech, labels: Vec<usize>, clusters: usize) -> Self {
        let directions = |block| speech.embeddings.directions(Scale::Whole, block);
        Self { sums: weighted_sums(speech, &labels, clusters, directions), labels }
    }

    pub fn len(&self) -> usize {
        self.sums.nrows()
    }

    /// `[clusters, 256]` unit directions, with zeros for an empty cluster.
    pub fn centroids(&self) -> Array2<f32> {
        unit_rows(self.sums.view())
    }

    /// The same of the fine embeddings, which all lie a little to one side of the whole ones.
    pub fn fine_centroids(&self, speech: &Speech) -> Array2<f32> {
        let directions = |block| speech.embeddings.directions(Scale::Fine, block);
        unit_rows(weighted_sums(speech, &self.labels, self.len(), directions))
    }

    /// `[clusters, 256]` weighted means of the raw embeddings.
    pub fn raw_centroids(&self, speech: &Speech) -> Array2<f32> {
        let mut weights = Array1::from_elem(self.len(), f32::MIN_POSITIVE);
        for (embedding, label) in speech.labelled(&self.labels) {
            weights[label] += speech.embeddings.weights[embedding];
        }
        let raw = |block| speech.embeddings.windows.rows(Scale::Whole, block);
        weighted_sums(speech, &self.labels, self.len(), raw) / weights.insert_axis(Axis(1))
    }
}

fn weighted_sums(
    speech: &Speech,
    labels: &[usize],
    clusters: usize,
    rows: impl Fn(Range<usize>) -> Array2<f32>,
) -> Array2<f32> {
    let mut sums = Array2::zeros((clusters, EMBEDDING_DIM));
    for block in speech.labelled(labels).chunk_by(|a, b| a.0 / BLOCK == b.0 / BLOCK) {
        let first = block[0].0;
        let rows = rows(first..block[block.len() - 1].0 + 1);
        let rows = slices(&rows);
        for &(embedding, label) in block {
            let sum = sums.row_mut(label).into_slice().expect("a row is contiguous");
            add_scaled(sum, speech.embeddings.weights[embedding], rows[embedding - first]);
        }
    }
    sums
}
