//! Agglomerative clustering with centroid linkage, without an n-by-n matrix.
//!
//! Each cluster remembers only its nearest neighbour. Whole rows of distances are computed in
//! batches by matrix product, for the clusters that will merge soonest, and kept in a small cache.

use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use crate::math::product::{PANEL_ROWS, PackedRows};
use crate::math::vector::vectorised;

/// Rows computed by one matrix product.
const BATCH: usize = 3 * PANEL_ROWS;
const MIN_BATCH: usize = 8;
const MAX_CACHED_ROWS: usize = 4 * BATCH;
/// The weight of a cluster's own distance, beside that of the pair that it points at.
const OWN_URGENCY: f32 = 0.1;
const COLUMNS_PER_TASK: usize = 32 * PANEL_ROWS;

/// Labels each row as SciPy's `fcluster(linkage(points, "centroid"), threshold, "distance") - 1`.
///
/// `points` is in standard layout. The numbering matters too: reconstruction breaks ties in favour of the lower label.
pub fn ahc(points: Array2<f32>, threshold: f64) -> Vec<usize> {
    let leaves = points.nrows();
    let mut clusters = Clusters::new(points);
    let mut children = Vec::with_capacity(leaves);
    // Past the first merge that is too far, every merge joins or contains one that is.
    let mut first_too_far = usize::MAX;
    while let Some((a, b)) = clusters.closest_pair() {
        let node = leaves + children.len();
        if f64::from(clusters.bound[a]) > threshold * threshold {
            first_too_far = first_too_far.min(node);
        }
        children.push([clusters.node[a], clusters.node[b]]);
        clusters.node[a] = node;
        clusters.merge(a, b);
    }

    let mut labels = vec![0; leaves];
    let mut fresh = 0..;
    let root = (leaves + children.len()).checked_sub(1);
    let mut pending = Vec::from_iter(root.map(|root| (root, None)));
    while let Some((node, inherited)) = pending.pop() {
        let label = if node < first_too_far { inherited.or_else(|| fresh.next()) } else { None };
        if node < leaves {
            labels[node] = label.unwrap_or(0);
        } else {
            // SciPy visits merged children before single points, and the older one first.
            let mut pair = children[node - leaves];
            pair.sort_by_key(|&child| (child < leaves, child));
            pending.extend(pair.into_iter().rev().map(|child| (child, label)));
        }
    }
    labels
}

/// All distances are squared. An absorbed cluster has size 0 and is infinitely far from the rest.
struct Clusters {
    centroids: Array2<f32>,
    /// The same, for the products.
    packed: PackedRows,
    squares: Vec<f32>,
    sizes: Vec<f32>,
    /// Each cluster's number in the dendrogram: points first, then merges in order.
    node: Vec<usize>,
    /// The distance to `nearest`, or a lower bound on the nearest's distance if that is unknown.
    bound: Vec<f32>,
    nearest: Vec<u32>,
    /// A lower bound on the distance to all the others. It spares a search when `nearest` merges,
    /// which thousands of points would need each time a large cluster grows.
    runner_up: Vec<f32>,
    cache: Vec<(usize, Vec<f32>)>,
    alive: usize,
}

const UNKNOWN: u32 = u32::MAX;

impl Clusters {
    fn new(points: Array2<f32>) -> Self {
        let count = points.nrows();
        let mut clusters = Self {
            packed: PackedRows::new(points.view()),
            squares: points.rows().into_iter().map(|row| row.dot(&row)).collect(),
            centroids: points,
            sizes: vec![1.0; count],
            node: (0..count).collect(),
            bound: vec![f32::INFINITY; count],
            nearest: vec![UNKNOWN; count],
            runner_up: vec![f32::INFINITY; count],
            cache: Vec::new(),
            alive: count,
        };
        for first in (0..count).step_by(2 * BATCH) {
            let batch: Vec<usize> = (first..count.min(first + 2 * BATCH)).collect();
            let rows = clusters.distances(&batch, first);
            for (&cluster, row) in batch.iter().zip(rows.rows()) {
                let row = row.to_slice().expect("rows are contiguous");
                clusters.offer(cluster, first, row);
            }
        }
        clusters
    }

