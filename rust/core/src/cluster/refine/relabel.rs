//! The best speaker for each piece of solo speech, with a price on changing speaker.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::evidence::{Evidence, Piece};
use crate::vector::{add_scaled, argmax};

/// What a unanimous vote of the tracks is worth, in cosine.
const VOTE_WEIGHT: f32 = 0.2;
/// The price of a change within speech, in cosine times seconds.
const CHANGE_COST: f32 = 0.05;
/// The price of a change across a pause or an overlap, where turns usually end.
const BREAK_COST: f32 = 0.01;
/// The lead in score at which a label is right about three times in four.
const CERTAINTY_SCALE: f32 = 0.12;
const PIECES_PER_BLOCK: usize = 1024;
const BLOCKS_IN_MEMORY: usize = 16;

/// Whether the tracks have a say beside the probes.
#[derive(Clone, Copy, PartialEq)]
pub enum Votes {
    Counted,
    Ignored,
}

/// `[pieces, speakers]`: the probe's cosine to each speaker, plus the votes.
fn scores(
    evidence: &Evidence,
    pieces: &[Piece],
    voices: ArrayView2<f32>,
    track_labels: &[Option<usize>],
    say: Votes,
) -> Array2<f32> {
    let probes = || pieces.iter().filter_map(|piece| piece.probe);
    let first = probes().min().unwrap_or(0);
    let raw = evidence.probes.rows(first..probes().max().map_or(0, |last| last + 1));
    let cosines = evidence.directions(raw.view()).dot(&voices.t());
    let mut scores = Array2::zeros((pieces.len(), voices.nrows()));
    let (mut votes, mut tallied) = (Vec::new(), None);
    for (piece, mut row) in pieces.iter().zip(scores.rows_mut()) {
        if let Some(probe) = piece.probe {
            row.assign(&cosines.row(probe - first));
        }
        if say == Votes::Counted {
            let stretch = &evidence.stretches.0[piece.stretch];
            if tallied.replace(piece.stretch) != Some(piece.stretch) {
                stretch.tally(track_labels, &mut votes);
            }
            votes
                .iter()
                .for_each(|&(speaker, votes)| row[speaker] += VOTE_WEIGHT * stretch.share(votes));
        }
    }
    scores
}

/// The two best speakers of a piece taken alone: who leads, and by how much.
fn lead(scores: &[f32]) -> (usize, f32) {
    let best = argmax(scores).unwrap_or(0);
    let others = scores[..best].iter().chain(&scores[best + 1..]);
    (best, scores[best] - others.fold(0.0, |most: f32, &score| most.max(score)))
}

/// Each piece's speaker on the Viterbi path, and how sure that is from 0 to 1.
pub fn best_path(
    evidence: &Evidence,
    voices: ArrayView2<f32>,
    track_labels: &[Option<usize>],
    say: Votes,
) -> (Vec<usize>, Vec<f32>) {
    let pieces = &evidence.pieces;
    // A change always comes from the best path so far, so each step need only keep that path's
    // last speaker and where that speaker's run began.
    let mut totals = vec![0.0; voices.nrows()];
    let mut run_starts = vec![0; voices.nrows()];
    let mut best_runs = Vec::with_capacity(pieces.len());
    let mut leads = Vec::with_capacity(pieces.len());
    for batch in pieces.chunks(PIECES_PER_BLOCK * BLOCKS_IN_MEMORY) {
        let blocks = batch
            .par_chunks(PIECES_PER_BLOCK)
            .map(|block| scores(evidence, block, voices, track_labels, say));
        let blocks: Vec<Array2<f32>> = blocks.collect();
        for row in blocks.iter().flat_map(|block| block.rows()).filter_map(|row| row.to_slice()) {
            let at = best_runs.len();
            let unbroken = at > 0 && pieces[at - 1].frames.end == pieces[at].frames.start;
            let changed = -if unbroken { CHANGE_COST } else { BREAK_COST };
            for (total, start) in
                totals.iter_mut().zip(&mut run_starts).filter(|(total, _)| **total < changed)
            {
                (*total, *start) = (changed, at);
            }
            add_scaled(&mut totals, pieces[at].seconds, row);
            let best = argmax(&totals).unwrap_or(0);
            let top = totals[best];
            totals.iter_mut().for_each(|total| *total -= top);
            best_runs.push((best, run_starts[best]));
            leads.push(lead(row));
        }
    }

    let mut labels = vec![0; pieces.len()];
    let mut end = pieces.len();
    while let Some(&(speaker, start)) = best_runs[..end].last() {
        labels[start..end].fill(speaker);
        end = start;
    }
    let certainty = |(&label, (leader, lead)): (&usize, (usize, f32))| {
        let lead = if label == leader { lead } else { -lead };
        1.0 / (1.0 + (-lead / CERTAINTY_SCALE).exp())
    };
    let certainties = labels.iter().zip(leads).map(certainty).collect();
    (labels, certainties)
}
