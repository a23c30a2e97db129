"""Fast on-device speaker diarization: who spoke when."""

import lazy_loader

# `__init__.pyi` declares the public names. Each is imported on first use, which keeps `--help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
