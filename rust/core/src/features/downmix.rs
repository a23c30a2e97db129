//! Several channels into one, without letting an inverted channel cancel the rest.

use ndarray::{Array1, Array2, ArrayView2};

use crate::vector::argmax;

/// A channel whose correlation with the loudest one is below this is wired the wrong way round.
const INVERTED: f64 = -0.5;

/// Mixes the blocks of one recording. It judges polarity by all that it has heard so far.
#[derive(Default)]
pub struct Downmix {
    covariance: Array2<f64>,
    signs: Array1<f32>,
}

impl Downmix {
    /// The mean of `[samples, channels]`, with inverted channels turned over.
    pub fn mix(&mut self, block: ArrayView2<f32>) -> Array1<f32> {
        let channels = block.ncols();
        if self.signs.len() != channels {
            *self = Self {
                covariance: Array2::zeros((channels, channels)),
                signs: Array1::ones(channels),
            };
        }
        let centred: Vec<Array1<f32>> = block
            .columns()
            .into_iter()
            .map(|channel| &channel - channel.mean().unwrap_or(0.0))
            .collect();
        for ((a, b), covariance) in self.covariance.indexed_iter_mut() {
            *covariance += f64::from(centred[a].dot(&centred[b]));
        }
        let power = self.covariance.diag();
        let loudest = argmax(power).unwrap_or(0);
        let mut mixed = Array1::zeros(block.nrows());
        for (channel, samples) in block.columns().into_iter().enumerate() {
            let correlation =
                self.covariance[(channel, loudest)] / (power[channel] * power[loudest]).sqrt();
            self.signs[channel] =
                self.signs[loudest] * if correlation < INVERTED { -1.0 } else { 1.0 };
            mixed.scaled_add(self.signs[channel] / channels as f32, &samples);
        }
        mixed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn an_inverted_channel_adds_instead_of_cancelling() {
        let mixed = Downmix::default().mix(array![[0.5, -0.5], [-0.25, 0.25]].view());
        assert_eq!(mixed, array![0.5, -0.25]);
    }
}
