"""One audio track of one recording, as frames with their times."""

import math
from collections.abc import Callable, Iterator

import av

from ..errors import AudioError
from .chunked import TAGS
from .clock import Clock
from .containers import is_cut_short
from .convert import MAX_CHANNELS
from .losses import Losses
from .opening import default_track, open_container
from .seeking import Packet, can_seek, seek
from .skipping import adts_seconds, skip
from .view import FileView

# A decoder needs some packets before its output is right.
_PREROLL_SECONDS = 1.0
# A later start is the clock of a live stream, not a silence that the listener sits through.
_LATEST_START_SECONDS = 600
_TRUNCATION_SECONDS = 0.5
_BYTES_PER_RETRY = 1 << 14
# In these, a long leap forward is a new clock, unless a picture goes on meanwhile.
_BROADCAST, _LEAP_SECONDS = ("mpeg", "mpegts"), 60
# Bare AAC has no timestamps, and those that FFmpeg makes up are wrong once the rate changes.
_UNTIMED = ("aac", "loas")
# The others' length is an estimate, or is taken from what is left of the file.
_STATE_THEIR_LENGTH = ("flac", "flv", "matroska", "mov")
# These decoders make noise or silence of damage, unless they are told to check their checksums.
_CHECKSUMMED = ("ape", "tta", "wavpack")

# A timestamp, seconds, and the frame unless it was skipped or cannot be decoded.
type _Piece = tuple[float | None, float, av.AudioFrame | None]


