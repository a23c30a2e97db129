"""Failing early, and clearly, when a backend cannot run on this machine."""

from . import coreml, mlx, onnx


def require_backend(backend: str) -> None:
    """Raise a `ModelError` that says what is missing, if anything is."""
    checks = {"cuda": onnx.require_cuda, "coreml": coreml.require_coreml, "mlx": mlx.require_mlx}
    if backend in checks:
        checks[backend]()
