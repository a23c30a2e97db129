//! Kaldi's log filterbank, as WeSpeaker was trained on it.

use std::sync::LazyLock;

use ndarray::{Array2, ArrayView2, Zip};

use super::FRAME_SAMPLES;
use super::spectrum::{BandAnalyser, triangle};

/// Bands in a filterbank frame.
pub const FBANK_BANDS: usize = 80;
const INT16_SCALE: f32 = 32_768.0;
const PRE_EMPHASIS: f32 = 0.97;
const HAMMING_PEDESTAL: f64 = 0.54;

static ANALYSER: LazyLock<BandAnalyser> = LazyLock::new(|| {
    let mel = |hertz: f64| 1127.0 * (hertz / 700.0).ln_1p();
    let (low, high) = (mel(20.0), mel(8000.0));
    let corner = |index: usize| low + (high - low) * index as f64 / (FBANK_BANDS + 1) as f64;
    BandAnalyser::new(HAMMING_PEDESTAL, FBANK_BANDS, |band, hertz| {
        triangle([band, band + 1, band + 2].map(corner), mel(hertz))
    })
});

/// `[frame, 80]` log energies of every whole frame, with no mean removed.
pub fn fbank(samples: &[f32]) -> Array2<f32> {
    let energies = ANALYSER.energies(samples, |samples, frame| {
        let mean = ndarray::aview1(samples).sum() / FRAME_SAMPLES as f32;
        let centred = |sample: f32| (sample - mean) * INT16_SCALE;
        frame[0] = centred(samples[0]) * (1.0 - PRE_EMPHASIS);
        for ((out, &now), &before) in frame[1..].iter_mut().zip(&samples[1..]).zip(samples) {
            *out = centred(now) - PRE_EMPHASIS * centred(before);
        }
    });
    energies.mapv_into(|energy| energy.max(f32::EPSILON).ln())
}

/// Subtracts from each frame the mean of the `span` frames around it.
///
/// Near an edge the span slides inward, so a `span` of the whole length subtracts the plain mean.
pub fn subtract_sliding_mean(features: ArrayView2<f32>, span: usize) -> Array2<f32> {
    let frames = features.nrows();
    let span = span.clamp(1, frames.max(1));
    let mut centred = features.to_owned();
    let mut sum = ndarray::Array1::<f64>::zeros(features.ncols());
    let mut summed = 0..0;
    for (frame, row) in centred.rows_mut().into_iter().enumerate() {
        let first = frame.saturating_sub(span / 2).min(frames - span);
        for (sign, rows) in [(1.0, summed.end..first + span), (-1.0, summed.start..first)] {
            for row in rows {
                sum.zip_mut_with(&features.row(row), |sum, &value| *sum += sign * f64::from(value));
            }
        }
        summed = first..first + span;
        Zip::from(row).and(&sum).for_each(|value, sum| *value -= (sum / span as f64) as f32);
    }
    centred
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn only_whole_frames_count() {
        assert_eq!([399, 400, 160_000].map(|n| fbank(&vec![0.0; n]).nrows()), [0, 1, 998]);
    }

    #[test]
    fn the_mean_slides_inward_at_the_edges() {
        let ramp = array![[0.0], [1.0], [2.0], [3.0], [4.0]];
        let centred = subtract_sliding_mean(ramp.view(), 3);
        assert_eq!(centred, array![[-1.0], [0.0], [0.0], [0.0], [1.0]]);
    }
}
