//! A segmented window, on the trunk's grid of steps.

use std::ops::Range;

use ndarray::aview1;

use crate::extraction::pooling::resized;
use crate::extraction::{SlotSet, TRUNK_STEP_SAMPLES, pooling_masks};
use crate::grid::{SLOTS, WINDOW_SAMPLES};

pub const WINDOW_STEPS: i64 = (WINDOW_SAMPLES / TRUNK_STEP_SAMPLES) as i64;
const LITTLE_STEPS: usize = 20;

pub struct Window {
    pub index: usize,
    first_step: i64,
    pub frames: Vec<SlotSet>,
    /// For each step, the slots that talk.
    pub talking: Vec<SlotSet>,
    /// For each step, the slots that pool it.
    pooling: Vec<SlotSet>,
}

impl Window {
    pub fn new(index: usize, first_step: i64, frames: Vec<SlotSet>) -> Self {
        let steps = WINDOW_STEPS as usize;
        let talking = resized(aview1(&frames), steps).collect();
        let mut pooling = vec![0; steps];
        for (slot, mask) in pooling_masks(&frames).rows().into_iter().enumerate() {
            for (set, weight) in pooling.iter_mut().zip(resized(mask, steps)) {
                *set |= (weight as SlotSet) << slot;
            }
        }
        Self { index, first_step, frames, talking, pooling }
    }

    /// Leaves each slot pooling only its latest `count` steps.
    pub fn keep_latest(&mut self, count: usize) {
        for slot in 0..SLOTS {
            let own = 1 << slot;
            let latest_first = self.pooling.iter_mut().rev().filter(|set| **set & own != 0);
            for set in latest_first.skip(count) {
                *set &= !own;
            }
        }
    }

    pub fn steps(&self) -> Range<i64> {
        self.first_step..self.first_step + WINDOW_STEPS
    }

    /// The slot that talks alone at `step`, as a set.
    pub fn solo_speaker(&self, step: i64) -> Option<SlotSet> {
        let offset = usize::try_from(step - self.first_step).ok()?;
        self.talking.get(offset).copied().filter(|set| set.is_power_of_two())
    }

    pub fn pooled_steps(&self, slot: usize) -> impl Iterator<Item = i64> {
        self.steps()
            .zip(&self.pooling)
            .filter(move |(_, set)| *set >> slot & 1 == 1)
            .map(|(step, _)| step)
    }

    /// Whether a slot has too little speech of its own to spare any.
    pub fn says_little(&self, slot: usize) -> bool {
        self.talking.iter().filter(|&&set| set == 1 << slot).count() < LITTLE_STEPS
    }
}
