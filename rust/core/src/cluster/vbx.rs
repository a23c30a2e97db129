//! VBx without its HMM: a Bayesian mixture over PLDA features, in which surplus clusters lose their
//! prior.
//!
//! Landini et al., "Bayesian HMM clustering of x-vector sequences (VBx) in speaker diarization",
//! Computer Speech & Language, 2022. Row `t` has the features `x[t]`, and `psi` is the PLDA's
//! variance between speakers. Products of vectors are by element, and `.` is the inner product.
//! With `rho[t] = sqrt(psi) x[t]`, each iteration updates every speaker `s`:
//!
//! ```text
//! variance[s] = 1 / (1 + fa / fb psi sum_t gamma[t, s])              the paper's inverse of L
//! mean[s]     = fa / fb variance[s] sum_t gamma[t, s] rho[t]         the paper's alpha
//! ln p[t, s]  = fa (mean[s] . rho[t] - psi . (variance[s] + mean[s]^2) / 2) + constant
//! gamma[t, s] = softmax_s(ln p[t, s] + ln prior[s])                  the responsibilities
//! prior[s]    = sum_t gamma[t, s] / sum_t,s gamma[t, s]
//! ```
//!
//! It stops when the evidence lower bound (ELBO) no longer rises. Responsibilities are summed as
//! they are computed, so no n-by-K matrix is ever held.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, linalg::general_mat_mul, s};
use rayon::prelude::*;

/// A component with a smaller prior is not a speaker.
const MIN_PRIOR: f64 = 1e-7;
const PRIOR_FLOOR: f64 = 1e-8;
/// A component that explains less than this many rows is indistinguishable from the PLDA's prior.
/// All such share one column of likelihoods, which is what makes late iterations cheap.
const IDLE_MASS: f64 = 1e-6;
/// A likelihood this far below the best one, in nats, adds nothing to an `f64` sum.
const NEGLIGIBLE: f64 = -40.0;
const ROWS_PER_BLOCK: usize = 128;
/// Rows are split the same way on every machine, so sums do not depend on the thread count.
const PARTS: usize = 8;

/// The constants of VBx.
#[derive(Clone, Copy, Debug)]
pub struct VbxOptions {
    /// Scales the evidence of each row; higher finds more speakers.
    pub fa: f64,
    /// Scales the cost of each speaker; higher finds fewer.
    pub fb: f64,
    /// The most iterations.
    pub max_iterations: usize,
}

/// The first responsibilities are a softmax of the labels, one-hot and scaled by this.
const INITIAL_SHARPNESS: f64 = 7.0;
/// A smaller rise of the ELBO ends the iterations.
const TOLERANCE: f64 = 1e-4;

/// The outcome of [`vbx`].
pub struct Mixture {
    /// The prior of each initial cluster.
    pub priors: Array1<f64>,
    /// `[n, speakers]`: the responsibilities of the clusters that survive, in their first order.
    pub responsibilities: Array2<f64>,
    /// The objective after each iteration.
    pub elbo: Vec<f64>,
}

/// Refines `labels`. A row of weight `w` counts as `w` copies of itself.
pub fn vbx(
    features: ArrayView2<f64>,
    psi: ArrayView1<f64>,
    labels: &[usize],
    weights: &[f64],
    options: VbxOptions,
) -> Mixture {
    let clusters = labels.iter().max().map_or(1, |last| last + 1);
    let rho = &features * &psi.sqrt();
    let log_tau = features.ncols() as f64 * std::f64::consts::TAU.ln();
    let rows = features.rows().into_iter().zip(weights);
    let constant: f64 = rows.map(|(x, w)| -0.5 * options.fa * w * (x.dot(&x) + log_tau)).sum();

    let mut totals = Totals::initial(rho.view(), labels, weights, clusters);
    let mut priors = Array1::from_elem(clusters, 1.0 / clusters as f64);
    let mut elbo: Vec<f64> = Vec::new();
    loop {
        let model = Model::fit(&totals, priors.view(), psi, options);
        totals = model.expect(rho.view(), weights);
        priors = &totals.mass / totals.mass.sum();
        let objective = totals.log_likelihood + constant + model.regulariser;
        let converged = elbo.last().is_some_and(|last| objective - last < TOLERANCE);
        elbo.push(objective);
        if converged || elbo.len() >= options.max_iterations {
            let speakers: Vec<usize> = (0..clusters).filter(|&k| priors[k] > MIN_PRIOR).collect();
            return Mixture {
                responsibilities: model.responsibilities(rho.view(), &speakers),
                priors,
                elbo,
            };
        }
    }
}

/// Sums over rows, weighted by each component's responsibility.
struct Totals {
    /// `sum_t gamma[t, s]`.
    mass: Array1<f64>,
    /// `sum_t gamma[t, s] rho[t]`.
    rho: Array2<f64>,
    log_likelihood: f64,
}

impl Totals {
    fn zeros(components: usize, dim: usize) -> Self {
        Self {
            mass: Array1::zeros(components),
            rho: Array2::zeros((components, dim)),
            log_likelihood: 0.0,
        }
    }

    /// Each row leans to its own label and spreads a little over all the others.
    fn initial(rho: ArrayView2<f64>, labels: &[usize], weights: &[f64], clusters: usize) -> Self {
        let spread = 1.0 / (INITIAL_SHARPNESS.exp() + (clusters - 1) as f64);
        let lean = INITIAL_SHARPNESS.exp_m1() * spread;
        let mut totals = Self::zeros(clusters, rho.ncols());
        for ((row, &label), &weight) in rho.rows().into_iter().zip(labels).zip(weights) {
            totals.mass[label] += lean * weight;
            totals.rho.row_mut(label).scaled_add(lean * weight, &row);
        }
        totals.mass += spread * weights.iter().sum::<f64>();
        totals.rho += &(ndarray::aview1(weights).dot(&rho) * spread);
        totals
    }
}

