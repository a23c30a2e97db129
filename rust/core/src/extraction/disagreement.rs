//! Whether two overlapping windows need one more between them.

use super::SlotSet;

/// Frames in which two windows contradict each other, under the best pairing of their slots.
///
/// `later` begins `offset` frames after `earlier`.
pub fn disagreement(earlier: &[SlotSet], later: &[SlotSet], offset: usize) -> usize {
    const PAIRINGS: [[u8; 3]; 6] =
        [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let differing = |[a, b, c]: [u8; 3]| {
        let moved = |set: SlotSet| (set & 1) << a | (set >> 1 & 1) << b | (set >> 2 & 1) << c;
        earlier.iter().skip(offset).zip(later).filter(|&(&one, &other)| one != moved(other)).count()
    };
    PAIRINGS.into_iter().map(differing).min().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renaming_slots_is_no_disagreement_but_a_missed_change_is() {
        assert_eq!(disagreement(&[0, 1, 1, 2], &[4, 4, 1, 1], 1), 0);
        assert_eq!(disagreement(&[0, 1, 1, 2], &[4, 4, 4, 4], 1), 1);
    }
}
