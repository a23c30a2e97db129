//! The short-time power spectrum and its triangular bands, shared by both front ends.

use std::sync::Arc;

use ndarray::Array2;
use realfft::{RealFftPlanner, RealToComplex};

use super::{FRAME_SAMPLES, HOP};
use crate::grid::SAMPLE_RATE;
use crate::math::vector::vectorised;

const FFT_SIZE: usize = 512;
const BINS: usize = FFT_SIZE / 2 + 1;

/// A filter's non-zero weights, from `first_bin` on.
struct Band {
    first_bin: usize,
    weights: Vec<f32>,
}

/// Turns frames of samples into band energies.
pub struct BandAnalyser {
    fft: Arc<dyn RealToComplex<f32>>,
    taper: Vec<f32>,
    bands: Vec<Band>,
}

impl BandAnalyser {
    /// The taper is the raised cosine `pedestal - (1 - pedestal) cos`; `response(band, hertz)`
    /// is a filter's weight, and counts as zero where it is negative.
    pub fn new(pedestal: f64, bands: usize, response: impl Fn(usize, f64) -> f64) -> Self {
        let angle = |i: usize| std::f64::consts::TAU * i as f64 / (FRAME_SAMPLES - 1) as f64;
        let band = |band| {
            let weight = |bin: usize| response(band, (bin * SAMPLE_RATE) as f64 / FFT_SIZE as f64);
            let first_bin = (0..BINS).find(|&bin| weight(bin) > 0.0).unwrap_or(BINS);
            let weights = (first_bin..BINS).map(weight).take_while(|&weight| weight > 0.0);
            Band { first_bin, weights: weights.map(|weight| weight as f32).collect() }
        };
        Self {
            fft: RealFftPlanner::new().plan_fft_forward(FFT_SIZE),
            taper: (0..FRAME_SAMPLES)
                .map(|i| (pedestal - (1.0 - pedestal) * angle(i).cos()) as f32)
                .collect(),
            bands: (0..bands).map(band).collect(),
        }
    }

    /// `[frame, band]` energies of every whole frame. `prepare` fills a frame from its samples.
    pub fn energies(&self, samples: &[f32], prepare: impl Fn(&[f32], &mut [f32])) -> Array2<f32> {
        let frames = samples.windows(FRAME_SAMPLES).step_by(HOP);
        let mut energies = Array2::zeros((frames.len(), self.bands.len()));
        let mut input = self.fft.make_input_vec();
        let mut spectrum = self.fft.make_output_vec();
        let mut scratch = self.fft.make_scratch_vec();
        let mut power = [0.0; BINS];
        vectorised(|| {
            for (frame, mut row) in frames.zip(energies.rows_mut()) {
                prepare(frame, &mut input[..FRAME_SAMPLES]);
                input.iter_mut().zip(&self.taper).for_each(|(sample, taper)| *sample *= taper);
                input[FRAME_SAMPLES..].fill(0.0);
                self.fft
                    .process_with_scratch(&mut input, &mut spectrum, &mut scratch)
                    .expect("the buffers come from the plan");
                power.iter_mut().zip(&spectrum).for_each(|(power, bin)| *power = bin.norm_sqr());
                for (energy, band) in row.iter_mut().zip(&self.bands) {
                    let bins = band.weights.iter().zip(&power[band.first_bin..]);
                    *energy = bins.map(|(weight, power)| weight * power).sum();
                }
            }
        });
        energies
    }
}

/// A triangle of height 1 over three ascending corners, negative outside them.
pub fn triangle([left, peak, right]: [f64; 3], at: f64) -> f64 {
    ((at - left) / (peak - left)).min((right - at) / (right - peak))
}
