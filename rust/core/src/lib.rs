//! The arithmetic of speaker diarization. Nothing here touches a file, a model format or Python.

pub mod cluster;
pub mod crosstalk;
pub mod extraction;
pub mod features;
pub mod grid;
mod matching;
pub mod score;
pub mod streaming;
pub mod timeline;
pub mod trunk;
mod vector;
pub mod voices;
pub mod words;
