"""Any recording as blocks of 16 kHz mono float32 samples."""

from .buffer import SampleBuffer
from .source import Audio, AudioInput, as_audio

__all__ = ["Audio", "AudioInput", "SampleBuffer", "as_audio"]