/// Log-likelihoods are `rho . slope + intercept`, one column a busy component and one for all idle.
struct Model {
    slopes: Array2<f64>,
    intercepts: Array1<f64>,
    /// For each component, its column and its share of that column.
    shares: Vec<(usize, f64)>,
    /// The ELBO's term for the speakers: minus `fb` times their divergence from the prior.
    regulariser: f64,
}

impl Model {
    fn fit(
        totals: &Totals,
        priors: ArrayView1<f64>,
        psi: ArrayView1<f64>,
        options: VbxOptions,
    ) -> Self {
        let VbxOptions { fa, fb, .. } = options;
        let busy: Vec<usize> = (0..priors.len()).filter(|&k| totals.mass[k] > IDLE_MASS).collect();
        let column = |component| busy.binary_search(&component).unwrap_or(busy.len());
        let mut column_priors = Array1::<f64>::zeros(busy.len() + 1);
        priors
            .indexed_iter()
            .for_each(|(k, prior)| column_priors[column(k)] += prior + PRIOR_FLOOR);
        let share = |(k, prior)| (column(k), (prior + PRIOR_FLOOR) / column_priors[column(k)]);

        let mut model = Self {
            slopes: Array2::zeros((busy.len() + 1, psi.len())),
            intercepts: column_priors.ln(),
            shares: priors.indexed_iter().map(share).collect(),
            regulariser: 0.0,
        };
        model.intercepts[busy.len()] -= 0.5 * fa * psi.sum();
        for (column, &component) in busy.iter().enumerate() {
            for (axis, &psi) in psi.iter().enumerate() {
                let variance = 1.0 / (1.0 + fa / fb * totals.mass[component] * psi);
                let mean = fa / fb * variance * totals.rho[(component, axis)];
                model.slopes[(column, axis)] = fa * mean;
                model.intercepts[column] -= 0.5 * fa * (variance + mean * mean) * psi;
                model.regulariser += 0.5 * fb * (variance.ln() - variance - mean * mean + 1.0);
            }
        }
        model
    }

    /// The responsibility of each column for each row, and each row's log-likelihood.
    fn posteriors(&self, rho: ArrayView2<f64>) -> (Array2<f64>, Vec<f64>) {
        let mut scores = rho.dot(&self.slopes.t()) + &self.intercepts;
        let softmax = |mut row: ndarray::ArrayViewMut1<f64>| {
            let best = row.fold(f64::NEG_INFINITY, |best, &score| best.max(score));
            row.mapv_inplace(
                |score| if score - best < NEGLIGIBLE { 0.0 } else { (score - best).exp() },
            );
            let sum = row.sum();
            row *= 1.0 / sum;
            best + sum.ln()
        };
        let log_likelihoods = scores.rows_mut().into_iter().map(softmax).collect();
        (scores, log_likelihoods)
    }

    fn expect(&self, rho: ArrayView2<f64>, weights: &[f64]) -> Totals {
        let part_rows = rho.nrows().div_ceil(PARTS).max(ROWS_PER_BLOCK);
        let sum_part = |(rho, weights): (ArrayView2<f64>, &[f64])| {
            let mut sums = Totals::zeros(self.slopes.nrows(), rho.ncols());
            let blocks = rho.axis_chunks_iter(Axis(0), ROWS_PER_BLOCK);
            for (rho, weights) in blocks.zip(weights.chunks(ROWS_PER_BLOCK)) {
                let weights = ndarray::aview1(weights);
                let (mut gamma, log_likelihoods) = self.posteriors(rho);
                gamma *= &weights.insert_axis(Axis(1));
                sums.log_likelihood += weights.dot(&ndarray::aview1(&log_likelihoods));
                sums.mass += &gamma.sum_axis(Axis(0));
                general_mat_mul(1.0, &gamma.t(), &rho, 1.0, &mut sums.rho);
            }
            sums
        };
        let parts = rho.axis_chunks_iter(Axis(0), part_rows).into_par_iter();
        let parts: Vec<Totals> = parts.zip(weights.par_chunks(part_rows)).map(sum_part).collect();

        let mut totals = Totals::zeros(self.shares.len(), rho.ncols());
        for part in &parts {
            totals.log_likelihood += part.log_likelihood;
            for (component, &(column, share)) in self.shares.iter().enumerate() {
                totals.mass[component] += share * part.mass[column];
                totals.rho.row_mut(component).scaled_add(share, &part.rho.row(column));
            }
        }
        totals
    }

    fn responsibilities(&self, rho: ArrayView2<f64>, components: &[usize]) -> Array2<f64> {
        let mut kept = Array2::zeros((rho.nrows(), components.len()));
        let blocks = kept.axis_chunks_iter_mut(Axis(0), ROWS_PER_BLOCK);
        for (mut block, rho) in blocks.zip(rho.axis_chunks_iter(Axis(0), ROWS_PER_BLOCK)) {
            let (gamma, _) = self.posteriors(rho);
            for (index, &component) in components.iter().enumerate() {
                let (column, share) = self.shares[component];
                block.slice_mut(s![.., index]).scaled_add(share, &gamma.column(column));
            }
        }
        kept
    }
}
