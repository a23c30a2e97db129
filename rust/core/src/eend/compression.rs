//! Chooses the rows that an overfull speaker cache keeps.
//!
//! With `p[i]` the probability that speaker `i` talks in a row, the row's score for that speaker is
//!
//! ```text
//! score[i] = ln p[i] + sum(ln(1 - p[j]) for j != i) - ln 0.5
//! ```
//!
//! which is positive if `i` is more likely than not to talk alone. The newest rows and each
//! speaker's best are boosted, so that everybody keeps some, and the highest scores are kept.

use std::f32::consts::LN_2;

use ndarray::{ArrayView1, ArrayView2};

use super::Architecture;

const PROBABILITY_FLOOR: f32 = 0.25;
const NEWCOMER_BOOST: f32 = 0.05;
/// Shares of one speaker's part of the cache, and what that many of its best rows gain.
const BOOSTS: [(f32, f32); 2] = [(0.75, 2.0 * LN_2), (1.5, LN_2)];
/// A speaker with this share of clean rows gives up its overlapped ones.
const ENOUGH_CLEAN: f32 = 0.5;

/// Exactly `cache_rows` indices into `[rows, speakers]` probabilities, with `None` for silence.
///
/// They are grouped by speaker, and in order within each. A row may serve several speakers.
pub fn rows_to_keep(probabilities: ArrayView2<f32>, model: Architecture) -> Vec<Option<usize>> {
    let rows = probabilities.nrows();
    let all_quiet: Vec<f32> = probabilities
        .rows()
        .into_iter()
        .map(|row| row.iter().map(|&probability| floored_log(1.0 - probability)).sum())
        .collect();
    let mut scores = Vec::new();
    for speaker in probabilities.columns() {
        scores.extend(speaker_scores(speaker, &all_quiet, model));
        scores.extend(std::iter::repeat_n(f32::INFINITY, model.silence_rows));
    }
    let mut chosen = best(&scores, model.cache_rows);
    chosen.sort_unstable();
    let row = |index: usize| Some(index % (rows + model.silence_rows)).filter(|&row| row < rows);
    let mut kept: Vec<_> = chosen.into_iter().map(row).collect();
    kept.resize(model.cache_rows, None);
    kept
}

/// For each row, the boosted score of this speaker; minus infinity bars a row.
fn speaker_scores(speaker: ArrayView1<f32>, all_quiet: &[f32], model: Architecture) -> Vec<f32> {
    let budget = (model.cache_rows / model.speakers).saturating_sub(model.silence_rows);
    let share = |share: f32| (budget as f32 * share) as usize;
    let score = |(&probability, quiet): (&f32, &f32)| {
        if probability > 0.5 {
            floored_log(probability) - floored_log(1.0 - probability) + quiet + LN_2
        } else {
            f32::NEG_INFINITY
        }
    };
    let mut scores: Vec<f32> = speaker.iter().zip(all_quiet).map(score).collect();
    if scores.iter().filter(|&&score| score > 0.0).count() >= share(ENOUGH_CLEAN) {
        let overlapped = scores.iter_mut().filter(|score| **score <= 0.0);
        overlapped.for_each(|score| *score = f32::NEG_INFINITY);
    }
    scores.iter_mut().skip(model.cache_rows).for_each(|score| *score += NEWCOMER_BOOST);
    for (rows, boost) in BOOSTS {
        best(&scores, share(rows)).into_iter().for_each(|row| scores[row] += boost);
    }
    scores
}

fn floored_log(probability: f32) -> f32 {
    probability.max(PROBABILITY_FLOOR).ln()
}

/// Up to `count` indices of the highest scores that are not barred. The lower index wins a tie.
fn best(scores: &[f32], count: usize) -> Vec<usize> {
    let mut indices: Vec<usize> =
        (0..scores.len()).filter(|&index| scores[index] > f32::NEG_INFINITY).collect();
    if indices.len() > count {
        indices.select_nth_unstable_by(count, |&a, &b| {
            scores[b].total_cmp(&scores[a]).then(a.cmp(&b))
        });
        indices.truncate(count);
    }
    indices
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::Array2;

    const MODEL: Architecture =
        Architecture { speakers: 2, cache_rows: 10, silence_rows: 1, outputs_per_row: 1 };

    fn kept(rows: &[[f32; 2]]) -> Vec<i32> {
        let kept = rows_to_keep(Array2::from(rows.to_vec()).view(), MODEL);
        kept.into_iter().map(|row| row.map_or(-1, |row| row as i32)).collect()
    }

    #[test]
    fn a_brief_speaker_outlasts_a_confident_one() {
        let mut rows = [[0.99, 0.0]; 12];
        rows[3] = [0.0, 0.6];
        assert_eq!(kept(&rows), [0, 1, 2, 4, 5, 10, 11, -1, 3, -1]);
    }

    #[test]
    fn overlap_is_kept_only_for_a_speaker_who_has_nothing_cleaner() {
        let mut rows = [[0.0, 0.0]; 11];
        rows[..3].copy_from_slice(&[[0.9, 0.0], [0.6, 0.6], [0.9, 0.0]]);
        assert_eq!(kept(&rows), [0, 2, -1, 1, -1, -1, -1, -1, -1, -1]);
    }
}
