//! Operations on finished turns. Each takes and returns turns sorted by start.

use std::collections::BTreeSet;

use ndarray::ArrayView1;

use super::{Turn, TurnBuilder};

/// Joins each speaker's turns that overlap, touch, or are less than `gap` seconds apart.
pub fn merge_gaps(turns: &[Turn], gap: f64) -> Vec<Turn> {
    let mut merged = TurnBuilder::bridging(gap);
    turns.iter().for_each(|&turn| merged.add(turn));
    merged.turns
}

/// Joins neighbours by the same speaker that are less than `gap` seconds apart, with nobody between.
///
/// No joined turn grows beyond `longest` seconds. Turns that did not overlap still do not.
pub fn merge_neighbours(turns: &[Turn], gap: f64, longest: f64) -> Vec<Turn> {
    let mut merged: Vec<Turn> = Vec::new();
    for &turn in turns {
        match merged.last_mut() {
            Some(last)
                if last.speaker == turn.speaker
                    && turn.start - last.end < gap
                    && turn.end - last.start <= longest =>
            {
                last.absorb(turn)
            }
            _ => merged.push(turn),
        }
    }
    merged
}

/// One speaker at a time: in an overlap, whoever began first keeps the floor.
pub fn exclusive(turns: &[Turn]) -> Vec<Turn> {
    let mut taken_until = f64::NEG_INFINITY;
    let remainder = |turn: &Turn| {
        let start = turn.start.max(taken_until);
        taken_until = taken_until.max(turn.end);
        (start < turn.end).then_some(Turn { start, ..*turn })
    };
    turns.iter().filter_map(remainder).collect()
}

/// Cuts turns longer than `longest` seconds, at the lowest of `loudness` in the later half of
/// what fits. `loudness` has a value each `step` seconds; without it the pieces are equal.
pub fn split_long(turns: &[Turn], longest: f64, loudness: ArrayView1<f32>, step: f64) -> Vec<Turn> {
    let mut pieces = Vec::new();
    for &(mut turn) in turns {
        while turn.duration() > longest {
            let earliest = ((turn.start + longest / 2.0) / step).ceil() as usize;
            let latest = ((turn.start + longest).min(turn.end - longest / 30.0) / step) as usize;
            let quietest = (earliest..latest.min(loudness.len()))
                .min_by(|&a, &b| loudness[a].total_cmp(&loudness[b]));
            let even = turn.start + turn.duration() / (turn.duration() / longest).ceil();
            let cut = quietest.map_or(even, |cell| (cell as f64 + 0.5) * step);
            pieces.push(Turn { end: cut, ..turn });
            turn.start = cut;
        }
        pieces.push(turn);
    }
    pieces
}

/// Calls `visit(start, end, speakers)` for each stretch between two edges of the turns.
fn sweep(turns: &[Turn], mut visit: impl FnMut(f64, f64, &BTreeSet<usize>)) {
    let turns = merge_gaps(turns, 0.0);
    let mut edges: Vec<(f64, usize)> = turns
        .iter()
        .flat_map(|turn| [(turn.start, turn.speaker), (turn.end, turn.speaker)])
        .collect();
    edges.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut talking = BTreeSet::new();
    for &[(start, speaker), (end, _)] in edges.array_windows() {
        if !talking.remove(&speaker) {
            talking.insert(speaker);
        }
        if start < end {
            visit(start, end, &talking);
        }
    }
}

/// Seconds for which each speaker talks while somebody else does too.
pub fn overlap_seconds(turns: &[Turn]) -> Vec<f64> {
    let mut seconds = vec![0.0; Turn::speaker_count(turns)];
    sweep(turns, |start, end, talking| {
        talking
            .iter()
            .filter(|_| talking.len() > 1)
            .for_each(|&speaker| seconds[speaker] += end - start);
    });
    seconds
}

/// The parts of the turns in which nobody else talks.
pub fn solo(turns: &[Turn]) -> Vec<Turn> {
    let mut parts = Vec::new();
    sweep(turns, |start, end, talking| {
        let alone = talking.first().filter(|_| talking.len() == 1);
        parts.extend(alone.map(|&speaker| Turn { start, end, speaker, confidence: f32::NAN }));
    });
    parts
}

/// Keeps the turns that `speech` covers by half at least, trimmed to their first and last speech.
///
/// `speech` is sorted and has no overlap.
pub fn confirmed_by(turns: &[Turn], speech: &[Turn]) -> Vec<Turn> {
    let confirmed = |turn: &Turn| {
        let first = speech.partition_point(|span| span.end <= turn.start);
        let within =
            &speech[first..speech.partition_point(|span| span.start < turn.end).max(first)];
        let covered: f64 =
            within.iter().map(|span| span.end.min(turn.end) - span.start.max(turn.start)).sum();
        let trimmed = Turn {
            start: turn.start.max(within.first()?.start),
            end: turn.end.min(within.last()?.end),
            ..*turn
        };
        (2.0 * covered >= turn.duration()).then_some(trimmed)
    };
    let mut kept: Vec<Turn> = turns.iter().filter_map(confirmed).collect();
    Turn::sort(&mut kept);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Array1, aview1};

    fn turns(spans: &[(f64, f64, usize)]) -> Vec<Turn> {
        spans
            .iter()
            .map(|&(start, end, speaker)| Turn { start, end, speaker, confidence: 1.0 })
            .collect()
    }

    #[test]
    fn only_merge_gaps_reaches_across_another_speaker() {
        let dialogue = turns(&[(0.0, 1.0, 0), (1.0, 1.25, 1), (1.25, 2.0, 0)]);
        assert_eq!(merge_gaps(&dialogue, 0.5), turns(&[(0.0, 2.0, 0), (1.0, 1.25, 1)]));
        assert_eq!(merge_neighbours(&dialogue, 0.5, 30.0), dialogue);
    }

    #[test]
    fn the_earlier_speaker_keeps_the_floor() {
        let overlapping = turns(&[(0.0, 4.0, 0), (1.0, 2.0, 1), (3.0, 5.0, 1)]);
        assert_eq!(exclusive(&overlapping), turns(&[(0.0, 4.0, 0), (4.0, 5.0, 1)]));
        assert_eq!(overlap_seconds(&overlapping), [2.0, 2.0]);
    }

    #[test]
    fn a_long_turn_is_cut_where_it_is_quietest_or_else_evenly() {
        let (long, mut loudness) = (turns(&[(0.0, 40.0, 0)]), Array1::ones(40));
        loudness[25] = 0.0;
        assert_eq!(
            split_long(&long, 30.0, loudness.view(), 1.0),
            turns(&[(0.0, 25.5, 0), (25.5, 40.0, 0)])
        );
        assert_eq!(
            split_long(&long, 30.0, aview1(&[]), 1.0),
            turns(&[(0.0, 20.0, 0), (20.0, 40.0, 0)])
        );
    }

    #[test]
    fn speech_must_cover_half_of_a_turn() {
        let speech = turns(&[(1.0, 2.0, 0), (2.5, 3.5, 0), (9.0, 9.5, 0)]);
        assert_eq!(
            confirmed_by(&turns(&[(0.0, 4.0, 1), (8.0, 10.0, 0)]), &speech),
            turns(&[(1.0, 3.5, 1)])
        );
    }
}
