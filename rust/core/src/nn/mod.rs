//! Our own kernels for parts of the networks, where they beat a general runtime.

pub mod sinc;
pub mod trunk;
