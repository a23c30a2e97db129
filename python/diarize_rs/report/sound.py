"""A recording made small enough to travel inside a page."""

from typing import NamedTuple

import av

from .._core import SAMPLE_RATE
from ..audio import Audio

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
    # Bare frames are a whole MP3 file, so no container is needed.
    encoder = av.CodecContext.create("libmp3lame", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.bit_rate = _COMPACT if is_long else _CLEAR
    encoder.layout, encoder.format = "mono", "fltp"
    encoder.options = {"compression_level": "7"}
    mp3 = bytearray()
    for block in audio.blocks():
        frame = av.AudioFrame.from_ndarray(block.clip(-1, 1)[None], format="fltp", layout="mono")
        frame.sample_rate = SAMPLE_RATE
        mp3 += b"".join(map(bytes, encoder.encode(frame)))
    mp3 += b"".join(map(bytes, encoder.encode(None)))
    return Sound(bytes(mp3), audio.start - _DELAY / encoder.sample_rate)
