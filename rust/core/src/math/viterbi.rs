//! Viterbi decoding, where staying in a state is free and any change has the same cost.
//!
//! `score[t][s] = gain[t][s] + max(score[t - 1][s], max(score[t - 1]) - cost[t])`
//!
//! A change always comes from the best path so far. So there is no table of back-pointers: each
//! step records only its best state, and the step at which the path entered it.

use ndarray::NdFloat;

/// The last run of a path: consecutive steps in one state.
#[derive(Clone, Copy, Default)]
struct Run {
    state: usize,
    first_step: usize,
}

#[derive(Clone, Copy)]
struct Path<F> {
    score: F,
    first_step: usize,
}

/// A search that is fed one step at a time.
pub struct Viterbi<F> {
    /// By state, the best path that ends in it, unless a change would beat that path.
    paths: Vec<Option<Path<F>>>,
    /// The states that have a path. The earliest of them wins a tie.
    active: Vec<usize>,
    best_score: F,
    best_runs: Vec<Run>,
}

impl<F: NdFloat> Viterbi<F> {
    pub fn new(states: usize) -> Self {
        Self {
            paths: vec![None; states],
            active: Vec::new(),
            best_score: F::zero(),
            best_runs: Vec::new(),
        }
    }

    /// Takes one step. A state without a gain may be stayed in, for nothing, but not entered.
    pub fn advance(&mut self, change_cost: F, gains: impl IntoIterator<Item = (usize, F)>) {
        let step = self.best_runs.len();
        let after_change =
            if self.active.is_empty() { F::zero() } else { self.best_score - change_cost };
        self.active.retain(|&state| {
            self.paths[state].take_if(|path| path.score < after_change);
            self.paths[state].is_some()
        });
        for (state, gain) in gains {
            let path = self.paths[state].get_or_insert_with(|| {
                self.active.push(state);
                Path { score: after_change, first_step: step }
            });
            path.score += gain;
        }

        let (mut best_run, mut best_score) = (Run::default(), F::neg_infinity());
        for &state in &self.active {
            if let Some(Path { score, first_step }) = self.paths[state]
                && score > best_score
            {
                (best_run, best_score) = (Run { state, first_step }, score);
            }
        }
        self.best_score = best_score;
        self.best_runs.push(best_run);
    }

    /// Makes every score relative to the best. In `f32`, a long sequence needs that after each step.
    pub fn normalise(&mut self) {
        for &state in &self.active {
            if let Some(path) = &mut self.paths[state] {
                path.score -= self.best_score;
            }
        }
        self.best_score = F::zero();
    }

    /// The state at each step of the best path. It is 0 for as long as no state has had a gain.
    pub fn best_path(&self) -> Vec<usize> {
        let mut states = vec![0; self.best_runs.len()];
        let mut end = states.len();
        while let Some(run) = self.best_runs[..end].last() {
            states[run.first_step..end].fill(run.state);
            end = run.first_step;
        }
        states
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const STATES: usize = 3;
    type Step = (f64, [f64; STATES]);

    fn total(steps: &[Step], path: &[usize]) -> f64 {
        let mut total = steps[0].1[path[0]];
        for (at, (cost, gains)) in steps.iter().enumerate().skip(1) {
            total += gains[path[at]] - if path[at] == path[at - 1] { 0.0 } else { *cost };
        }
        total
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn no_other_path_scores_higher(
            steps in prop::collection::vec((0.0..2.0, prop::array::uniform(-1.0..1.0)), 1..7),
        ) {
            let steps: Vec<Step> = steps;
            let mut search = Viterbi::new(STATES);
            for (cost, gains) in &steps {
                search.advance(*cost, gains.iter().copied().enumerate());
            }
            let found = total(&steps, &search.best_path());
            let length = steps.len() as u32;
            for code in 0..STATES.pow(length) {
                let path: Vec<_> = (0..length).map(|at| code / STATES.pow(at) % STATES).collect();
                prop_assert!(total(&steps, &path) <= found + 1e-9);
            }
        }
    }

    #[test]
    fn a_state_is_entered_only_where_it_has_a_gain_and_never_at_an_infinite_cost() {
        let mut search = Viterbi::new(2);
        search.advance(1.0, [(1, 1.0)]);
        search.advance(0.0, [(1, 0.0)]);
        search.advance(f64::INFINITY, [(0, 0.5)]);
        search.advance(1.0, [(0, 5.0)]);
        assert_eq!(search.best_path(), [1, 1, 1, 0]);
    }
}
