//! NeMo's log-mel spectrogram, as Sortformer and Nemotron 3 were trained on it.

use std::sync::LazyLock;

use ndarray::Array2;

use super::spectrum::{BandAnalyser, triangle};
use super::{FRAME_SAMPLES, HOP};

/// Bands in a mel frame.
pub const MEL_BANDS: usize = 128;
const PRE_EMPHASIS: f32 = 0.97;
const HANN_PEDESTAL: f64 = 0.5;
const LOG_GUARD: f32 = 1.0 / (1 << 24) as f32;

/// Slaney's scale is linear up to 1 kHz, which is 15 mels, and logarithmic above.
static ANALYSER: LazyLock<BandAnalyser> = LazyLock::new(|| {
    let log_step = 6.4_f64.ln() / 27.0;
    let top = 15.0 + 8.0_f64.ln() / log_step;
    let corner = |index: usize| match top * index as f64 / (MEL_BANDS + 1) as f64 {
        mel if mel < 15.0 => mel * 1000.0 / 15.0,
        mel => 1000.0 * ((mel - 15.0) * log_step).exp(),
    };
    BandAnalyser::new(HANN_PEDESTAL, MEL_BANDS, |band, hertz| {
        let corners = [band, band + 1, band + 2].map(corner);
        triangle(corners, hertz) * 2.0 / (corners[2] - corners[0])
    })
});

/// Frame `k` is centred on sample `160 k`, and `n` samples give `n / 160` frames in all.
pub struct LogMel {
    emphasised: Vec<f32>,
    last_sample: f32,
}

impl Default for LogMel {
    fn default() -> Self {
        Self { emphasised: vec![0.0; FRAME_SAMPLES / 2], last_sample: 0.0 }
    }
}

impl LogMel {
    /// The `[frame, 128]` features that some more samples complete.
    pub fn push(&mut self, samples: &[f32]) -> Array2<f32> {
        self.emphasised.extend(samples.iter().map(|&sample| {
            sample - PRE_EMPHASIS * std::mem::replace(&mut self.last_sample, sample)
        }));
        self.whole_frames()
    }

    /// The last frame, if it reaches past the end of the audio.
    pub fn finish(mut self) -> Array2<f32> {
        self.emphasised.extend([0.0; FRAME_SAMPLES / 2 - HOP]);
        self.whole_frames()
    }

    fn whole_frames(&mut self) -> Array2<f32> {
        let energies =
            ANALYSER.energies(&self.emphasised, |samples, frame| frame.copy_from_slice(samples));
        self.emphasised.drain(..energies.nrows() * HOP);
        energies.mapv_into(|energy| (energy + LOG_GUARD).ln())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn features(samples: &[f32], push: usize) -> Vec<f32> {
        let mut mel = LogMel::default();
        let mut values: Vec<f32> = samples.chunks(push).flat_map(|part| mel.push(part)).collect();
        values.extend(mel.finish());
        values
    }

    #[test]
    fn every_whole_hop_gives_a_frame() {
        let frames = |samples| features(&vec![0.0; samples], 1000).len() / MEL_BANDS;
        assert_eq!([0, 159, 160, 199, 319, 320, 16_000].map(frames), [0, 0, 1, 1, 1, 2, 100]);
    }

    #[test]
    fn the_size_of_a_push_changes_nothing() {
        let chirp: Vec<f32> = (0..3000).map(|i| (i as f32 * i as f32 * 1e-4).sin()).collect();
        for push in [1, 7, 160, 401] {
            assert_eq!(features(&chirp, push), features(&chirp, chirp.len()));
        }
    }
}
