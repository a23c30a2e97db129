//! Centroids for the speakers that the clusters may be hiding.

use ndarray::{Array1, Array2, Axis, aview1};

use super::clusters::Clusters;
use super::embeddings::BLOCK;
use super::speech::Speech;
use crate::extraction::Scale;
use crate::grid::EMBEDDING_DIM;
use crate::math::product::PackedRows;
use crate::math::vector::{add_scaled, argmax, dot, normalise, slices, unit_rows};

/// An embedding with a lower cosine to every centroid may be somebody new.
const OUTLIER_COSINE: f32 = 0.55;
/// Centroids to propose for outliers, and one more for each cluster.
const OUTLIERS: usize = 32;
/// The most embeddings that one search looks at.
const MAX_SAMPLE: usize = 3000;
const ITERATIONS: usize = 5;

/// For alike voices: rows `2k` and `2k + 1` are the centroids of the two halves of cluster `k`.
///
/// A half may be zeros.
pub fn halves(speech: &Speech, clusters: &Clusters) -> Array2<f32> {
    let mut members = vec![Vec::new(); clusters.len()];
    for (embedding, label) in speech.labelled(&clusters.labels) {
        members[label].push(embedding);
    }
    let mut centroids = Array2::zeros((0, EMBEDDING_DIM));
    for members in members {
        let stride = members.len().div_ceil(MAX_SAMPLE).max(1);
        let sample: Vec<usize> = members.into_iter().step_by(stride).collect();
        let pair = two_means(&speech.embeddings.select(&sample));
        centroids.append(Axis(0), pair.view()).expect("the widths agree");
    }
    centroids
}

/// `[2, 256]` centroids by spherical 2-means, from a cut across the first principal component.
fn two_means(rows: &Array2<f32>) -> Array2<f32> {
    let mut centroids = Array2::zeros((2, EMBEDDING_DIM));
    let Some(mean) = rows.mean_axis(Axis(0)) else { return centroids };
    let centred = rows - mean;
    let mut sides = centred.dot(&principal_component(&centred));
    for _ in 0..ITERATIONS {
        let is_first = sides.mapv(|side| f32::from(side >= 0.0));
        centroids.row_mut(0).assign(&weighted_sum(rows, &is_first));
        centroids.row_mut(1).assign(&weighted_sum(rows, &(1.0 - is_first)));
        centroids = unit_rows(centroids);
        sides = rows.dot(&(&centroids.row(0) - &centroids.row(1)));
    }
    centroids
}

/// By power iteration, from the longest row.
fn principal_component(centred: &Array2<f32>) -> Array1<f32> {
    let longest = argmax(centred.rows().into_iter().map(|row| row.dot(&row))).unwrap_or(0);
    let mut component = centred.row(longest).to_owned();
    for _ in 0..4 * ITERATIONS {
        component = weighted_sum(centred, &centred.dot(&component));
        normalise(component.as_slice_mut().expect("a new vector is contiguous"));
    }
    component
}

fn weighted_sum(rows: &Array2<f32>, weights: &Array1<f32>) -> Array1<f32> {
    let mut sum = vec![0.0; rows.ncols()];
    for (row, &weight) in slices(rows).into_iter().zip(weights) {
        add_scaled(&mut sum, weight, row);
    }
    sum.into()
}

/// For brief speakers: the centroids, and more by mean shift from the embeddings that fit worst.
pub fn with_outliers(speech: &Speech, clusters: &Clusters) -> Array2<f32> {
    let mut centroids = clusters.centroids();
    let (sample, mut fits) = worst_fitting(speech, &centroids);
    let sample = slices(&sample);
    for _ in 0..OUTLIERS + clusters.len() {
        let worst = argmax(fits.iter().map(|fit| -fit));
        let Some(worst) = worst.filter(|&at| fits[at] < OUTLIER_COSINE) else { break };
        let centroid = mean_shift(&sample, &fits, sample[worst]);
        for (fit, row) in fits.iter_mut().zip(&sample) {
            *fit = fit.max(dot(row, &centroid));
        }
        fits[worst] = 1.0;
        centroids.push_row(aview1(&centroid)).expect("the widths agree");
    }
    centroids
}

/// Moves from `start` to the centroid of the rows that prefer it to their present best fit.
fn mean_shift(rows: &[&[f32]], fits: &[f32], start: &[f32]) -> Vec<f32> {
    let mut centroid = start.to_vec();
    for _ in 0..ITERATIONS {
        let mut sum = vec![0.0; EMBEDDING_DIM];
        for (row, &fit) in rows.iter().zip(fits) {
            if dot(row, &centroid) > fit {
                add_scaled(&mut sum, 1.0, row);
            }
        }
        normalise(&mut sum);
        centroid = sum;
    }
    centroid
}

/// The directions that fit worst, each with its best cosine to a centroid.
fn worst_fitting(speech: &Speech, centroids: &Array2<f32>) -> (Array2<f32>, Vec<f32>) {
    let (embeddings, mut fits) = (&speech.embeddings, Vec::new());
    let centroids = PackedRows::new(centroids.view());
    for first in (0..embeddings.len()).step_by(BLOCK) {
        let block = first..embeddings.len().min(first + BLOCK);
        let cosines = centroids.products(embeddings.directions(Scale::Whole, block).view());
        fits.extend(cosines.fold_axis(Axis(1), -1.0f32, |best, &cosine| best.max(cosine)));
    }
    // Neighbours are nearly the same, so a long recording can spare three in four.
    let stride = fits.len().div_ceil(MAX_SAMPLE).clamp(1, 4);
    let mut ranked: Vec<(usize, f32)> = fits.into_iter().enumerate().step_by(stride).collect();
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (chosen, fits): (Vec<usize>, Vec<f32>) = ranked.into_iter().take(MAX_SAMPLE).unzip();
    (embeddings.select(&chosen), fits)
}
