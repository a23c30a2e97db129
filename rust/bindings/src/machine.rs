//! What the machine offers this process, and what the process takes of it.

use pyo3::prelude::*;

/// Cores that this process may use, within its affinity and its cgroup's quota.
#[pyfunction]
pub fn available_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The physical memory that this process holds; 0 on a system that does not tell.
#[pyfunction]
pub fn resident_bytes() -> usize {
    memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem)
}

#[pyfunction]
pub fn has_integer_dot_products() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512vnni") || is_x86_feature_detected!("avxvnni");
    #[cfg(target_arch = "aarch64")]
    return std::arch::is_aarch64_feature_detected!("dotprod");
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    return false;
}

#[pyfunction]
pub fn has_pair_products() -> bool {
    diarize_core::nn::has_pair_products()
}