    /// Distances from each of `batch` to the clusters from `first` on.
    fn distances(&self, batch: &[usize], first: usize) -> Array2<f32> {
        let chosen = self.centroids.select(Axis(0), batch);
        let mut rows = Array2::zeros((batch.len(), self.centroids.nrows() - first));
        rows.axis_chunks_iter_mut(Axis(1), COLUMNS_PER_TASK)
            .into_par_iter()
            .zip(self.squares[first..].par_chunks(COLUMNS_PER_TASK))
            .enumerate()
            .for_each(|(task, (mut block, other_squares))| {
                for (mut row, &cluster) in block.rows_mut().into_iter().zip(batch) {
                    let own = self.squares[cluster];
                    row.zip_mut_with(&ndarray::aview1(other_squares), |out, other| {
                        *out = own + other
                    });
                }
                let first = first + task * COLUMNS_PER_TASK;
                self.packed.add_products(-2.0, chosen.view(), first, block);
            });
        for (row, &cluster) in batch.iter().enumerate() {
            rows[(row, cluster - first)] = f32::INFINITY;
        }
        rows
    }

    /// Lets `cluster` and those from `first` on adopt each other where they are the nearest yet.
    fn offer(&mut self, cluster: usize, first: usize, row: &[f32]) {
        vectorised(|| {
            let known = self.bound[first..].iter_mut().zip(&mut self.runner_up[first..]);
            for (((bound, runner_up), nearest), &distance) in
                known.zip(&mut self.nearest[first..]).zip(row)
            {
                let closer = distance <= *bound;
                let beaten = if closer { *bound } else { distance };
                *runner_up = if beaten < *runner_up { beaten } else { *runner_up };
                *nearest = if closer { cluster as u32 } else { *nearest };
                *bound = if closer { distance } else { *bound };
            }
        });
        let (other, distance, second) = two_smallest(row);
        self.runner_up[cluster] =
            self.runner_up[cluster].min(second).min(distance.max(self.bound[cluster]));
        if distance < self.bound[cluster] {
            (self.nearest[cluster], self.bound[cluster]) = ((first + other) as u32, distance);
        }
    }

    fn closest_pair(&mut self) -> Option<(usize, usize)> {
        if self.alive * 8 < self.sizes.len() * 7 {
            self.drop_absorbed();
        }
        loop {
            let (cluster, distance) = smallest(&self.bound);
            if !distance.is_finite() {
                return None;
            }
            if self.nearest[cluster] != UNKNOWN {
                return Some((cluster, self.nearest[cluster] as usize));
            }
            let slot = self.cached(cluster);
            let (nearest, distance, second) = two_smallest(&self.cache[slot].1);
            (self.nearest[cluster], self.bound[cluster], self.runner_up[cluster]) =
                (nearest as u32, distance, second);
        }
    }

    /// Where the cache holds the row of `cluster`, fetched if need be with others due soon.
    fn cached(&mut self, cluster: usize) -> usize {
        if let Some(slot) = self.cache.iter().position(|(owner, _)| *owner == cluster) {
            return slot;
        }
        // A merge draws in the clusters that point at it, so those are due about as soon.
        let urgency = |cluster: usize| {
            let hop = |&at: &usize| {
                Some(self.nearest[at] as usize).filter(|&next| next != UNKNOWN as usize)
            };
            let chain = std::iter::successors(Some(cluster), hop).take(3).map(|at| self.bound[at]);
            (chain.fold(f32::INFINITY, f32::min) + OWN_URGENCY * self.bound[cluster]).to_bits()
        };
        if self.cache.len() + MIN_BATCH > MAX_CACHED_ROWS {
            self.cache.sort_by_cached_key(|(owner, _)| urgency(*owner));
            self.cache.truncate(MAX_CACHED_ROWS - MIN_BATCH);
        }
        let mut wanted: Vec<bool> = self.sizes.iter().map(|&size| size > 0.0).collect();
        self.cache.iter().for_each(|(owner, _)| wanted[*owner] = false);
        wanted[cluster] = false;
        let mut due: Vec<_> =
            (0..wanted.len()).filter(|&c| wanted[c]).map(|c| (urgency(c), c)).collect();
        let room = BATCH.min(MAX_CACHED_ROWS - self.cache.len()) - 1;
        if due.len() > room {
            due.select_nth_unstable(room);
            due.truncate(room);
        }
        let batch: Vec<usize> = due.into_iter().map(|(_, due)| due).chain([cluster]).collect();
        let rows = self.distances(&batch, 0);
        self.cache.extend(batch.into_iter().zip(rows.rows().into_iter().map(|row| row.to_vec())));
        self.cache.len() - 1
    }

    fn take_row(&mut self, cluster: usize) -> Vec<f32> {
        let slot = self.cached(cluster);
        self.cache.swap_remove(slot).1
    }

