//! The arithmetic of speaker diarization. Nothing here touches a file, a model format or Python.
//!
//! A module uses only those in the groups below its own. Parallel loops run on the caller's rayon
//! pool.

pub mod cluster;
pub mod crosstalk;
pub mod eend;
pub mod voices;

pub mod extraction;

pub mod score;
pub mod words;

pub mod features;
pub mod nn;
pub mod plda;
pub mod timeline;

pub mod grid;
mod math;
