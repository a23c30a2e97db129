//! Seeded properties of the core: no input panics, and names of speakers do not matter.

use std::sync::Arc;

use diarize_core::cluster::{
    Bounds, ClusterOptions, Live, MatcherOptions, VbxOptions, chained, community1, online, refined,
};
use diarize_core::extraction::{
    Cells, EmbeddedWindow, Extraction, ExtractionError, Parts, ShortWindows,
};
use diarize_core::grid::{Geometry, Grid};
use diarize_core::plda::Plda;
use diarize_core::score::score;
use diarize_core::timeline::{Diarized, Turn, TurnOptions};
use half::f16;
use ndarray::{Array1, Array2, Array3};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const OPTIONS: ClusterOptions =
    ClusterOptions { threshold: 0.6, vbx: VbxOptions { fa: 0.07, fb: 0.8, max_iterations: 20 } };
const MATCHER: MatcherOptions =
    MatcherOptions { speaker_threshold: 0.65, embedding_threshold: 0.45, min_speech_duration: 1.0 };

const FRAMES: usize = 589;

fn plda() -> Arc<Plda> {
    let (zeros, lda) =
        (Array1::zeros, Array2::from_shape_fn((256, 8), |(row, column)| f64::from(row == column)));
    Arc::new(Plda {
        mean1: zeros(256),
        lda,
        mean2: zeros(8),
        mu: zeros(8),
        tr: Array2::eye(8),
        psi: Array1::from_elem(8, 20.0),
    })
}

/// Mostly one of five voices, with some of another.
fn embedding() -> impl Strategy<Value = Vec<f32>> {
    (0..5usize, 0..8usize, 0.0..0.9f32).prop_map(|(voice, other, share)| {
        (0..256).map(|at| f32::from(at == voice) + share * f32::from(at == other)).collect()
    })
}

fn window() -> impl Strategy<Value = EmbeddedWindow> {
    (vec((0..7u8, 1..400usize), 1..6), vec(embedding(), 3), 1..12usize).prop_map(
        |(runs, rows, index)| {
            let frames = runs
                .into_iter()
                .flat_map(|(set, length)| vec![set; length])
                .cycle()
                .take(FRAMES)
                .collect();
            EmbeddedWindow { index, frames, embeddings: rows.concat() }
        },
    )
}

/// Each window's `index` is taken as its distance from the one before.
fn parts(windows: &[EmbeddedWindow], short_windows: Option<ShortWindows>) -> Parts<'static> {
    let places =
        windows.iter().scan(0, |next, window| Some(std::mem::replace(next, *next + window.index)));
    Parts {
        windows: windows.len(),
        frames: FRAMES,
        segmentations: Cells::Packed(
            windows.iter().flat_map(|window| window.frames.clone()).collect(),
        ),
        embeddings: windows.iter().flat_map(|window| window.embeddings.clone()).collect(),
        count: None,
        window_index: Some(places.collect()),
        geometry: Geometry::with_step(16_000),
        duration: None,
        plda: plda(),
        short_windows,
    }
}

fn extraction() -> impl Strategy<Value = Extraction> {
    let short_windows =
        vec((1..4u32, 0.1..1.5f32, embedding()), 0..80).prop_map(|short_windows| ShortWindows {
            cells: short_windows
                .iter()
                .scan(0, |cell, short| Some(std::mem::replace(cell, *cell + short.0)))
                .collect(),
            seconds: short_windows.iter().map(|short| short.1).collect(),
            embeddings: short_windows
                .iter()
                .flat_map(|short| &short.2)
                .map(|&value| f16::from_f32(value))
                .collect(),
            fine_embeddings: Vec::new(),
        });
    (vec(window(), 1..8), proptest::option::of(short_windows), 0.001..40.0).prop_map(
        |(windows, short_windows, duration)| {
            Parts { duration: Some(duration), ..parts(&windows, short_windows) }
                .check()
                .expect("the parts are sound")
        },
    )
}

fn turns() -> impl Strategy<Value = Vec<Turn>> {
    vec(
        (0.0..50.0, 0.0..9.0, 0..4usize).prop_map(|(start, length, speaker)| Turn {
            start,
            end: start + length,
            speaker,
            confidence: 1.0,
        }),
        0..12,
    )
}

