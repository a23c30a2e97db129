"""These tests run the real CoreML on models from the hub, so they exist only on an Arm Mac."""

from diarize_rs.runtimes.coreml import is_apple_silicon

collect_ignore_glob = [] if is_apple_silicon() else ["test_*.py"]
