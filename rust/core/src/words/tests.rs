use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::timeline::Turn;

fn time() -> impl Strategy<Value = f64> {
    prop_oneof![3 => 0.0..60.0, 1 => Just(f64::NAN)]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn every_letter_gets_a_time_a_speaker_and_a_cue(
        given in prop::collection::vec(("[ a.,?你。」-]{0,9}", time(), time(), any::<bool>()), 0..40),
        spans in prop::collection::vec((0.0..60.0, 0.01..9.0, 0..4usize), 1..12),
    ) {
        let mut items = vec![Item { text: "first", start: f64::NAN, end: 1.0, opens: true }];
        items.extend(given.iter().map(|&(ref text, start, end, opens)| Item { text, start, end, opens }));
        let transcript = split(&items).unwrap();
        let words = &transcript.words;
        let letters: String = items.iter().flat_map(|item| item.text.split(' ')).collect();
        prop_assert_eq!((0..words.len()).map(|at| transcript.text(at)).collect::<String>(), letters);
        prop_assert!(words.iter().all(|word| 0.0 <= word.start && word.start <= word.end));
        prop_assert!((0..words.len()).all(|at| items[words[at].source].text.contains(transcript.text(at))));

        let turn = |&(start, length, speaker): &(f64, f64, usize)| {
            Turn { start, end: start + length, speaker, confidence: 1.0 }
        };
        let mut turns: Vec<Turn> = spans.iter().map(turn).collect();
        Turn::sort(&mut turns);
        let speakers = assign(&turns, words).unwrap();
        prop_assert!(speakers.iter().all(|&who| turns.iter().any(|turn| turn.speaker == who)));

        let speakers: Vec<i64> = speakers.into_iter().map(|who| who as i64).collect();
        let starts = cue_starts(&transcript, &speakers);
        prop_assert!((1..words.len()).all(|at| speakers[at] == speakers[at - 1] || starts.contains(&at)));
    }
}