fn is_sound(result: &Diarized, duration: f64) -> bool {
    let within = |turn: &Turn| 0.0 <= turn.start && turn.start < turn.end && turn.end <= duration;
    result.turns.iter().all(|turn| {
        within(turn) && turn.speaker < result.speakers() && (0.0..=1.0).contains(&turn.confidence)
    }) && result.exclusive.is_sorted_by(|a, b| a.end <= b.start)
        && result.embeddings.iter().all(|value| value.is_finite())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 400, ..ProptestConfig::default() })]

    #[test]
    fn every_clustering_is_sound_and_keeps_the_maximum(extraction in extraction(), min in 1..7usize, more in 0..3usize) {
        let (bounds, options) = (Bounds { min, max: min + more }, OPTIONS);
        let activity = extraction.activity();
        let talks = |(window, frame, slot): (usize, usize, usize)| f32::from(activity.window(window)[frame] >> slot & 1);
        let probabilities = Array3::from_shape_fn((activity.window_index.len(), FRAMES, 3), talks);
        let shape = TurnOptions { onset: 0.5, offset: 0.5, min_speech: 0.3, min_silence: 0.15 };
        for result in [
            community1(&extraction, bounds, options),
            refined(&extraction, bounds, options),
            chained(&extraction, probabilities.view(), bounds, options, shape),
        ] {
            prop_assert!(is_sound(&result, extraction.duration()) && result.speakers() <= bounds.max);
        }
        prop_assert!(is_sound(&online(&extraction, MATCHER).unwrap(), extraction.duration()));
    }

    #[test]
    fn asking_for_the_speakers_found_changes_nothing(extraction in extraction()) {
        let free = refined(&extraction, Bounds::default(), OPTIONS);
        let count = free.speakers().max(1);
        let told = refined(&extraction, Bounds { min: count, max: count }, OPTIONS);
        prop_assert!(free.turns.is_empty() || told.turns == free.turns);
    }

    #[test]
    fn a_live_speaker_never_overlaps_themselves(windows in vec(window(), 1..12)) {
        let mut live = Live::new(Geometry::with_step(16_000), MATCHER, &plda());
        let mut turns = Vec::new();
        for (index, window) in windows.into_iter().enumerate() {
            turns.extend(live.push(EmbeddedWindow { index, ..window }).unwrap());
        }
        turns.extend(live.finish());
        for speaker in 0..live.embeddings().nrows() {
            prop_assert!(turns.iter().filter(|turn| turn.speaker == speaker).is_sorted_by(|a, b| a.end < b.start));
        }
    }

    #[test]
    fn any_grid_is_refused_or_clustered(windows in vec(window(), 1..3), values in vec(prop_oneof![any::<f64>(), 0.001..20.0, Just(f64::NAN)], 3), on_frames: bool) {
        let (grid, mut parts) = (Grid { start: values[0], duration: values[1], step: values[2] }, parts(&windows, None));
        *(if on_frames { &mut parts.geometry.frame } else { &mut parts.geometry.window }) = grid;
        if let Ok(extraction) = parts.check() {
            prop_assert!(is_sound(&refined(&extraction, Bounds::default(), OPTIONS), extraction.duration()));
        }
    }

    #[test]
    fn renaming_speakers_changes_no_score(reference in turns(), hypothesis in turns(), collar in 0.0..0.5) {
        let renamed: Vec<Turn> = hypothesis.iter().map(|&turn| Turn { speaker: 3 - turn.speaker, ..turn }).collect();
        let (one, other) = (score(&reference, &hypothesis, None, collar), score(&reference, &renamed, None, collar));
        prop_assert!((one.confusion - other.confusion).abs() < 1e-6 && (one.missed - other.missed).abs() < 1e-6);
        prop_assert!(score(&hypothesis, &renamed, None, collar).confusion < 1e-6);
    }
}

#[test]
fn dimensions_whose_product_overflows_fail_check_3() {
    let huge = Parts { windows: 1 << 32, frames: 1 << 32, window_index: None, ..parts(&[], None) };
    assert!(matches!(huge.check(), Err(ExtractionError::WrongLength { .. })));
}
