//! The arrival-order speaker cache (AOSC), and the FIFO queue of recent rows that feeds it.
//!
//! Medennikov et al., "Streaming Sortformer: Speaker Cache-Based Online Speaker Diarization with
//! Arrival-Time Ordering", Interspeech 2025. The network's input is `[cache | queue | chunk]`. Each
//! chunk joins the queue, whose overflow joins the cache, which is compressed when it is overfull.
//! The network numbers speakers in the order in which it hears them, so a cache that is grouped by
//! speaker keeps their numbers from one chunk to the next.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use super::compression::rows_to_keep;
use super::{Architecture, Preset};

/// A row is silent if its speakers' probabilities sum to less.
const SILENCE_THRESHOLD: f32 = 0.2;

pub struct SpeakerCache {
    model: Architecture,
    preset: Preset,
    /// Embeddings of the cache, and then of the queue.
    rows: Array2<f32>,
    cached: usize,
    /// A compressed cache is out of order, so its rows keep the probabilities they came with.
    compressed: Option<Array2<f32>>,
    silence_sum: Array1<f64>,
    silent_rows: usize,
}

impl SpeakerCache {
    pub fn new(model: Architecture, preset: Preset, width: usize) -> Self {
        let (rows, silence_sum) = (Array2::zeros((0, width)), Array1::zeros(width));
        Self { model, preset, rows, cached: 0, compressed: None, silence_sum, silent_rows: 0 }
    }

    pub fn rows(&self) -> ArrayView2<'_, f32> {
        self.rows.view()
    }

    /// How many of the rows are the cache's.
    pub fn cached(&self) -> usize {
        self.cached
    }

    /// Queues some embeddings. `probabilities` has a row for each old row, and then for each new.
    ///
    /// Without a learned `silence`, the mean of the silent rows that left the queue stands for it.
    pub fn append(
        &mut self,
        embeddings: ArrayView2<f32>,
        mut probabilities: Array2<f32>,
        silence: Option<ArrayView1<f32>>,
    ) {
        self.rows.append(Axis(0), embeddings).expect("the widths are checked");
        let queued = self.rows.nrows() - self.cached;
        if queued <= self.preset.fifo {
            return;
        }
        let moved = self.preset.update_period.max(queued - self.preset.fifo).min(queued);
        for row in self.cached..self.cached + moved {
            if probabilities.row(row).sum() < SILENCE_THRESHOLD {
                let add = |sum: &mut f64, &value: &f32| *sum += f64::from(value);
                self.silence_sum.zip_mut_with(&self.rows.row(row), add);
                self.silent_rows += 1;
            }
        }
        if let Some(stored) = &self.compressed {
            probabilities.slice_mut(s![..self.cached, ..]).assign(stored);
        }
        self.cached += moved;
        if self.cached > self.model.cache_rows {
            let mean = self.silence_sum.mapv(|sum| (sum / self.silent_rows.max(1) as f64) as f32);
            let silence = silence.map_or(mean, |learned| learned.to_owned());
            self.compress(probabilities.slice(s![..self.cached, ..]), silence.view());
        }
    }

    fn compress(&mut self, probabilities: ArrayView2<f32>, silence: ArrayView1<f32>) {
        let kept = rows_to_keep(probabilities, self.model);
        let nobody = Array1::zeros(self.model.speakers);
        self.compressed = Some(gather(probabilities, &kept, nobody.view()));
        let queue = (self.cached..self.rows.nrows()).map(Some);
        let sources: Vec<_> = kept.into_iter().chain(queue).collect();
        self.rows = gather(self.rows.view(), &sources, silence);
        self.cached = self.model.cache_rows;
    }
}

fn gather(
    rows: ArrayView2<f32>,
    sources: &[Option<usize>],
    filler: ArrayView1<f32>,
) -> Array2<f32> {
    let mut gathered = Array2::zeros((sources.len(), rows.ncols()));
    for (mut target, source) in gathered.rows_mut().into_iter().zip(sources) {
        target.assign(&source.map_or(filler.view(), |row| rows.row(row)));
    }
    gathered
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{array, aview1};

    /// One speaker, who talks in the rows whose embedding is positive.
    fn after(values: &[f32], silence: Option<ArrayView1<f32>>) -> (Vec<f32>, usize) {
        let model =
            Architecture { speakers: 1, cache_rows: 4, silence_rows: 1, outputs_per_row: 1 };
        let preset = Preset { core: 1, left: 0, right: 0, fifo: 2, update_period: 2 };
        let mut memory = SpeakerCache::new(model, preset, 1);
        for &value in values {
            let mut seen = memory.rows().to_owned();
            seen.push_row(aview1(&[value])).unwrap();
            let probabilities = seen.mapv(|value| if value > 0.0 { 0.9 } else { 0.0 });
            memory.append(array![[value]].view(), probabilities, silence);
        }
        (memory.rows().iter().copied().collect(), memory.cached())
    }

    #[test]
    fn rows_reach_the_cache_a_period_at_a_time() {
        let cached = [2, 3, 4, 5].map(|rows| after(&vec![1.0; rows], None).1);
        assert_eq!(cached, [0, 2, 2, 4]);
    }

    #[test]
    fn silence_is_the_learned_row_or_else_the_mean_of_the_silent_ones() {
        let values = [1.0, -2.0, 3.0, -4.0, 5.0, -6.0, -100.0];
        assert_eq!(after(&values, None), (vec![1.0, 3.0, 5.0, -4.0, -100.0], 4));
        assert_eq!(after(&values, Some(aview1(&[7.0]))).0, [1.0, 3.0, 5.0, 7.0, -100.0]);
    }
}
