//! One-to-one matching of the greatest total weight.

use ndarray::ArrayView2;
use pathfinding::prelude::{Matrix, kuhn_munkres};

/// The solver needs integers; this many steps up to the largest weight leave it room to add.
const WEIGHT_STEPS: f64 = 1e14;

/// The column matched to each row. Rows go unmatched only when the columns run out.
pub fn best_matching(weights: ArrayView2<f64>) -> Vec<Option<usize>> {
    let (rows, columns) = weights.dim();
    let mut matched = vec![None; rows];
    if rows > columns {
        for (column, row) in best_matching(weights.t()).into_iter().enumerate() {
            matched[row.expect("there are more rows than columns")] = Some(column);
        }
    } else if rows > 0 {
        let largest = weights.fold(f64::MIN_POSITIVE, |largest, weight| largest.max(weight.abs()));
        let scaled = |cell: (usize, usize)| (weights[cell] / largest * WEIGHT_STEPS) as i64;
        let (_, chosen) = kuhn_munkres(&Matrix::from_fn(rows, columns, scaled));
        matched = chosen.into_iter().map(Some).collect();
    }
    matched
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn beats_the_greedy_choice_in_either_shape() {
        let weights = array![[9.0, 8.0], [8.0, 1.0], [0.0, 0.0]];
        assert_eq!(best_matching(weights.view()), [Some(1), Some(0), None]);
        assert_eq!(best_matching(weights.t()), [Some(1), Some(0)]);
    }
}