    fn merge(&mut self, kept: usize, absorbed: usize) {
        let (mut row, absorbed_row) = (self.take_row(kept), self.take_row(absorbed));
        self.cache.retain(|(owner, _)| *owner != kept);
        let size = self.sizes[kept] + self.sizes[absorbed];
        let (own, other) = (self.sizes[kept] / size, self.sizes[absorbed] / size);
        let shrink = own * other * row[absorbed];
        vectorised(|| {
            for (distance, absorbed_distance) in row.iter_mut().zip(&absorbed_row) {
                *distance = own * *distance + other * absorbed_distance - shrink;
            }
            for ((nearest, bound), runner_up) in
                self.nearest.iter_mut().zip(&mut self.bound).zip(&self.runner_up)
            {
                let gone = *nearest == kept as u32 || *nearest == absorbed as u32;
                *nearest = if gone { UNKNOWN } else { *nearest };
                *bound = if gone { *runner_up } else { *bound };
            }
        });
        let (mut centroid, part) = self.centroids.multi_slice_mut((s![kept, ..], s![absorbed, ..]));
        centroid.zip_mut_with(&part, |value, part| *value = own * *value + other * part);
        self.packed.set_row(kept, centroid.as_slice().expect("a row is contiguous"));
        (self.squares[kept], self.squares[absorbed]) = (centroid.dot(&centroid), f32::INFINITY);
        (self.sizes[kept], self.sizes[absorbed]) = (size, 0.0);
        for cluster in [kept, absorbed] {
            (self.bound[cluster], self.runner_up[cluster]) = (f32::INFINITY, f32::INFINITY);
        }
        self.alive -= 1;
        for (owner, cached) in &mut self.cache {
            (cached[kept], cached[absorbed]) = (row[*owner], f32::INFINITY);
        }
        self.offer(kept, 0, &row);
        self.cache.push((kept, row));
    }

    /// Renumbers the live clusters, so that rows stay as short as they can be.
    fn drop_absorbed(&mut self) {
        let live: Vec<usize> = (0..self.sizes.len()).filter(|&c| self.sizes[c] > 0.0).collect();
        let renumbered = |old: usize| live.binary_search(&old).ok();
        fn keep<T: Copy>(values: &mut Vec<T>, live: &[usize]) {
            *values = live.iter().map(|&cluster| values[cluster]).collect();
        }
        self.centroids = self.centroids.select(Axis(0), &live);
        self.packed = PackedRows::new(self.centroids.view());
        keep(&mut self.squares, &live);
        keep(&mut self.sizes, &live);
        keep(&mut self.node, &live);
        keep(&mut self.bound, &live);
        keep(&mut self.nearest, &live);
        keep(&mut self.runner_up, &live);
        for nearest in &mut self.nearest {
            *nearest = renumbered(*nearest as usize).map_or(UNKNOWN, |new| new as u32);
        }
        for (owner, row) in &mut self.cache {
            *owner = renumbered(*owner).expect("only live clusters are cached");
            keep(row, &live);
        }
    }
}

/// The index of the smallest value, that value, and the next smallest.
fn two_smallest(values: &[f32]) -> (usize, f32, f32) {
    let (at, least) = smallest(values);
    (at, least, smallest(&values[..at]).1.min(smallest(&values[at + 1..]).1))
}

/// The first smallest value with its index; infinity if there is none.
fn smallest(values: &[f32]) -> (usize, f32) {
    const LANES: usize = 32;
    const BLOCK: usize = 16 * LANES;
    let lesser = |a: f32, b: f32| if b < a { b } else { a };
    let mut best = (0, f32::INFINITY);
    vectorised(|| {
        for (index, block) in values.chunks(BLOCK).enumerate() {
            let (chunks, tail) = block.as_chunks::<LANES>();
            let mut lanes = [f32::INFINITY; LANES];
            for chunk in chunks {
                lanes.iter_mut().zip(chunk).for_each(|(lane, &value)| *lane = lesser(*lane, value));
            }
            let least = lanes.iter().chain(tail).copied().fold(f32::INFINITY, lesser);
            if least < best.1 {
                best = (index * BLOCK, least);
            }
        }
    });
    let offset = values[best.0..].iter().position(|&value| value == best.1);
    (best.0 + offset.unwrap_or(0), best.1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn a_centroid_can_reach_a_point_that_neither_member_could() {
        let points = array![[-0.25, 0.0], [9.0, 9.0], [0.25, 0.0], [0.0, 0.58]];
        assert_eq!(ahc(points.clone(), 0.6), [0, 1, 0, 0]);
        assert_eq!(ahc(points, 0.4), [0, 3, 1, 2]);
    }

    #[test]
    fn no_points_give_no_labels() {
        assert!(ahc(Array2::zeros((0, 4)), 0.6).is_empty());
    }
}
