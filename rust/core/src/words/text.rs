//! What punctuation and script say about a piece of text.

/// What lies between two pieces of text.
#[derive(Clone, Copy, Debug)]
pub enum Joint {
    /// Nothing: they are one word as written.
    Word,
    /// No more than a space.
    Phrase,
    /// The end of a clause.
    Clause,
    /// The end of a sentence.
    Sentence,
}

pub fn joint(before: &str, spaced: bool, after: &str) -> Joint {
    if is_dash(after) {
        return Joint::Sentence;
    }
    // Marks alone, like the French ` ?`, belong to the word before.
    if (!spaced && needs_space(before, after)) || after.chars().all(closes) || is_dash(before) {
        return Joint::Word;
    }
    before.chars().rev().find(|&mark| !is_bracket(mark)).and_then(ending).unwrap_or(Joint::Phrase)
}

fn ending(mark: char) -> Option<Joint> {
    match mark {
        '.' | '?' | '!' | '…' | '。' | '？' | '！' | '｡' => Some(Joint::Sentence),
        '؟' | '۔' | '।' | '॥' | '።' | '။' | '។' => Some(Joint::Sentence),
        ',' | ';' | ':' | '—' | '–' | '、' | '，' | '；' | '：' | '،' | '؛' => {
            Some(Joint::Clause)
        }
        _ => None,
    }
}

fn is_bracket(mark: char) -> bool {
    matches!(mark, '"' | '\'' | ')' | ']' | '”' | '’' | '»' | '」' | '』' | '）' | '》')
}

fn closes(mark: char) -> bool {
    is_bracket(mark) || ending(mark).is_some()
}

/// Whether it is the sign with which subtitles announce another speaker.
fn is_dash(word: &str) -> bool {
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
    if text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return (text, "");
    }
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
