//! Diarization error rate and Jaccard error rate, in continuous time.

use std::collections::BTreeSet;

use ndarray::Array2;

use crate::math::assignment::best_matching;
use crate::timeline::Turn;

/// Seconds of speech and of each kind of error. Overlapping speakers each count.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Score {
    /// Reference speech that was scored.
    pub speech: f64,
    /// Reference speech with no hypothesis speaker.
    pub missed: f64,
    /// Hypothesis speech with no reference speaker.
    pub false_alarm: f64,
    /// Speech given to the wrong speaker.
    pub confusion: f64,
    /// One minus intersection over union, for each reference speaker with scored speech.
    pub jaccard_errors: Vec<f64>,
    /// The optimal pairs of reference and hypothesis speakers that share any time.
    pub mapping: Vec<(usize, usize)>,
}

/// What an instant opens or closes.
#[derive(Clone, Copy)]
enum Layer {
    Speaker { side: usize, speaker: usize },
    Region,
    Collar,
}

/// Calls `visit(start, end, [reference speakers, hypothesis speakers])` for each scored stretch.
fn sweep(
    sides: [&[Turn]; 2],
    regions: Option<&[(f64, f64)]>,
    collar: f64,
    mut visit: impl FnMut(f64, f64, &[BTreeSet<usize>; 2]),
) {
    let mut events = Vec::new();
    let mut span = |start: f64, end: f64, layer| {
        if start < end {
            events.extend([(start, 1, layer), (end, -1, layer)]);
        }
    };
    for (side, turns) in sides.iter().enumerate() {
        turns.iter().for_each(|turn| {
            span(turn.start, turn.end, Layer::Speaker { side, speaker: turn.speaker })
        });
    }
    regions.into_iter().flatten().for_each(|&(start, end)| span(start, end, Layer::Region));
    for edge in
        sides[0].iter().filter(|turn| turn.start < turn.end).flat_map(|turn| [turn.start, turn.end])
    {
        span(edge - collar, edge + collar, Layer::Collar);
    }
    events.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

    let mut depths = sides.map(|turns| vec![0; Turn::speaker_count(turns)]);
    let mut talking = [BTreeSet::new(), BTreeSet::new()];
    let (mut open_regions, mut open_collars) = (i32::from(regions.is_none()), 0);
    for &[(time, change, layer), (next, ..)] in events.array_windows() {
        match layer {
            Layer::Region => open_regions += change,
            Layer::Collar => open_collars += change,
            Layer::Speaker { side, speaker } => {
                depths[side][speaker] += change;
                if depths[side][speaker] > 0 {
                    talking[side].insert(speaker);
                } else {
                    talking[side].remove(&speaker);
                }
            }
        }
        if time < next
            && talking.iter().any(|side| !side.is_empty())
            && open_regions > 0
            && open_collars == 0
        {
            visit(time, next, &talking);
        }
    }
}

/// Scores `hypothesis` inside `regions`, leaving out `collar` seconds on each side of every
/// reference boundary. A speaker's own overlapping turns count once.
pub fn score(
    reference: &[Turn],
    hypothesis: &[Turn],
    regions: Option<&[(f64, f64)]>,
    collar: f64,
) -> Score {
    let mut talk = [reference, hypothesis].map(|turns| vec![0.0; Turn::speaker_count(turns)]);
    let mut shared = Array2::zeros((talk[0].len(), talk[1].len()));
    let mut score = Score::default();
    sweep([reference, hypothesis], regions, collar, |start, end, talking| {
        let seconds = end - start;
        let (expected, found) = (talking[0].len() as f64, talking[1].len() as f64);
        score.speech += expected * seconds;
        score.missed += (expected - found).max(0.0) * seconds;
        score.false_alarm += (found - expected).max(0.0) * seconds;
        for (talk, speakers) in talk.iter_mut().zip(talking) {
            speakers.iter().for_each(|&speaker| talk[speaker] += seconds);
        }
        for &speaker in &talking[0] {
            talking[1].iter().for_each(|&other| shared[(speaker, other)] += seconds);
        }
    });

    let mut correct = 0.0;
    for (speaker, partner) in best_matching(shared.view()).into_iter().enumerate() {
        let partner = partner.filter(|&partner| shared[(speaker, partner)] > 0.0);
        let (both, theirs) =
            partner.map_or((0.0, 0.0), |other| (shared[(speaker, other)], talk[1][other]));
        correct += both;
        score.mapping.extend(partner.map(|partner| (speaker, partner)));
        if talk[0][speaker] > 0.0 {
            score.jaccard_errors.push((1.0 - both / (talk[0][speaker] + theirs - both)).max(0.0));
        }
    }
    // Sums in two orders leave a residue of rounding where there is no confusion.
    let confusion = score.speech - score.missed - correct;
    score.confusion = if confusion > 1e-9 { confusion } else { 0.0 };
    score
}

/// The kinds of error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Too few speakers.
    Missed,
    /// Too many speakers.
    FalseAlarm,
    /// The wrong speaker.
    Confusion,
}

/// Where `hypothesis` is wrong, under the optimal mapping. Confusion hides the other kinds.
pub fn faults(reference: &[Turn], hypothesis: &[Turn], collar: f64) -> Vec<(f64, f64, Fault)> {
    let mapping = score(reference, hypothesis, None, collar).mapping;
    let mut faults: Vec<(f64, f64, Fault)> = Vec::new();
    sweep([reference, hypothesis], None, collar, |start, end, [expected, found]| {
        let right =
            mapping.iter().filter(|(a, b)| expected.contains(a) && found.contains(b)).count();
        let fault = match (expected.len() > right, found.len() > right) {
            (true, true) => Fault::Confusion,
            (true, false) => Fault::Missed,
            (false, true) => Fault::FalseAlarm,
            (false, false) => return,
        };
        match faults.last_mut() {
            Some(last) if last.1 == start && last.2 == fault => last.1 = end,
            _ => faults.push((start, end, fault)),
        }
    });
    faults
}
