"""A recording made small enough to travel inside a page."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import av

from ..._core import SAMPLE_RATE
from ...arrays import Floats
from ...audio import Audio
from ...audio.scale import at_full_scale

# Hertz and bits a second. Both give frames of one size, so a browser seeks by arithmetic, exactly.
_CLEAR, _COMPACT = (16_000, 32_000), (8_000, 16_000)
_LONGEST_CLEAR_SECONDS = 3600
# Samples by which the encoder and a decoder together delay the sound.
_DELAY = 1105


class Sound(NamedTuple):
    """MP3, which every browser plays, and the recording's time at the player's zero."""

    mp3: bytes
    start: float


def compress(audio: Audio) -> Sound:
    """Encode a block at a time, at telephone quality if the recording is long."""
    is_long = (audio.expected_samples() or 0) > _LONGEST_CLEAR_SECONDS * SAMPLE_RATE
    rate, bit_rate = _COMPACT if is_long else _CLEAR
    mp3 = at_full_scale(partial(_encode, rate=rate, bit_rate=bit_rate), audio.blocks)
    return Sound(mp3, audio.start - _DELAY / rate)


def _encode(blocks: Iterator[Floats], rate: int, bit_rate: int) -> bytes:
    # Bare frames are a whole MP3 file, so no container is needed.
    encoder = av.CodecContext.create("libmp3lame", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.bit_rate = rate, bit_rate
    encoder.layout, encoder.format = "mono", "fltp"
    encoder.options = {"compression_level": "7"}
    mp3 = bytearray()
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(block[None], format="fltp", layout="mono")
        frame.sample_rate = SAMPLE_RATE
        mp3 += b"".join(map(bytes, encoder.encode(frame)))
    mp3 += b"".join(map(bytes, encoder.encode(None)))
    return bytes(mp3)
