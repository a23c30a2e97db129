//! End-to-end neural diarization (EEND): the chunk loop and speaker cache of Sortformer and
//! Nemotron 3.
//!
//! Both networks see a chunk of audio behind a memory of earlier rows. A row is the embedding of
//! eight mel frames, or 80 ms.

mod chunk_loop;
mod chunks;
mod compression;
mod speaker_cache;

pub use chunk_loop::{ChunkLoop, Step, StepError, StepOutput};

/// Mel frames in a row.
pub const ROW_FRAMES: usize = 8;

/// What a network was trained with.
#[derive(Clone, Copy, Debug)]
pub struct Architecture {
    /// Speaker slots.
    pub speakers: usize,
    /// The capacity of the speaker cache.
    pub cache_rows: usize,
    /// Rows of silence after each speaker in a compressed cache.
    pub silence_rows: usize,
    /// Frames of output for each row.
    pub outputs_per_row: usize,
}

/// How latency is traded for work, all in rows.
#[derive(Clone, Copy, Debug)]
pub struct Preset {
    /// What one step decides.
    pub core: usize,
    /// Context before the core.
    pub left: usize,
    /// Context after it.
    pub right: usize,
    /// The capacity of the queue of recent rows.
    pub fifo: usize,
    /// The fewest rows that move to the cache when the queue overflows.
    pub update_period: usize,
}
