//! Giving a speaker to each word of a transcript.
