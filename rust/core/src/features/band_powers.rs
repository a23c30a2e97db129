//! The power of one channel in a few wide bands, as its samples arrive.

use ndarray::{Array2, Axis};

use super::HOP;
use super::spectrum::{BandAnalyser, triangle};

/// The corners of the bands in hertz: about half an octave apart, over what a telephone carries.
const CORNERS: [f64; 10] = [100., 250., 400., 600., 850., 1200., 1700., 2400., 3400., 5000.];
const BANDS: usize = CORNERS.len() - 2;
const HOPS_PER_FRAME: usize = 4;

/// Band powers in frames of [`BandPowers::FRAME_SAMPLES`].
pub struct BandPowers {
    analyser: BandAnalyser,
    pending: Vec<f32>,
    powers: Array2<f32>,
}

impl Default for BandPowers {
    fn default() -> Self {
        let response = |band: usize, hertz| {
            triangle([CORNERS[band], CORNERS[band + 1], CORNERS[band + 2]], hertz)
        };
        Self {
            analyser: BandAnalyser::new(0.5, BANDS, response),
            pending: Vec::new(),
            powers: Array2::zeros((0, BANDS)),
        }
    }
}

impl BandPowers {
    /// 40 ms.
    pub const FRAME_SAMPLES: usize = HOPS_PER_FRAME * HOP;

    /// Takes some more samples.
    pub fn push(&mut self, samples: &[f32]) {
        self.pending.extend(samples);
        let hops = self.analyser.energies(&self.pending, |frame, out| out.copy_from_slice(frame));
        for frame in hops.exact_chunks((HOPS_PER_FRAME, BANDS)) {
            self.powers.push_row(frame.sum_axis(Axis(0)).view()).expect("the widths agree");
        }
        self.pending.drain(..hops.nrows() / HOPS_PER_FRAME * Self::FRAME_SAMPLES);
    }

    /// `[frames, bands]` so far.
    pub fn powers(&self) -> &Array2<f32> {
        &self.powers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_falls_in_its_band_however_the_samples_are_cut() {
        let angle = |at: usize| std::f32::consts::TAU * 1200.0 * at as f32 / 16_000.0;
        let tone: Vec<f32> = (0..8000).map(|at| angle(at).sin()).collect();
        let (mut whole, mut pieces) = (BandPowers::default(), BandPowers::default());
        whole.push(&tone);
        tone.chunks(333).for_each(|piece| pieces.push(piece));
        assert_eq!(whole.powers(), pieces.powers());
        assert_eq!(whole.powers().nrows(), 12);
        assert_eq!(crate::math::vector::argmax(whole.powers().row(5)), Some(4));
    }
}
