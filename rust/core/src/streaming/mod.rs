//! The front end, chunk loop and speaker cache of Sortformer and Nemotron 3.
