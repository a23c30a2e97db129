//! Where each microphone's own speaker talks, when it also hears the others.
//!
//! In each band, a channel's power is taken to be its own speech, plus its noise, plus a fixed
//! share of every other channel's power. The shares are measured where the other's speaker talks,
//! so they include any difference in gain. Power beyond noise and leakage is own speech.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip, s};
use thiserror::Error;

use crate::math::vector::{argmax, quantile};

/// Frames (0.2 s each way) over which levels are averaged to compare channels.
const LEVEL_REACH: usize = 5;
/// Frames over which the excess of power is averaged, each way.
const EXCESS_REACH: usize = 2;
/// The share of a channel's frames that are taken for its noise.
const NOISE_QUANTILE: f32 = 0.05;
/// Decibels under its loud speech beyond which a channel counts as silent.
const DYNAMIC_RANGE: f32 = 70.0;
/// Decibels over its noise at which a channel hears somebody.
const AUDIBLE: f32 = 6.0;
/// The share of the speech at each extreme of a level difference. Everybody talks at least this much.
const EXTREME_QUANTILE: f32 = 0.01;
/// Decibels that a level difference must move by to show two speakers, and not one who moves.
const MIN_SWING: f32 = 6.0;
/// Decibels within which two channels are copies of each other.
const COPY_SWING: f32 = 0.5;
/// The power that reverberation keeps from one frame to the next: 60 dB in 0.8 s.
const DECAY: f32 = 0.5;
/// Decibels of excess at which one band has said all that it can.
const MAX_EXCESS: f32 = 12.0;
/// Mean decibels of excess that show own speech: in the leading channel, and in any other.
const LEADING_EXCESS: f32 = 1.5;
const OVERLAP_EXCESS: f32 = 3.0;

/// Two channels that carry the same sound.
#[derive(Debug, Error, PartialEq)]
#[error("channels {0} and {1} are the same, so speakers cannot be told apart by them")]
pub struct SameChannels(pub usize, pub usize);

struct Channel {
    /// `[frames, bands]`, never quite zero.
    powers: Array2<f32>,
    /// Each band's power when nobody talks.
    noise: Array1<f32>,
    /// Decibels over all bands, smoothed.
    levels: Array1<f32>,
    is_audible: Array1<bool>,
}

impl Channel {
    fn new(powers: ArrayView2<f32>) -> Self {
        let loud = quantile(powers.sum_axis(Axis(1)), 1.0 - EXTREME_QUANTILE).unwrap_or(0.0);
        let powers = &powers + (loud * 10f32.powf(-DYNAMIC_RANGE / 10.0)).max(1e-12);
        let quiet =
            |values: ArrayView1<f32>| quantile(values.to_vec(), NOISE_QUANTILE).unwrap_or(0.0);
        let levels = moving_mean(powers.sum_axis(Axis(1)).view(), LEVEL_REACH).mapv(decibels);
        let noise = powers.map_axis(Axis(0), quiet);
        let audible = decibels(noise.sum()) + AUDIBLE;
        Self { is_audible: levels.mapv(|level| level > audible), noise, powers, levels }
    }

    /// The powers as another microphone may hear them: a frame early, and lingering.
    fn reverberant(&self) -> Array2<f32> {
        let mut heard = self.powers.clone();
        Zip::from(heard.slice_mut(s![..-1, ..]))
            .and(self.powers.slice(s![1.., ..]))
            .for_each(|now, &next| *now = now.max(DECAY * next));
        heard.accumulate_axis_inplace(Axis(0), |&before, now| *now = now.max(DECAY * before));
        heard
    }
}

/// `[channels, frames]`: where to listen to each channel, from its `[frames, bands]` powers.
///
/// Some channel is open in every frame. A pause stays with whoever talked before it.
pub fn own_speech(powers: &[ArrayView2<f32>]) -> Result<Array2<bool>, SameChannels> {
    let frames = powers.iter().map(|powers| powers.nrows()).min().unwrap_or(0);
    let mut is_open = Array2::from_elem((powers.len(), frames), true);
    if frames == 0 {
        return Ok(is_open);
    }
    let channels: Vec<Channel> =
        powers.iter().map(|powers| Channel::new(powers.slice(s![..frames, ..]))).collect();
    let excess = excess_powers(&channels, &dominant_frames(&channels)?);
    let mut talking = Array1::from_elem(channels.len(), true);
    for (excess, mut is_open) in excess.columns().into_iter().zip(is_open.columns_mut()) {
        if let Some(leader) = argmax(excess).filter(|&leader| excess[leader] > LEADING_EXCESS) {
            talking = excess.mapv(|excess| excess > OVERLAP_EXCESS);
            talking[leader] = true;
        }
        is_open.assign(&talking);
    }
    Ok(is_open)
}