class Demuxer:
    """One pass over a track: the one that a player picks, unless `track` is given.

    Attributes:
        tracks: For each audio track, whether FFmpeg has a decoder for it.
        track: The one that is read.
        duration: Seconds, as the header states or FFmpeg estimates.
        is_truncated: Whether the recording lacks its end. It is known once the frames run out.
    """

    def __init__(self, link: FileView, track: int | None) -> None:
        self._link = link
        self._container = open_container(link)
        streams = self._container.streams.audio
        self.tracks = [stream.codec_context is not None for stream in streams]
        self.track = default_track(streams) if track is None else track
        if self.track >= len(streams) or not self.tracks[self.track]:
            self.close()
            raise AudioError(
                f"no audio track {self.track} to decode: there are {len(streams)}, counted from 0"
            )
        if self.channels > MAX_CHANNELS:
            self.close()
            raise AudioError(f"there are more than {MAX_CHANNELS} channels")
        self.duration = self._container.duration / 1e6 if self._container.duration else None
        self.is_truncated = False
        self._kind = self._container.format.name.split(",")[0]
        start = (self._container.start_time or 0) / 1e6
        has_timeline = self._kind in ("mov", "matroska")
        self._origin = 0.0 if has_timeline and start < _LATEST_START_SECONDS else start
        self.clock = Clock(self._origin, has_timeline)
        self._damaged_at: float | None = None

    def close(self) -> None:
        """Release the container, but not the file."""
        self._container.close()

    @property
    def _stream(self) -> av.AudioStream:
        return self._container.streams.audio[self.track]

    @property
    def channels(self) -> int:
        """Channels in the track."""
        return self._stream.codec_context.layout.nb_channels

    def frames(
        self, start: float, on_damage: Callable[[float], object]
    ) -> Iterator[tuple[float, av.AudioFrame]]:
        """The frames from a little before `start` on. `on_damage` is told the time of any."""
        count_from = start - _PREROLL_SECONDS / 2 if start > _PREROLL_SECONDS else -math.inf
        for time, frame in self.clock.place(self._pieces(start, on_damage), count_from):
            if frame is not None:
                yield time, frame

    def _pieces(self, start: float, on_damage: Callable[[float], object]) -> Iterator[_Piece]:
        first = start - _PREROLL_SECONDS
        packets, stream = self._seek(first), self._stream
        tick, is_timed = float(stream.time_base or 0), self._kind not in _UNTIMED
        decoder = self._decoder()
        can_skip = first > 0 and self._kind != "loas"
        for packet in self._own(packets):
            timestamp = packet.pts * tick if is_timed and packet.pts is not None else None
            if can_skip and self.clock.is_before(timestamp, first):
                self._damaged_at = None
                yield timestamp, self._seconds(packet, tick), None
                continue
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                if not bytes(packet).startswith(TAGS):
                    self._note_damage()
                yield timestamp, self._seconds(packet, tick), None
                continue
            # Damage that nothing follows is most often a truncation.
            if frames and self._damaged_at is not None:
                if not self.clock.is_before(timestamp, start):
                    on_damage(self._damaged_at)
                self._damaged_at = None
            for frame in frames:
                yield frame.time if is_timed else None, frame.samples / frame.sample_rate, frame
        # What cannot be decoded after the stated end is a tag, or padding.
        end = (self.duration or math.inf) - _TRUNCATION_SECONDS
        if self._damaged_at is not None and self._damaged_at < end and not self.is_truncated:
            on_damage(self._damaged_at)

    def _decoder(self) -> av.AudioCodecContext:
        own = self._stream.codec_context
        if own.name in _CHECKSUMMED:
            own.options = {"err_detect": "crccheck+explode"}
        if self._link.at(0, 4) != b"RIFX" or not own.name.endswith("le"):
            return own
        # FFmpeg reads the header of a big-endian WAV, but then takes its samples as little-endian.
        decoder = av.CodecContext.create(own.name.removesuffix("le") + "be", "r")
        assert isinstance(decoder, av.AudioCodecContext)
        decoder.sample_rate, decoder.layout = own.sample_rate, own.layout
        return decoder

    def _seconds(self, packet: Packet, tick: float) -> float:
        if self._kind == "aac" and packet.size > 2:
            return adts_seconds(memoryview(packet))
        return (packet.duration or 0) * tick

    def _own(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """The track's packets. It notes audio that FFmpeg passes over, and an early end."""
        own, reached = self._stream, 0.0
        ticks = [float(stream.time_base or 0) for stream in self._container.streams]
        losses = Losses(self._kind) if Losses.can_show(self._kind) else None
        packets = self._past_errors(packets)
        for packet in _without_leaps(packets, own) if self._kind in _BROADCAST else packets:
            is_own = packet.stream is own
            if packet.pts is not None:
                tick = ticks[packet.stream_index]
                start, end = packet.pts * tick, (packet.pts + (packet.duration or 0)) * tick
                reached = max(reached, end)
                if losses and losses.precede(packet, (start, end) if is_own else None):
                    self._note_damage()
                # Damage can leave timestamps that are hours off. Samples are counted instead.
                if (
                    losses
                    and losses.has_lost
                    and start - self._origin > (self.duration or math.inf)
                ):
                    packet.pts = packet.dts = None
            if is_own:
                yield packet
        states_length = self._kind in _STATE_THEIR_LENGTH
        ends_early = states_length and reached < (self.duration or 0) - _TRUNCATION_SECONDS
        self.is_truncated |= ends_early or is_cut_short(self._link)

    def _past_errors(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """FFmpeg gives up on a long stretch of damage, but goes further each time it is asked."""
        failures = 0
        while failures <= self._link.size // _BYTES_PER_RETRY + 1:
            try:
                for packet in packets:
                    failures = 0 if packet.size else failures
                    yield packet
                break
            except av.FFmpegError, IndexError:
                self._note_damage()
                failures, packets = failures + 1, self._container.demux()
        self.is_truncated = failures > 0

    def _note_damage(self) -> None:
        if self._damaged_at is None:
            self._damaged_at = self.clock.now

    def _seek(self, time: float) -> Iterator[Packet]:
        """Every track's packets from `time` or earlier on."""
        if time > 0 and (
            later := skip(self._container, self._link, self.track, self._origin, time)
        ):
            self.close()
            self._container, self.clock.now = later
            return self._container.demux()
        # The header of joined recordings tells the length of the first alone.
        time = min(time, (self.duration or 0) - _PREROLL_SECONDS) + self._origin
        if time > self._origin and can_seek(self._kind, self._stream):
            if found := seek(self._container, self._link, time):
                self.clock.correct(found[1])
                return found[0]
            self.close()
            self._container = open_container(self._link)
        return self._container.demux()


def _without_leaps(packets: Iterator[Packet], track: av.AudioStream) -> Iterator[Packet]:
    """All the packets, with the track's timestamps closed up over each leap."""
    leaps, end, others, tick = 0, None, 0, float(track.time_base or 0)
    for packet in packets:
        if packet.stream is not track:
            others += 1
        elif packet.pts is not None:
            step = 0 if end is None else packet.pts - leaps - end
            if step * tick > max(_LEAP_SECONDS, others):
                leaps += step
            packet.pts -= leaps
            end, others = packet.pts + (packet.duration or 0), 0
        yield packet
