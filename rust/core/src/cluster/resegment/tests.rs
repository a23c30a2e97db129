//! Resegmentation of made-up conversations, whose voices have exactly known cosines.

use std::sync::Arc;

use half::f16;
use ndarray::{Array1, Array2};

use crate::cluster::{Bounds, ClusterOptions, VbxOptions, community1, refined};
use crate::extraction::{Cells, Extraction, Parts, ShortWindows};
use crate::grid::{EMBEDDING_DIM, Geometry, Grid, SLOTS, WINDOW_FRAMES};
use crate::plda::Plda;
use crate::score::score;
use crate::timeline::{Diarized, Turn};

const OPTIONS: ClusterOptions =
    ClusterOptions { threshold: 0.6, vbx: VbxOptions { fa: 0.07, fb: 0.8, max_iterations: 20 } };

/// A conversation in which the segmenter hears only one local speaker, as it does with alike voices.
struct Conversation {
    turns: Vec<Turn>,
    /// The cosine between any two voices.
    similarity: f32,
    /// The length of an embedding's noise, beside its voice's 1.
    noise: f32,
}

impl Conversation {
    /// From each turn's speaker and seconds, with `pause` seconds after it.
    fn new(script: &[(usize, f64)], pause: f64, similarity: f32) -> Self {
        let mut now = 0.0;
        let turn = |&(speaker, seconds): &(usize, f64)| {
            now += seconds + pause;
            Turn { start: now - seconds - pause, end: now - pause, speaker, confidence: 1.0 }
        };
        Self { turns: script.iter().map(turn).collect(), similarity, noise: 0.9 }
    }

    fn interview(similarity: f32) -> Self {
        Self::new(&[(0, 3.0), (1, 7.0)].repeat(10), 0.5, similarity)
    }

    fn speaker_at(&self, time: f64) -> Option<usize> {
        self.turns.iter().find(|turn| (turn.start..turn.end).contains(&time)).map(|t| t.speaker)
    }

    fn voice(&self, speaker: usize) -> Array1<f32> {
        let mut voice = Array1::zeros(EMBEDDING_DIM);
        (voice[0], voice[1 + speaker]) = (self.similarity.sqrt(), (1.0 - self.similarity).sqrt());
        voice
    }

    /// The mean voice of some seconds, plus noise that is the same for the same moment.
    fn embedding(&self, start: f64, seconds: f64) -> Array1<f32> {
        let first = (start / ShortWindows::STEP).round().max(0.0) as u64;
        let (mut voice, mut noise) = (Array1::zeros(EMBEDDING_DIM), Array1::zeros(EMBEDDING_DIM));
        let mut cells = f32::EPSILON;
        for cell in first..first + (seconds / ShortWindows::STEP).round() as u64 {
            let Some(speaker) = self.speaker_at((cell as f64 + 0.5) * ShortWindows::STEP) else {
                continue;
            };
            voice += &self.voice(speaker);
            noise += &Array1::from_shape_fn(EMBEDDING_DIM, |at| random_sign(cell, at) / 16.0);
            cells += 1.0;
        }
        (voice + noise * self.noise * 3.0) / cells
    }

    fn short_windows(&self, duration: f64) -> ShortWindows {
        let mut windows = ShortWindows::default();
        for cell in 0..(duration / ShortWindows::STEP) as u32 {
            let start = f64::from(cell) * ShortWindows::STEP;
            if self.speaker_at(start + ShortWindows::STEP / 2.0).is_some() {
                windows.cells.push(cell);
                windows.seconds.push(ShortWindows::SPAN);
                windows.embeddings.extend(self.embedding(start - 0.64, 1.44).mapv(f16::from_f32));
                let fine = self.embedding(start - 0.16, 0.48);
                windows.fine_embeddings.extend(fine.mapv(f16::from_f32));
            }
        }
        windows
    }

    fn extraction(&self) -> Extraction {
        let duration = self.turns[self.turns.len() - 1].end;
        let starts: Vec<usize> = (0..(duration - 8.0) as usize).collect();
        let (mut sets, mut embeddings) = (Vec::new(), Vec::new());
        for start in starts.iter().map(|&start| start as f64) {
            let talks = |frame| self.speaker_at(start + Grid::FRAMES.centre(frame)).is_some();
            sets.extend((0..WINDOW_FRAMES).map(talks).map(u8::from));
            embeddings.extend(self.embedding(start, 10.0));
            embeddings.extend([0.0; (SLOTS - 1) * EMBEDDING_DIM]);
        }
        let parts = Parts {
            windows: starts.len(),
            frames: WINDOW_FRAMES,
            segmentations: Cells::Packed(sets.into()),
            embeddings: embeddings.into(),
            count: None,
            window_index: Some(starts),
            geometry: Geometry::with_step(16_000),
            duration: Some(duration),
            plda: plda(),
            short_windows: Some(self.short_windows(duration)),
        };
        parts.check().expect("the parts are sound")
    }