/// For each channel, the frames in which it is audible and outweighs every other.
fn dominant_frames(channels: &[Channel]) -> Result<Vec<Vec<usize>>, SameChannels> {
    let mut dominates: Vec<_> = channels.iter().map(|channel| channel.is_audible.clone()).collect();
    for (b, other) in channels.iter().enumerate() {
        for (a, one) in channels[..b].iter().enumerate() {
            let differences = &one.levels - &other.levels;
            let is_heard = &one.is_audible | &other.is_audible;
            let heard = differences.iter().zip(is_heard).filter(|(_, is_heard)| *is_heard);
            let balance = balance(heard.map(|(&difference, _)| difference).collect());
            let balance = balance.ok_or(SameChannels(a, b))?;
            for (frame, &difference) in differences.iter().enumerate() {
                dominates[if difference > balance { b } else { a }][frame] = false;
            }
        }
    }
    let frames = |flags: &Array1<bool>| (0..flags.len()).filter(|&frame| flags[frame]).collect();
    Ok(dominates.iter().map(frames).collect())
}

/// The level difference halfway between those that two channels' speakers cause, whatever the gains.
///
/// If only one of them talks, the louder channel is theirs. `None` if the channels are copies.
fn balance(differences: Vec<f32>) -> Option<f32> {
    let extremes = [EXTREME_QUANTILE, 1.0 - EXTREME_QUANTILE];
    let [Some(low), Some(high)] = extremes.map(|share| quantile(differences.clone(), share)) else {
        return Some(0.0);
    };
    if low.abs().max(high.abs()) < COPY_SWING {
        return None;
    }
    let (under, over): (Vec<f32>, Vec<f32>) =
        differences.into_iter().partition(|&difference| difference < (low + high) / 2.0);
    let (low, high) = (quantile(under, 0.5).unwrap_or(low), quantile(over, 0.5).unwrap_or(high));
    Some(if high - low > MIN_SWING { (low + high) / 2.0 } else { 0.0 })
}

/// `[channels, frames]` decibels by which each channel exceeds its noise and leakage, over all bands.
fn excess_powers(channels: &[Channel], dominant_frames: &[Vec<usize>]) -> Array2<f32> {
    let sources: Vec<Array2<f32>> = channels.iter().map(Channel::reverberant).collect();
    let mut excess = Array2::zeros((channels.len(), channels[0].levels.len()));
    for (own, channel) in channels.iter().enumerate() {
        let mut expected = Array2::zeros(channel.powers.dim()) + &channel.noise * 2.0;
        for other in (0..channels.len()).filter(|&other| other != own) {
            let ratios =
                (&channel.powers / &sources[other]).select(Axis(0), &dominant_frames[other]);
            let leakage =
                ratios.map_axis(Axis(0), |band| quantile(band.to_vec(), 0.5).unwrap_or(0.0));
            expected += &(&sources[other] * &leakage);
        }
        let bands =
            (&channel.powers / &expected).mapv(|ratio| decibels(ratio).clamp(0.0, MAX_EXCESS));
        let mean = bands.mean_axis(Axis(1)).expect("there are bands");
        excess.row_mut(own).assign(&moving_mean(mean.view(), EXCESS_REACH));
    }
    excess
}

fn decibels(power: f32) -> f32 {
    10.0 * power.log10()
}

fn moving_mean(values: ArrayView1<f32>, reach: usize) -> Array1<f32> {
    let around = |at: usize| at.saturating_sub(reach)..values.len().min(at + reach + 1);
    Array1::from_shape_fn(values.len(), |at| values.slice(s![around(at)]).mean().unwrap_or(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two channels' powers, from who talks in each second. `-` is nobody, and `=` is both.
    fn microphones(script: &str, leakage: f32, gain: f32) -> [Array2<f32>; 2] {
        let speech = |who: u8| {
            Array2::from_shape_fn((25 * script.len(), 8), |(frame, band)| {
                let talks = [who, b'='].contains(&script.as_bytes()[frame / 25]);
                f32::from(talks) * (1 + (frame + band * usize::from(who)) % 3) as f32
            })
        };
        let (a, b) = (speech(b'a'), speech(b'b'));
        [&a + &b * leakage + 1e-5, (&b + &a * leakage + 1e-5) * gain]
    }

    /// Which channels are open in the middle of each second.
    fn heard([a, b]: [Array2<f32>; 2]) -> String {
        let is_open = own_speech(&[a.view(), b.view()]).expect("the channels differ");
        let letter = |open: ArrayView1<bool>| {
            if open[0] == open[1] {
                '='
            } else if open[0] {
                'a'
            } else {
                'b'
            }
        };
        is_open.columns().into_iter().skip(12).step_by(25).map(letter).collect()
    }

    #[test]
    fn each_channel_keeps_its_own_speech_and_true_overlap_whatever_the_gains() {
        for leakage in [0.0, 1e-3, 0.1] {
            for gain in [1.0 / 16.0, 1.0, 16.0] {
                assert_eq!(heard(microphones("aaaa--bb=aaaa-b", leakage, gain)), "aaaaaabb=aaaaab");
            }
        }
    }

    #[test]
    fn a_channel_whose_speaker_never_talks_stays_closed() {
        assert_eq!(heard(microphones("aaa--aaa", 0.1, 1.0)), "aaaaaaaa");
    }

    #[test]
    fn copies_are_refused_and_no_audio_is_not() {
        let [a, _] = microphones("aa-bb", 0.1, 1.0);
        assert_eq!(own_speech(&[a.view(), a.view()]), Err(SameChannels(0, 1)));
        assert_eq!(own_speech(&[a.slice(s![..0, ..]); 2]).map(|open| open.dim()), Ok((2, 0)));
    }
}
