"""From samples of any type, layout and rate to 16 kHz mono float32."""

from typing import Any

import av
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._core import SAMPLE_RATE
from ..arrays import Floats, floats
from ..errors import AudioError

MAX_CHANNELS = 64
# Floats on the scale of 32-bit integers pass; the squares of much larger ones overflow.
_MAX_AMPLITUDE = 2.0**32


def as_frames(samples: ArrayLike, channels: int | None = None) -> NDArray[Any]:
    """An array in either channel layout as a `[samples, channels]` view.

    Unless `channels` is known, the shorter axis is taken for it. If it is, a flat array is interleaved.
    """
    array = np.asarray(samples)
    if array.dtype.kind == "S" or (array.dtype == np.uint8 and not hasattr(samples, "dtype")):
        raise AudioError(
            "raw bytes do not say what their samples are; pass np.frombuffer(data, np.int16) or the like"
        )
    if array.dtype.kind != "f" and array.dtype.name not in ("uint8", "int8", "int16", "int32"):
        raise AudioError(
            f"samples must be floats, or integers of 8, 16 or 32 bits, not {array.dtype}"
        )
    if channels:
        frames = array.T if array.ndim == 2 and array.shape[1] != channels else array
        if frames.shape[1:] not in ((), (channels,)) or frames.size % channels:
            raise AudioError(f"samples of shape {array.shape} do not have {channels} channel(s)")
        return frames.reshape(-1, channels)
    if array.ndim == 1 or (array.ndim == 2 and array.size == 0):
        return array.reshape(-1, 1)
    if array.ndim != 2 or min(array.shape) > MAX_CHANNELS:
        raise AudioError(f"samples of shape {array.shape} are not one recording's channels")
    return array if array.shape[0] >= array.shape[1] else array.T


class Converter:
    """Converts the blocks of one recording. It keeps `channel` alone if given, and else mixes."""

    def __init__(self, rate: int, channel: int | None = None) -> None:
        if not (1_000 <= rate <= 768_000 and rate == int(rate)):
            raise AudioError(
                f"the sample rate must be a whole number from 1000 to 768000, not {rate}"
            )
        self.rate = int(rate)
        self._channel = channel
        self._downmix = _core.Downmix(self.rate)
        # By default FFmpeg would start a thread for each core, which the resampler never uses.
        self._resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE, threads=1)

    def convert(self, frames: NDArray[Any]) -> Floats:
        """The samples that `[samples, channels]` more make ready, in an array of their own."""
        channels = frames.shape[1]
        if self._channel is not None:
            if self._channel >= channels:
                raise AudioError(
                    f"no channel {self._channel}: there are {channels}, counted from 0"
                )
            frames = frames[:, self._channel, None]
        if (
            frames.size
            and not -_MAX_AMPLITUDE <= float(frames.min()) <= float(frames.max()) <= _MAX_AMPLITUDE
        ):
            raise AudioError("some samples are NaN, infinite or absurdly large")
        scaled = frames.astype(np.float32, order="C")
        if frames.dtype.kind != "f":
            scaled = scaled / np.float32(2 ** (8 * frames.itemsize - 1)) - (
                frames.dtype.kind == "u"
            )
        mono = self._downmix.mix(scaled) if scaled.shape[1] > 1 else scaled[:, 0]
        if self.rate == SAMPLE_RATE or not len(mono):
            return floats(mono)
        frame = av.AudioFrame.from_ndarray(floats(mono[None]), "flt", "mono")
        frame.sample_rate = self.rate
        return self._resample(frame)

    def flush(self) -> Floats:
        """The samples that the resampler still holds."""
        return self._resample(None)

    def _resample(self, frame: av.AudioFrame | None) -> Floats:
        blocks = [ready.to_ndarray()[0] for ready in self._resampler.resample(frame)]
        return floats(np.concatenate(blocks) if blocks else [])
