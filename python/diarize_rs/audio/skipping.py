"""Passing over the beginning of raw AAC and MPEG-TS by their headers, without FFmpeg.

Neither has an index, and their times can restart anywhere, so a seek cannot be trusted. Each scan
stops at the first thing that it does not expect, and leaves that to FFmpeg and the clock.
"""

from bisect import bisect_left

import numpy as np
from av.container import InputContainer

from ..errors import AudioError
from .containers import after_tags
from .opening import open_container
from .view import FileView

_BLOCK = 1 << 22
_ADTS_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)
_ADTS_HEADER = 7
# Blu-ray's and camcorders' form puts four bytes before each packet.
_TS_PACKET, _M2TS_PACKET, _TS_SYNC = 188, 192, 0x47
_TS_TICKS_PER_SECOND = 90_000
_LONGEST_TS_STEP_SECONDS = 10
# FFmpeg may give wrong times to the packets that it reads while it is finding the codec.
_TS_PROBE_SECONDS = 10


def skip(
    container: InputContainer, link: FileView, track: int, origin: float, time: float
) -> tuple[InputContainer, float] | None:
    """The recording opened again at a packet of a track up to `time`, and that packet's time.

    `origin` is the timestamp of time 0. None for other formats, and where nothing can be skipped.
    """
    match container.format.name:
        case "aac":
            position, reached = _scan_adts(link, time)
        case "mpegts":
            pid = container.streams.audio[track].id
            position, timestamp = _scan_transport_stream(link, pid, origin + time)
            reached = timestamp - origin
        case _:
            return None
    if not position:
        return None
    try:
        later = open_container(link.after(position))
    except AudioError:
        return None
    if _tracks(later) == _tracks(container):
        return later, reached
    later.close()
    return None


def adts_seconds(header: bytes | memoryview) -> float:
    """The length of the AAC frame that begins with some bytes."""
    return 1024 / _ADTS_RATES[min(header[2] >> 2 & 15, len(_ADTS_RATES) - 1)]


def _tracks(container: InputContainer) -> list[tuple[int, bool]]:
    return [(stream.id, stream.codec_context is None) for stream in container.streams.audio]


def _scan_adts(link: FileView, time: float) -> tuple[int, float]:
    """The position and time of a frame up to `time`."""
    position = after_tags(link, 0)
    found, now = (position, 0.0), 0.0
    while len(block := link.at(position, _BLOCK)) >= _ADTS_HEADER:
        at = 0
        while at + _ADTS_HEADER <= len(block):
            header = block[at : at + _ADTS_HEADER]
            size = int.from_bytes(header[3:6]) >> 5 & 0x1FFF
            if now > time or header[0] != 0xFF or header[1] & 0xF6 != 0xF0 or size < _ADTS_HEADER:
                return found
            found = position + at, now
            at, now = at + size, now + adts_seconds(header)
        position += at
    return found


def _scan_transport_stream(link: FileView, pid: int, timestamp: float) -> tuple[int, float]:
    """The position and timestamp of a packet of the track `pid`, some way before `timestamp`.

    The track's timestamps run on without a break up to there.
    """
    size = _TS_PACKET if link.at(0, 1)[0] == _TS_SYNC else _M2TS_PACKET
    positions, times = list[int](), list[float]()
    for position in range(0, link.size - size, _BLOCK // size * size):
        block = np.frombuffer(link.at(position, _BLOCK), np.uint8)
        packets = block[: len(block) // size * size].reshape(-1, size)[:, -_TS_PACKET:]
        rows, seconds = _timestamps(packets, pid)
        steps = np.diff(seconds, prepend=times[-1:] or seconds[:1])
        stops = (steps < 0) | (steps > _LONGEST_TS_STEP_SECONDS) | (seconds > timestamp)
        count = stops.argmax() if stops.any() else len(rows)
        positions += (position + rows[:count] * size).tolist()
        times += seconds[:count].tolist()
        if stops.any() or (packets[:, 0] != _TS_SYNC).any():
            break
    if not times:
        return 0, 0.0
    index = bisect_left(times, times[-1] - _TS_PROBE_SECONDS)
    return positions[index], times[index]


def _timestamps(packets: np.ndarray, pid: int) -> tuple[np.ndarray, np.ndarray]:
    """The packets in which a PES packet with a timestamp begins, and its seconds (ISO 13818-1)."""
    begins = (packets[:, 1] & 0x5F == 0x40 | pid >> 8) & (packets[:, 2] == pid & 0xFF)
    rows = np.flatnonzero(begins & np.logical_and.accumulate(packets[:, 0] == _TS_SYNC))
    has_adaptation_field = packets[rows, 3] & 0x20 > 0
    payloads = 4 + has_adaptation_field * (1 + packets[rows, 4].astype(np.int64))
    columns = np.minimum(payloads[:, None] + np.arange(14), _TS_PACKET - 1)
    pes = packets[rows[:, None], columns].astype(np.int64).T
    ticks = (pes[9] >> 1 & 7) << 30 | pes[10] << 22 | (pes[11] >> 1) << 15
    ticks |= pes[12] << 7 | pes[13] >> 1
    has_timestamp = pes[7] & 0x80 > 0
    return rows[has_timestamp], ticks[has_timestamp] / _TS_TICKS_PER_SECOND
