//! Candidates for speakers that the cast lacks.

use ndarray::{Array1, Array2, Axis};

use super::cast::Cast;
use crate::grid::EMBEDDING_DIM;
use crate::vector::{add_scaled, argmax, dot, normalise};

/// A shorter probe fits nobody well, whoever speaks.
const MIN_SECONDS: f32 = 0.8;
/// Neighbouring probes are nearly the same, so a long recording can do with a sample of them.
const MAX_PROBES: usize = 3000;
const BASE_PROPOSALS: usize = 32;
const SECONDS_PER_FURTHER_PROPOSAL: f64 = 180.0;
const SHIFTS: usize = 3;

/// Directions of voices that explain probes whose best cosine is below `unexplained`, oddest first.
pub fn proposals(cast: &Cast, unexplained: f32) -> Array2<f32> {
    let (probes, mut fits) = sample(cast);
    let probe = |at: usize| {
        &probes.as_slice().expect("rows were selected")[at * EMBEDDING_DIM..][..EMBEDDING_DIM]
    };
    let most = BASE_PROPOSALS
        + (cast.evidence.extraction.duration() / SECONDS_PER_FURTHER_PROPOSAL) as usize;
    let mut voices = Array2::zeros((0, EMBEDDING_DIM));
    while voices.nrows() < most {
        let Some(oddest) = argmax(fits.iter().map(|fit| -fit)).filter(|&at| fits[at] < unexplained)
        else {
            break;
        };
        let mut voice = probe(oddest).to_vec();
        for _ in 0..SHIFTS {
            let mut followers = vec![0.0; EMBEDDING_DIM];
            for at in (0..fits.len()).filter(|&at| dot(probe(at), &voice) > fits[at]) {
                add_scaled(&mut followers, 1.0, probe(at));
            }
            normalise(&mut followers);
            voice = followers;
        }
        fits.iter_mut().enumerate().for_each(|(at, fit)| *fit = fit.max(dot(probe(at), &voice)));
        fits[oddest] = 1.0;
        voices.push_row(Array1::from(voice).view()).expect("a voice is one row");
    }
    voices
}

/// The directions of the probes worth looking at, each with its best cosine to the cast.
fn sample(cast: &Cast) -> (Array2<f32>, Vec<f32>) {
    let evidence = cast.evidence;
    let long: Vec<usize> = (0..evidence.probes.cells.len())
        .filter(|&at| evidence.probes.seconds[at] >= MIN_SECONDS)
        .collect();
    let stride = long.len().div_ceil(MAX_PROBES).clamp(1, 4);
    let voices = cast.voices();
    let directions = |probes: &[usize]| {
        let mut raw = Array2::zeros((0, EMBEDDING_DIM));
        probes.iter().for_each(|&at| {
            raw.append(Axis(0), evidence.probes.rows(at..at + 1).view()).expect("one row")
        });
        evidence.directions(raw.view())
    };
    let mut chosen: Vec<(usize, f32)> = Vec::new();
    for block in long.into_iter().step_by(stride).collect::<Vec<_>>().chunks(MAX_PROBES) {
        let fits =
            directions(block)
                .dot(&voices.t())
                .fold_axis(Axis(1), -1.0f32, |best, &cosine| best.max(cosine));
        chosen.extend(block.iter().copied().zip(fits));
    }
    chosen.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (probes, fits): (Vec<usize>, Vec<f32>) = chosen.into_iter().take(MAX_PROBES).unzip();
    (directions(&probes), fits)
}
