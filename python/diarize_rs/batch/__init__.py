"""Many recordings, on this machine or on a Ray cluster."""

from .runner import BatchReport, run_batch

__all__ = ["BatchReport", "run_batch"]
