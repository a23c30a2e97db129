"""Opening a recording with FFmpeg, and picking the track that a player would."""

from typing import BinaryIO, cast

import av
from av.container import InputContainer

from ..errors import AudioError
from .containers import is_finished_avi
from .view import FileView

_WAV_PACKET_BYTES = 1 << 16


def open_container(link: FileView) -> InputContainer:
    """Raises `AudioError` if it is not media."""
    if not link.size:
        raise AudioError("the file is empty")
    link.seek(0)
    # With no protocol allowed, a playlist or a reference cannot open anything else.
    options = {"protocol_whitelist": "none"}
    if is_finished_avi(link):
        # FFmpeg then reads by the index. Else it counts time, and all after damage comes too early.
        options["fflags"] = "+sortdts"
    if link.at(8, 4) == b"WAVE":
        # Its packets would be a tenth of a second, and each costs more to handle than to decode.
        # One of the larger ones is enough for FFmpeg to tell DTS from plain samples.
        options |= {"max_size": str(_WAV_PACKET_BYTES), "max_probe_packets": "1"}
    try:
        container: InputContainer = av.open(
            cast(BinaryIO, link), "r", container_options=options, buffer_size=1 << 18
        )
    except (av.FFmpegError, OSError) as error:
        raise AudioError(f"cannot decode: not audio, or truncated ({error.strerror})") from error
    return container


def default_track(streams: tuple[av.AudioStream, ...]) -> int:
    """The first that is flagged as the default, or else the first, of those that have a decoder."""
    ranks = [
        (stream.codec_context is None, not stream.disposition & av.stream.Disposition.default)
        for stream in streams
    ]
    return ranks.index(min(ranks)) if ranks else 0
