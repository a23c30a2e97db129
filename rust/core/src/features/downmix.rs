//! Several channels into one, without letting an inverted channel cancel the rest.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::vector::argmax;

/// A channel whose correlation with the loudest one is below this is wired the wrong way round.
const INVERTED: f64 = -0.5;
/// Polarity is judged after every this many samples, so the sizes of the blocks do not matter.
const REVIEW_SAMPLES: usize = 512;

/// Mixes the blocks of one recording. It judges polarity by all that it has heard so far.
#[derive(Default)]
pub struct Downmix {
    /// `[channels, REVIEW_SAMPLES]`, filled up to `heard`.
    recent: Array2<f32>,
    heard: usize,
    covariance: Array2<f64>,
    signs: Array1<f32>,
}

impl Downmix {
    /// The mean of `[samples, channels]`, with inverted channels turned over.
    pub fn mix(&mut self, block: ArrayView2<f32>) -> Array1<f32> {
        let channels = block.ncols();
        if self.signs.len() != channels {
            let (recent, covariance) =
                (Array2::zeros((channels, REVIEW_SAMPLES)), Array2::zeros((channels, channels)));
            *self = Self { recent, heard: 0, covariance, signs: Array1::ones(channels) };
        }
        let mut mixed = Array1::zeros(block.nrows());
        let (mut rest, mut unfilled) = (block, mixed.view_mut());
        while rest.nrows() > 0 {
            let length = rest.nrows().min(REVIEW_SAMPLES - self.heard);
            let (part, mut output);
            (part, rest) = rest.split_at(Axis(0), length);
            (output, unfilled) = unfilled.split_at(Axis(0), length);
            let mut recent =
                self.recent.slice_mut(ndarray::s![.., self.heard..self.heard + length]);
            recent.assign(&part.t());
            for (samples, sign) in recent.rows().into_iter().zip(&self.signs) {
                output.scaled_add(sign / channels as f32, &samples);
            }
            self.heard = (self.heard + length) % REVIEW_SAMPLES;
            if self.heard == 0 {
                self.review();
            }
        }
        mixed
    }

    fn review(&mut self) {
        for mut channel in self.recent.rows_mut() {
            channel -= channel.sum() / REVIEW_SAMPLES as f32;
        }
        for ((a, b), covariance) in self.covariance.indexed_iter_mut() {
            *covariance += f64::from(self.recent.row(a).dot(&self.recent.row(b)));
        }
        let power = self.covariance.diag();
        let loudest = argmax(power).unwrap_or(0);
        for channel in 0..self.signs.len() {
            let correlation =
                self.covariance[(channel, loudest)] / (power[channel] * power[loudest]).sqrt();
            self.signs[channel] =
                self.signs[loudest] * if correlation < INVERTED { -1.0 } else { 1.0 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inverted_channel_adds_instead_of_cancelling_in_blocks_of_any_size() {
        let stereo = Array2::from_shape_fn((2000, 2), |(at, channel)| {
            (at as f32).sin() * [1.0, -1.0][channel]
        });
        let whole = Downmix::default().mix(stereo.view());
        assert!(whole.iter().skip(REVIEW_SAMPLES).eq(stereo.column(0).iter().skip(REVIEW_SAMPLES)));
        let mut downmix = Downmix::default();
        assert!(stereo.axis_chunks_iter(Axis(0), 7).flat_map(|block| downmix.mix(block)).eq(whole));
    }
}
