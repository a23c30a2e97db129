//! What punctuation and script say about a piece of text.

/// What a word's last mark ends.
#[derive(PartialEq)]
pub enum Ending {
    Sentence,
    Clause,
    None,
}

const SENTENCE_MARKS: &str = ".?!…。？！｡؟۔।॥።။។";
const CLAUSE_MARKS: &str = ",;:—–、，；：،؛";
const CLOSERS: &str = "\"')]”’»」』）》";

pub fn ending(word: &str) -> Ending {
    let mut marks = word.chars().rev().take_while(|last| !last.is_alphanumeric());
    match marks.find(|&mark| !CLOSERS.contains(mark)) {
        Some(mark) if SENTENCE_MARKS.contains(mark) => Ending::Sentence,
        Some(mark) if CLAUSE_MARKS.contains(mark) => Ending::Clause,
        _ => Ending::None,
    }
}

/// Whether it is only marks that belong to the word before, like the French ` ?`.
pub fn is_closing(word: &str) -> bool {
    !is_dash(word) && word.chars().all(closes)
}

fn closes(mark: char) -> bool {
    !mark.is_alphanumeric()
        && [SENTENCE_MARKS, CLAUSE_MARKS, CLOSERS].iter().any(|marks| marks.contains(mark))
}

/// Whether it is the sign with which subtitles announce another speaker.
pub fn is_dash(word: &str) -> bool {
    matches!(word, "-" | "–" | "—" | ">>")
}

/// Thai, Lao, Tibetan, Burmese, Khmer, Chinese and Japanese, with their punctuation.
fn is_unspaced(letter: char) -> bool {
    matches!(letter as u32,
        0x0E00..=0x109F | 0x1780..=0x17FF | 0x2E80..=0x312F | 0x31A0..=0x9FFF | 0xF900..=0xFAFF
        | 0xFF00..=0xFF9F | 0x20000..=0x3FFFF)
}

/// Whether the script puts a space between two words.
pub fn needs_space(before: &str, after: &str) -> bool {
    !before.ends_with(is_unspaced) && !after.starts_with(is_unspaced)
}

/// The first word of a text that starts with one, and the rest. Unspaced scripts are cut only
/// after their punctuation, since finding their words takes a dictionary.
pub fn first_word(text: &str) -> (&str, &str) {
    let mut ended = false;
    let end = text.find(|letter: char| {
        let mark = (ended || is_unspaced(letter)) && closes(letter);
        let cut = letter.is_whitespace() || (ended && !mark);
        ended = mark;
        cut
    });
    text.split_at(end.unwrap_or(text.len()))
}

/// The columns that it fills, which also stands for how long it takes to say.
pub fn width(word: &str) -> usize {
    word.chars().map(|letter| 1 + usize::from(letter >= '\u{2E80}')).sum()
}