    fn diarize(&self, bounds: Bounds) -> Diarized {
        refined(&self.extraction(), bounds, OPTIONS)
    }

    fn speakers(&self) -> usize {
        self.diarize(Bounds::default()).speakers()
    }

    fn confused_seconds(&self, result: &Diarized) -> f64 {
        score(&self.turns, &result.turns, None, 0.0).confusion
    }
}

/// SplitMix64's finaliser, for noise that depends only on its arguments.
fn random_sign(cell: u64, component: usize) -> f32 {
    let mut bits = (cell << 8 | component as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    if bits >> 63 == 0 { 1.0 } else { -1.0 }
}

/// A PLDA that tells no voices apart, so that the first pass finds one speaker.
fn plda() -> Arc<Plda> {
    Arc::new(Plda {
        mean1: Array1::zeros(EMBEDDING_DIM),
        lda: Array2::from_shape_fn((EMBEDDING_DIM, 1), |(row, _)| f64::from(row == 0)),
        mean2: Array1::zeros(1),
        mu: Array1::zeros(1),
        tr: Array2::eye(1),
        psi: Array1::ones(1),
    })
}

fn exactly(speakers: usize) -> Bounds {
    Bounds { min: speakers, max: speakers }
}

#[test]
fn alike_voices_that_take_turns_are_two_people_at_any_level_of_noise() {
    for noise in [0.5, 0.9, 1.3] {
        let conversation = Conversation { noise, ..Conversation::interview(0.72) };
        let result = conversation.diarize(Bounds::default());
        assert_eq!(result.speakers(), 2);
        assert!(conversation.confused_seconds(&result) < 2.0);
    }
}

#[test]
fn the_same_difference_with_one_change_is_one_person_who_moved() {
    assert_eq!(Conversation::new(&[(0, 30.0), (1, 70.0)], 0.5, 0.76).speakers(), 1);
    assert_eq!(Conversation::new(&[(0, 30.0), (1, 70.0)], 0.5, 0.5).speakers(), 2);
}

#[test]
fn one_voice_is_one_person_even_if_two_are_asked_for() {
    for noise in [0.5, 0.9, 1.3] {
        let monologue = Conversation { noise, ..Conversation::interview(1.0) };
        assert_eq!((monologue.speakers(), monologue.diarize(exactly(2)).speakers()), (1, 1));
    }
}

#[test]
fn a_count_decides_a_close_call_in_either_clustering() {
    let conversation = Conversation::new(&[(0, 30.0), (1, 70.0)], 0.5, 0.8);
    assert_eq!(conversation.speakers(), 1);
    assert!(conversation.confused_seconds(&conversation.diarize(exactly(2))) < 1.0);
    let by_votes = community1(&conversation.extraction(), exactly(2), OPTIONS);
    assert!(conversation.confused_seconds(&by_votes) < 3.0);
}

#[test]
fn a_brief_speaker_is_found_and_is_the_one_that_a_maximum_merges() {
    let script = [[(0, 9.0), (1, 8.0)].repeat(3), vec![(2, 3.0)], [(0, 9.0), (1, 8.0)].repeat(3)];
    let conversation = Conversation::new(&script.concat(), 0.5, 0.3);
    assert_eq!(conversation.speakers(), 3);
    let result = conversation.diarize(Bounds { min: 1, max: 2 });
    assert_eq!(result.speakers(), 2);
    assert!(conversation.confused_seconds(&result) < 4.0);
}

#[test]
fn short_replies_go_to_whoever_made_them() {
    let script = [(0, 4.0), (1, 0.4), (0, 4.0), (1, 0.4), (0, 3.0), (1, 6.0)].repeat(4);
    let conversation = Conversation::new(&script, 0.2, 0.3);
    assert!(conversation.confused_seconds(&conversation.diarize(Bounds::default())) < 0.8);
}

#[test]
fn confidence_falls_on_both_sides_of_a_close_call() {
    let confidence_in_the_first_turn = |similarity| {
        let conversation = Conversation::new(&[(0, 30.0), (1, 70.0)], 0.5, similarity);
        let result = conversation.diarize(Bounds::default());
        (result.speakers(), result.turns[0].confidence)
    };
    let [apart, just_apart, just_merged, same] =
        [0.2, 0.66, 0.75, 1.0].map(confidence_in_the_first_turn);
    assert_eq!([apart.0, just_apart.0, just_merged.0, same.0], [2, 2, 1, 1]);
    assert!(apart.1 > 0.9 && same.1 > 0.9, "{apart:?} {same:?}");
    assert!(just_apart.1 < 0.75 && just_merged.1 < 0.75, "{just_apart:?} {just_merged:?}");
}
