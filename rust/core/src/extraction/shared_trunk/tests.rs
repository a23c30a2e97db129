//! The shared trunk on made-up frames, each of which holds its own step.

use ndarray::{Array1, Array2};

use super::*;
use crate::extraction::pooling_masks;
use crate::grid::{WINDOW_FRAMES, WINDOW_SAMPLES};

const BIAS: f32 = 0.5;

/// Its embeddings begin with the mean of the steps that were pooled, their deviation, and `BIAS`.
fn shared_trunk(coverage: Coverage) -> SharedTrunk {
    let weight =
        Array2::from_shape_fn((EMBEDDING_DIM, 2), |(row, column)| f32::from(row == column));
    let bias = Array1::from_shape_fn(EMBEDDING_DIM, |row| if row == 2 { BIAS } else { 0.0 });
    SharedTrunk::new(Arc::new(EmbeddingHead::new(weight.view(), bias)), coverage)
}

/// A window in which each slot talks for some steps, counted from the window's start.
fn activity(talk: &[(usize, Range<i64>)]) -> Vec<SlotSet> {
    let mut frames = vec![0; WINDOW_FRAMES];
    let frame_at = |step: i64| step as usize * WINDOW_FRAMES / WINDOW_STEPS as usize;
    for (slot, steps) in talk {
        for frame in &mut frames[frame_at(steps.start)..frame_at(steps.end)] {
            *frame |= 1 << slot;
        }
    }
    frames
}

fn add_frames(trunk: &mut SharedTrunk, steps: Range<i64>) {
    let frames: Vec<[f32; 1]> = steps.clone().map(|step| [step as f32]).collect();
    trunk.add_frames(steps, Array2::from(frames).view());
}

fn mean_step(window: &EmbeddedWindow, slot: usize) -> f32 {
    window.embeddings[slot * EMBEDDING_DIM]
}

#[test]
fn a_window_waits_for_its_last_frame_and_equals_a_pass_of_its_own() {
    let mut trunk = shared_trunk(Coverage::Full);
    let frames = activity(&[(0, 0..60), (1, 50..100)]);
    trunk.add_window(4, 50 * TRUNK_STEP_SAMPLES as i64, frames.clone());
    add_frames(&mut trunk, 0..174);
    assert!(trunk.advance(174).is_empty());
    add_frames(&mut trunk, 174..175);
    let embedded = trunk.advance(175);

    let own_frames = Array2::from_shape_fn((125, 1), |(step, _)| 50.0 + step as f32);
    let alone = trunk.head.embed(own_frames.view(), pooling_masks(&frames).view());
    assert_eq!(embedded[0].embeddings, alone.into_iter().collect::<Vec<_>>());
    assert_eq!((embedded.len(), embedded[0].index), (1, 4));
    // The overlap, from step 100 to 110, is pooled by neither.
    assert_eq!([0, 1].map(|slot| mean_step(&embedded[0], slot)), [74.5, 129.5]);
    assert_eq!(embedded[0].embeddings[2 * EMBEDDING_DIM..][..3], [0.0, 0.0, BIAS]);
    assert!(trunk.advance(400).is_empty());
}

#[test]
fn pauses_are_skipped_but_for_their_edges() {
    let mut trunk = shared_trunk(Coverage::Full);
    trunk.add_window(0, 0, activity(&[(0, 10..30), (1, 34..50), (0, 80..90)]));
    assert_eq!(trunk.wanted(0..200), Vec::from_iter((8..52).chain(78..92)));
    assert_eq!(trunk.wanted(20..85), Vec::from_iter((20..52).chain(78..85)));
}

#[test]
fn sampling_skips_part_of_a_long_turn_and_nothing_of_a_reply() {
    let mut trunk = shared_trunk(Coverage::Sampled);
    trunk.add_window(0, 0, activity(&[(0, 0..56), (1, 62..72)]));
    let expected = [0..17, 24..41, 48..57, 61..73];
    assert_eq!(trunk.wanted(0..200), Vec::from_iter(expected.into_iter().flatten()));
}

#[test]
fn a_stream_pools_the_latest_speech_of_a_window_that_began_before_it() {
    let mut trunk = shared_trunk(Coverage::Live);
    trunk.add_window(0, -25 * TRUNK_STEP_SAMPLES as i64, activity(&[(2, 25..125)]));
    add_frames(&mut trunk, 0..100);
    assert_eq!(mean_step(&trunk.advance(100)[0], 2), 79.5);
    assert!(trunk.take_short_windows().is_none());
}

#[test]
fn a_step_is_speech_unless_most_windows_deny_it() {
    let mut trunk = shared_trunk(Coverage::Full);
    for (index, end) in [1, 2, 3, 3].into_iter().enumerate() {
        trunk.add_window(index, 0, activity(&[(0, 0..end)]));
    }
    trunk.add_window(4, 0, activity(&[]));
    assert_eq!(trunk.speech(0..4), [true, true, false, false]);
    assert_eq!(trunk.speech(500..501), [true]);
}

#[test]
fn a_short_window_pools_neither_overlap_nor_the_next_speaker() {
    let mut trunk = shared_trunk(Coverage::Full);
    trunk.add_window(0, 0, activity(&[(0, 0..40), (1, 40..90), (2, 80..125)]));
    add_frames(&mut trunk, 0..125);
    trunk.advance(1000);
    let short = trunk.take_short_windows().expect("files have short windows");
    let pooled = |cell: u32| {
        let window = short.cells.binary_search(&cell).ok()?;
        let means = [&short.embeddings, &short.fine_embeddings];
        let [whole, fine] = means.map(|all| all[window * EMBEDDING_DIM].to_f32());
        Some((whole, fine, (short.seconds[window] / 0.08).round()))
    };
    assert_eq!(pooled(10), Some((20.5, 20.5, 18.0)));
    assert_eq!(pooled(19), Some((34.5, 37.5, 10.0)));
    assert_eq!(pooled(20), Some((44.5, 41.5, 10.0)));
    assert_eq!(pooled(42), None);
}

#[test]
fn the_size_of_the_blocks_changes_nothing_and_what_is_held_stays_bounded() {
    let run = |block: i64| {
        let mut trunk = shared_trunk(Coverage::Full);
        let mut windows = (0..40).map(|index| (index, index as i64 * 50)).peekable();
        let mut embeddings = Vec::new();
        for start in (0..2200).step_by(block as usize) {
            while let Some((index, step)) = windows.next_if(|(_, step)| *step < start + block) {
                let talk = activity(&[(index % 2, 0..70), (2, 75..125)]);
                trunk.add_window(index, step * TRUNK_STEP_SAMPLES as i64, talk);
            }
            add_frames(&mut trunk, start..start + block);
            embeddings.extend(trunk.advance(start + block).into_iter().map(|own| own.embeddings));
            assert!(trunk.frames.len() <= WINDOW_SAMPLES / TRUNK_STEP_SAMPLES + 1);
            assert!(trunk.windows.len() <= 4);
        }
        let short = trunk.take_short_windows().expect("files have short windows");
        (embeddings, short.cells, short.embeddings, short.fine_embeddings)
    };
    let expected = run(200);
    assert_eq!(expected.0.len(), 40);
    assert_eq!(run(25), expected);
}
