//! The best path of speakers through the words: each word votes for whoever talks during it, and
//! a change of speaker costs more the closer two words belong together.

use std::ops::Range;

use super::{Word, bond};
use crate::math::viterbi::Viterbi;
use crate::timeline::{Turn, shaping};

// Votes and costs are in words: one that lies wholly in a turn gives its speaker 1.
/// A change inside a phrase. Over 1, so that no single word can pay for it.
const CHANGE_IN_PHRASE: f64 = 1.2;
/// Any change, which settles ties for whoever is talking already.
const CHANGE: f64 = 0.02;
/// For being near, which decides the words that fall in silence.
const NEARNESS: f64 = 0.2;
/// For a turn that is no longer than the word: a remark made over someone else's long turn.
const FIT: f64 = 0.3;
/// The weight of a word whose times are inferred.
const ESTIMATED: f64 = 0.35;
/// Seconds. Recognisers give some words no length.
const SHORTEST_WORD: f64 = 0.02;

/// The speaker of each word, or nothing if there are no turns. Words are in the order of the text.
pub fn assign(turns: &[Turn], words: &[Word]) -> Option<Vec<usize>> {
    let mut turns = shaping::merge_gaps(turns, 0.0);
    Turn::sort(&mut turns);
    let speakers = Turn::speaker_count(&turns);
    (speakers > 0).then(|| best_path(words, &Votes::sweep(&turns, words), speakers))
}

/// Each word's votes, as `(speaker, vote)`. Every word has at least one.
struct Votes {
    all: Vec<(u32, f32)>,
    of_word: Vec<Range<usize>>,
}

impl Votes {
    fn sweep(turns: &[Turn], words: &[Word]) -> Self {
        let mut order: Vec<usize> = (0..words.len()).collect();
        order.sort_by(|&a, &b| words[a].start.total_cmp(&words[b].start));
        let mut votes =
            Self { all: Vec::with_capacity(3 * words.len()), of_word: vec![0..0; words.len()] };
        let (mut waiting, mut running, mut ended) = (turns, Vec::new(), None::<&Turn>);
        for index in order {
            let word = &words[index];
            let end = word.end.max(word.start + SHORTEST_WORD);
            while let Some((turn, later)) =
                waiting.split_first().filter(|(turn, _)| turn.start <= word.start)
            {
                running.push(turn);
                waiting = later;
            }
            for turn in running.extract_if(.., |turn| turn.end <= word.start) {
                ended = ended.filter(|latest| latest.end > turn.end).or(Some(turn));
            }
            let within = waiting.iter().take_while(|turn| turn.start < end).count();
            let coming = &waiting[..waiting.len().min(within + 1)];

            let first = votes.all.len();
            let weight = if word.estimated { ESTIMATED } else { 1.0 };
            for turn in running.iter().copied().chain(ended).chain(coming) {
                let shared = turn.end.min(end) - turn.start.max(word.start);
                let vote = shared.max(0.0) * (1.0 / (end - word.start) + FIT / turn.duration());
                let nearness = NEARNESS / (1.0 - shared.min(0.0));
                let (speaker, vote) = (turn.speaker as u32, (weight * vote) as f32);
                let alone = vote + (weight * nearness) as f32;
                // Nearness counts once for a speaker, however many turns are about.
                match votes.all[first..].iter_mut().find(|vote| vote.0 == speaker) {
                    Some(own) => own.1 = (own.1 + vote).max(alone),
                    None => votes.all.push((speaker, alone)),
                }
            }
            votes.of_word[index] = first..votes.all.len();
        }
        votes
    }
}

fn best_path(words: &[Word], votes: &Votes, speakers: usize) -> Vec<usize> {
    let mut search = Viterbi::new(speakers);
    for (index, word) in words.iter().enumerate() {
        let bond = index.checked_sub(1).and_then(|previous| bond(&words[previous], word));
        let change_cost = CHANGE + CHANGE_IN_PHRASE * bond.unwrap_or(f64::INFINITY);
        let own_votes = &votes.all[votes.of_word[index].clone()];
        let gains = own_votes.iter().map(|&(speaker, vote)| (speaker as usize, f64::from(vote)));
        search.advance(change_cost, gains);
    }
    search.best_path()
}
