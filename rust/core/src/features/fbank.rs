//! Kaldi's log filterbank, as WeSpeaker was trained on it.

use std::sync::LazyLock;

use ndarray::Array2;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_frames_count() {
        assert_eq!([399, 400, 160_000].map(|n| fbank(&vec![0.0; n]).nrows()), [0, 1, 998]);
    }
}
