"""Raw PCM or WAV from a pipe, handed on as soon as it arrives, which a decoder would not do."""

import struct
from collections.abc import Iterator
from io import BufferedReader
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import AudioError, warn
from .chunked import CHUNK_NAME, TAGS, UNKNOWN_LENGTH

ENCODINGS = {"u8": 1, "s16le": 2, "s24le": 3, "s32le": 4, "f32le": 4}
_WAV_ENCODINGS = {
    (1, 8): "u8",
    (1, 16): "s16le",
    (1, 24): "s24le",
    (1, 32): "s32le",
    (3, 32): "f32le",
}
_EXTENSIBLE = 0xFFFE
_LARGEST_HEADER_CHUNK = 1 << 24
_READ_BYTES = 1 << 15
_OTHER_CONTAINERS = (b"fLaC", b"OggS", b"\x1aE\xdf\xa3", b"ID3\x03", b"ID3\x04", b"FORM", b"RF64")


class PcmFormat(NamedTuple):
    """How samples are laid out in bytes."""

    sample_rate: int = 16_000
    channels: int = 1
    encoding: str = "s16le"


class PcmReader:
    """Reads a WAV header if there is one; otherwise the bytes are in the format `raw`."""

    def __init__(self, pipe: BufferedReader, raw: PcmFormat) -> None:
        self._pipe, self._pending = pipe, pipe.read(12)
        self.format, self._length = raw, None
        if self._pending.startswith(b"RIFF"):
            self._pending = b""
            self.format, self._length = self._wav_header()
        elif self._pending.startswith(_OTHER_CONTAINERS) or self._pending[4:8] == b"ftyp":
            raise AudioError(
                "a stream is raw PCM or WAV; convert it with `ffmpeg -i INPUT -f wav -`"
            )

    def __iter__(self) -> Iterator[NDArray[Any]]:
        """Interleaved samples, in whole frames."""
        size = ENCODINGS[self.format.encoding] * self.format.channels
        for arrived in self._audio():
            self._pending += arrived
            whole = len(self._pending) - len(self._pending) % size
            yield self._samples(self._pending[:whole])
            self._pending = self._pending[whole:]

    def _audio(self) -> Iterator[bytes]:
        """The audio's bytes as they arrive, with any that a WAV header does not count."""
        yield b""
        while left := self._length:
            while left and (arrived := self._pipe.read1(min(left, _READ_BYTES))):
                left -= len(arrived)
                yield arrived
            if left:
                warn("the stream is truncated: it ends before its WAV header says")
            following = self._pipe.read(12 + self._length % 2)
            if following[-12:].startswith(b"RIFF"):
                format, self._length = self._wav_header()
                if format != self.format:
                    raise AudioError("a second WAV in the stream has another rate or layout")
            elif _is_metadata(following[-12:-4]):
                return
            else:
                yield following
                break
        while arrived := self._pipe.read1(_READ_BYTES):
            yield arrived

    def _samples(self, data: bytes) -> NDArray[Any]:
        encoding = self.format.encoding
        if encoding == "s24le":
            return (
                np.pad(np.frombuffer(data, np.uint8).reshape(-1, 3), ((0, 0), (1, 0)))
                .view("<i4")
                .ravel()
            )
        return np.frombuffer(data, f"<{encoding[0].replace('s', 'i')}{ENCODINGS[encoding]}")

    def _wav_header(self) -> tuple[PcmFormat, int | None]:
        found = None
        try:
            while (chunk := struct.unpack("<4sI", self._pipe.read(8)))[0] != b"data":
                body = self._pipe.read(min(chunk[1] + chunk[1] % 2, _LARGEST_HEADER_CHUNK))
                if chunk[0] == b"fmt ":
                    tag, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", body)
                    tag = struct.unpack_from("<H", body, 24)[0] if tag == _EXTENSIBLE else tag
                    found = PcmFormat(rate, channels, _WAV_ENCODINGS.get((tag, bits), ""))
        except struct.error:
            raise AudioError("the stream's WAV header is truncated") from None
        if not (found and found.encoding and found.channels and found.sample_rate):
            raise AudioError("a WAV stream must hold integer PCM or 32-bit floats")
        return found, chunk[1] if 0 < chunk[1] < UNKNOWN_LENGTH else None


def _is_metadata(header: bytes) -> bool:
    """Whether eight bytes after the stated audio begin a chunk or a tag, or are all that is left."""
    is_small = int.from_bytes(header[4:], "little") < _LARGEST_HEADER_CHUNK
    return len(header) < 8 or header.startswith(TAGS) or bool(CHUNK_NAME.match(header) and is_small)
