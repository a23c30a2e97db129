"""Going straight to a time, in the formats where the timestamps there can be trusted."""

import math
from collections.abc import Iterator
from itertools import chain, dropwhile
from typing import Any

import av
from av.container import InputContainer

from .containers import mp3_header
from .view import FileView

type Packet = av.Packet[Any]

# In the other formats, timestamps can restart or are guessed.
_SEEKABLE = {
    "ac3",
    "asf",
    "avi",
    "caf",
    "eac3",
    "flac",
    "flv",
    "matroska",
    "mov",
    "mp3",
    "ogg",
    "wv",
}
# These seek by a bit rate, which is rounded unless the samples are plain.
_SEEKABLE_IF_PCM = {"aiff", "au", "nistsphere", "w64", "wav"}
_LATEST_LANDING_SECONDS = 0.25
_LARGEST_TRAILING_TAG = 1024


def can_seek(kind: str, stream: av.AudioStream) -> bool:
    """Whether `seek` is of use for a track in a kind of container."""
    is_pcm = stream.codec_context.name.startswith("pcm")
    return kind in _SEEKABLE or (kind in _SEEKABLE_IF_PCM and is_pcm)


def seek(
    container: InputContainer, link: FileView, timestamp: float
) -> tuple[Iterator[Packet], float] | None:
    """Every stream's packets from a timestamp or earlier on, and the seconds to add to theirs.

    None if that fails, which leaves the container at an unknown place.
    """
    mp3 = mp3_header(link)
    is_even = mp3 and mp3.has_one_bit_rate and 0 <= link.size - mp3.end < _LARGEST_TRAILING_TAG
    try:
        first = next(container.demux(audio=0)) if is_even else None
        if first is not None:
            # FFmpeg then goes by the bit rate instead of counting frames, and may be one frame off.
            container.flags |= av.container.Flags.fast_seek.value
        tracks = container.streams.audio
        container.seek(round(timestamp * av.time_base))
        # Cover art comes first after every seek, and says nothing of where that landed.
        packets = dropwhile(lambda packet: packet.stream not in tracks, container.demux())
        landed = next(packets)
    except av.FFmpegError, StopIteration:
        return None
    if _timestamp(landed) > timestamp + _LATEST_LANDING_SECONDS:
        return None
    error = 0.0
    if mp3 and first is not None and first.pos and landed.pos:
        frames = round(mp3.frames * (landed.pos - first.pos) / (mp3.end - first.pos))
        seconds = frames * float((first.duration or 0) * first.time_base)
        error = _timestamp(first) + seconds - _timestamp(landed)
    return chain([landed], packets), error


def _timestamp(packet: Packet) -> float:
    return math.inf if packet.pts is None else float(packet.pts * packet.time_base)
