//! Matching known voices to the speakers of a recording.

use ndarray::ArrayView2;

use crate::math::assignment::best_matching;
use crate::math::product::inner_products;
use crate::math::vector::unit_rows;

/// For each of `voices`, its speaker and their cosine, unless none that is free reaches `threshold`.
///
/// Pairs are one to one, and count by how far they pass the threshold, so that two doubtful
/// matches never displace a sure one.
pub fn match_voices(
    voices: ArrayView2<f32>,
    speakers: ArrayView2<f32>,
    threshold: f32,
) -> Vec<Option<(usize, f32)>> {
    let cosines = inner_products(unit_rows(voices).view(), unit_rows(speakers).view());
    let surplus = cosines.mapv(|cosine| f64::from(cosine - threshold).max(0.0).powi(2));
    let scored = |(voice, speaker): (usize, Option<usize>)| {
        speaker.map(|speaker| (speaker, cosines[(voice, speaker)]))
    };
    best_matching(surplus.view())
        .into_iter()
        .enumerate()
        .map(|pair| scored(pair).filter(|found| found.1 > threshold))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn the_nearest_voice_is_no_match_and_a_speaker_gets_one_name() {
        let voices = array![[1.0, 0.2, 0.0], [1.0, 0.0, 0.0], [0.0, 0.3, 1.0]];
        let speakers = array![[0.0, 1.0, 0.0], [2.0, 0.0, 0.0]];
        assert_eq!(match_voices(voices.view(), speakers.view(), 0.5), [None, Some((1, 1.0)), None]);
    }
}
