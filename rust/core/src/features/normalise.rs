//! Removing the mean of filterbank frames, as the embedder expects.

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};

use crate::math::vector::quantile;

/// A frame whose mean log energy is this far (43 dB) under that of loud speech has been muted.
const MUTED: f32 = 10.0;
/// How far (30 dB) under the mean of the speech a pause may sink, in log energy.
const PAUSE_FLOOR: f32 = 7.0;

/// Subtracts from each frame the mean of the `span` counted frames around it.
///
/// Near an edge the span slides inward, so a `span` of the whole length subtracts the plain mean.
pub fn subtract_sliding_mean(
    features: ArrayView2<f32>,
    span: usize,
    is_counted: impl Fn(usize) -> bool,
) -> Array2<f32> {
    let counted: Vec<usize> = (0..features.nrows()).filter(|&frame| is_counted(frame)).collect();
    let span = span.max(1).min(counted.len());
    let mut centred = features.to_owned();
    let mut sum = Array1::<f64>::zeros(features.ncols());
    let mut summed = 0..0;
    for (frame, row) in centred.rows_mut().into_iter().enumerate() {
        let place = counted.partition_point(|&other| other < frame);
        let first = place.saturating_sub(span / 2).min(counted.len() - span);
        for (sign, places) in [(1.0, summed.end..first + span), (-1.0, summed.start..first)] {
            for &row in &counted[places] {
                sum.zip_mut_with(&features.row(row), |sum, &value| *sum += sign * f64::from(value));
            }
        }
        summed = first..first + span;
        let frames = span.max(1) as f64;
        Zip::from(row).and(&sum).for_each(|value, sum| *value -= (sum / frames) as f32);
    }
    centred
}

/// Which frames are speech that has not been muted, gated or filled in with zeros.
fn audible(features: ArrayView2<f32>, is_speech: impl Fn(usize) -> bool) -> Vec<bool> {
    let levels = features.sum_axis(Axis(1)) / features.ncols() as f32;
    let frames = 0..levels.len();
    let speech = frames.clone().filter(|&frame| is_speech(frame)).map(|frame| levels[frame]);
    let loud = quantile(speech, 0.9).unwrap_or(0.0);
    frames.map(|frame| is_speech(frame) && levels[frame] > loud - MUTED).collect()
}

/// One person's speech without its muted frames, less the sliding mean of what is left.
pub fn audible_less_mean(features: ArrayView2<f32>, span: usize) -> Array2<f32> {
    let is_audible = audible(features, |_| true);
    let kept: Vec<usize> = (0..features.nrows()).filter(|&frame| is_audible[frame]).collect();
    subtract_sliding_mean(features.select(Axis(0), &kept).view(), span, |_| true)
}

/// Subtracts the sliding mean of the speech alone, and puts a floor under the other frames.
///
/// The logarithm of digital silence is so low that it would otherwise drag the mean, and with it
/// every embedding nearby. With no speech at all, every frame stands in for it.
pub fn subtract_speech_mean(
    features: ArrayView2<f32>,
    span: usize,
    is_speech: impl Fn(usize) -> bool,
) -> Array2<f32> {
    let has_speech = (0..features.nrows()).any(&is_speech);
    let counted = audible(features, |frame| is_speech(frame) || !has_speech);
    let mut centred = subtract_sliding_mean(features, span, |frame| counted[frame]);
    for (mut row, is_counted) in centred.rows_mut().into_iter().zip(counted) {
        if !is_counted {
            row.mapv_inplace(|value| value.max(-PAUSE_FLOOR));
        }
    }
    centred
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn the_mean_slides_inward_at_the_edges() {
        let ramp = array![[0.0], [1.0], [2.0], [3.0], [4.0]];
        let centred = subtract_sliding_mean(ramp.view(), 3, |_| true);
        assert_eq!(centred, array![[-1.0], [0.0], [0.0], [0.0], [1.0]]);
    }

    #[test]
    fn neither_a_pause_nor_a_mute_within_speech_moves_the_speech() {
        let features = array![[14.0], [12.0], [16.0], [-16.0], [15.0], [-16.0]];
        let is_speech = [true, false, true, true, true, false];
        let centred = subtract_speech_mean(features.view(), 100, |frame| is_speech[frame]);
        assert_eq!(centred, array![[-1.0], [-3.0], [1.0], [-7.0], [0.0], [-7.0]]);
    }
}
