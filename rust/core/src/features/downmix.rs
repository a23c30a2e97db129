//! Several channels into one, without letting an inverted channel cancel the rest.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::math::vector::argmax;

/// A channel whose correlation with the loudest one is below this is wired the wrong way round.
const INVERTED: f64 = -0.5;
/// Half a second with a correlation beyond this, against all that went before, is a change of wiring.
const REWIRED: f64 = -0.9;
/// Polarity is judged after every this many samples, so the sizes of the blocks do not matter.
const REVIEW_SAMPLES: usize = 512;

/// Mixes the blocks of one recording. It judges polarity by all that it has heard since the wiring
/// last changed.
#[derive(Default)]
pub struct Downmix {
    reviews_per_span: usize,
    reviews: usize,
    /// `[channels, REVIEW_SAMPLES]`, filled up to `heard`.
    recent: Array2<f32>,
    heard: usize,
    covariance: Array2<f64>,
    /// That of the half second under way.
    span_covariance: Array2<f64>,
    signs: Array1<f32>,
}

impl Downmix {
    /// For samples at a rate, in hertz.
    pub fn new(sample_rate: usize) -> Self {
        Self { reviews_per_span: sample_rate.div_ceil(2 * REVIEW_SAMPLES), ..Self::default() }
    }

    /// The mean of `[samples, channels]`, with inverted channels turned over.
    pub fn mix(&mut self, block: ArrayView2<f32>) -> Array1<f32> {
        let channels = block.ncols();
        if self.signs.len() != channels {
            *self = Self {
                recent: Array2::zeros((channels, REVIEW_SAMPLES)),
                covariance: Array2::zeros((channels, channels)),
                span_covariance: Array2::zeros((channels, channels)),
                signs: Array1::ones(channels),
                reviews_per_span: self.reviews_per_span,
                ..Self::default()
            };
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
            let product = f64::from(self.recent.row(a).dot(&self.recent.row(b)));
            *covariance += product;
            self.span_covariance[(a, b)] += product;
        }
        self.reviews += 1;
        if self.reviews >= self.reviews_per_span {
            if self.is_rewired() {
                self.covariance.assign(&self.span_covariance);
            }
            self.span_covariance.fill(0.0);
            self.reviews = 0;
        }
        let (loudest, correlations) = correlations_with_loudest(&self.covariance);
        let own = self.signs[loudest];
        self.signs =
            correlations.mapv(|correlation| if correlation < INVERTED { -own } else { own });
    }

    /// Whether some channel, with the sign that it has, cancelled the loudest throughout the span.
    fn is_rewired(&self) -> bool {
        let (loudest, correlations) = correlations_with_loudest(&self.span_covariance);
        let relative_signs = self.signs.mapv(|sign| f64::from(sign * self.signs[loudest]));
        (correlations * relative_signs).iter().any(|&correlation| correlation < REWIRED)
    }
}

/// The loudest channel, and each channel's correlation with it; NaN for a silent one.
fn correlations_with_loudest(covariance: &Array2<f64>) -> (usize, Array1<f64>) {
    let power = covariance.diag();
    let loudest = argmax(power).unwrap_or(0);
    (loudest, &covariance.row(loudest) / power.mapv(|own| (own * power[loudest]).sqrt()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inverted_channel_adds_instead_of_cancelling_in_blocks_of_any_size() {
        let stereo = Array2::from_shape_fn((2000, 2), |(at, channel)| {
            (at as f32).sin() * [1.0, -1.0][channel]
        });
        let whole = Downmix::new(16_000).mix(stereo.view());
        assert!(whole.iter().skip(REVIEW_SAMPLES).eq(stereo.column(0).iter().skip(REVIEW_SAMPLES)));
        let mut downmix = Downmix::new(16_000);
        assert!(stereo.axis_chunks_iter(Axis(0), 7).flat_map(|block| downmix.mix(block)).eq(whole));
    }
}
