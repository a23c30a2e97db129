"""Media as recorders and editors leave it: we hear what a player would, at the time it would show."""

import io
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import correlate, resample_poly

from diarize_rs import Audio, AudioError, DiarizeWarning, LimitError
from diarize_rs.audio.opening import open_container
from diarize_rs.audio.pcm import PcmFormat, PcmReader
from diarize_rs.audio.skipping import skip
from diarize_rs.audio.view import FileView, Span
from helpers import EXAMPLE, RATE

pytestmark = pytest.mark.filterwarnings("error::diarize_rs.DiarizeWarning")


@pytest.fixture(scope="module")
def speech():
    """Half a minute that 16 bits hold exactly, and that is nowhere silent."""
    samples = soundfile.read(EXAMPLE)[0][: 30 * RATE]
    noise = np.random.default_rng(0).normal(0, 0.003, len(samples))
    return (np.round((0.7 * samples + noise) * 32768) / 32768).astype(np.float32)


def sound_file(samples, format="WAV", subtype="PCM_16", rate=RATE):
    content = io.BytesIO()
    soundfile.write(content, samples, rate, subtype, format=format)
    return content.getvalue()


def media(container, codec, *tracks, rate=RATE, layout="mono", default=None, stamp=None):
    """A file of 16 kHz tracks, encoded at `rate`. `stamp` changes each packet's time, in seconds."""
    content = io.BytesIO()
    with av.open(content, "w", format=container) as file:
        streams = [file.add_stream(codec, rate=rate, layout=layout) for _ in tracks]
        if codec == "wmav2":
            # Its encoder has no default.
            streams[0].codec_context.bit_rate = 64_000
        if default is not None:
            streams[default].disposition = av.stream.Disposition.default.value
        for stream, track in zip(streams, tracks, strict=True):
            samples = resample_poly(track, rate, RATE).astype(np.float32)
            rows = np.tile(samples, (2 if layout == "stereo" else 1, 1))
            packets = []
            for first in range(0, len(samples), 512):
                frame = av.AudioFrame.from_ndarray(rows[:, first:][:, :512].copy(), "fltp", layout)
                frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), first
                packets += stream.encode(frame)
            for packet in packets + stream.encode(None):
                if stamp and packet.size:
                    seconds = stamp(float(packet.pts * packet.time_base))
                    packet.pts = packet.dts = round(seconds / packet.time_base)
                file.mux(packet)
    return content.getvalue()


def time_of(piece, samples):
    """The second at which `samples` are most like `piece`."""
    return np.argmax(correlate(samples, piece, "valid")) / RATE


class CountedFile(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        content = super().read(size)
        self.bytes_read += len(content)
        return content


@pytest.mark.parametrize("reserved", [0, 3 << 20])
@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        ("WAV", "PCM_16"),
        ("WAV", "FLOAT"),
        ("WAVEX", "PCM_24"),
        ("RF64", "PCM_16"),
        ("AIFF", "PCM_16"),
    ],
)
def test_a_header_that_was_last_updated_after_a_second(speech, format, subtype, reserved):
    whole, begun = (sound_file(part, format, subtype) for part in (speech, speech[:RATE]))
    header = len(begun) - (len(whole) - len(begun)) // 29
    crashed = begun[:header] + whole[header:] + bytes(reserved)
    np.testing.assert_allclose(Audio(crashed).read(), speech, atol=1e-6)
    np.testing.assert_allclose(Audio(crashed, start=20).read(), speech[20 * RATE :], atol=1e-6)


CHUNK = b"LIST" + struct.pack("<I", 5004) + b"INFO" + b"x" * 5000
AFTER_THE_AUDIO = {
    "reserved space": bytes(8 << 20),
    "a chunk": CHUNK,
    "a chunk and reserved space": CHUNK + bytes(1 << 20),
    "an odd chunk, out of line": b"\0\0(c) " + CHUNK[4:],
    "a chunk and an old tag": CHUNK + b"TAG" + b"x" * 125,
    "erased flash": b"\xff" * (2 << 20),
    "an ID3 tag": b"ID3\x04\0\0\0\0\x40\0" + b"x" * 8192,
    "a few stray bytes": b"\x01\x02\x03" * 40,
}


@pytest.mark.parametrize("trailer", AFTER_THE_AUDIO)
def test_what_follows_a_whole_wav_is_not_audio(speech, trailer):
    content = sound_file(speech) + AFTER_THE_AUDIO[trailer]
    assert np.array_equal(Audio(content).read(), speech)


@pytest.mark.parametrize(("stated", "trailer"), [(1, b""), (30, CHUNK)], ids=["stale", "whole"])
def test_a_streamed_wav_is_read_to_the_end_of_its_audio(speech, stated, trailer):
    content = sound_file(speech[: stated * RATE])[:44] + sound_file(speech)[44:] + trailer
    reader = PcmReader(io.BufferedReader(io.BytesIO(content)), PcmFormat())
    assert np.array_equal(np.concatenate(list(reader)) / 32768, speech)


def test_joined_wav_files_are_streamed_whole(speech):
    content = b"".join(map(sound_file, np.split(speech, 2)))
    reader = PcmReader(io.BufferedReader(io.BytesIO(content)), PcmFormat())
    assert np.array_equal(np.concatenate(list(reader)) / 32768, speech)


JOINABLE = [
    ("wav", "pcm_s16le"),
    ("flac", "flac"),
    ("ogg", "libopus"),
    ("mp3", "libmp3lame"),
    ("adts", "aac"),
    ("mpegts", "aac"),
    ("mpegts", "mp2"),
]
OF_A_STATED_SIZE = [
    ("ipod", "aac"),
    ("asf", "wmav2"),
    ("flv", "aac"),
    ("au", "pcm_s16be"),
    ("caf", "pcm_s16le"),
    ("caf", "alac"),
    ("w64", "pcm_s16le"),
]


@pytest.mark.parametrize("rates", [(48_000, 48_000), (16_000, 48_000), (48_000, 24_000)], ids=str)
@pytest.mark.parametrize(("container", "codec"), [*JOINABLE, *OF_A_STATED_SIZE])
def test_joined_files_follow_each_other(speech, container, codec, rates):
    first, second, third = np.split(speech, 3)
    joined = (
        media(container, codec, first, rate=rates[0])
        + media(container, codec, second, rate=rates[1], layout="stereo")
        + media(container, codec, third, rate=rates[0])
    )
    whole = Audio(joined).read()
    # Each encoder pads both ends of its part.
    assert len(whole) / RATE == pytest.approx(30, abs=0.45)
    for start in (3, 14, 25):
        piece = speech[start * RATE :][: 2 * RATE]
        assert time_of(piece, whole) == pytest.approx(start, abs=0.35)
        part = Audio(joined, start=start, end=start + 2).read()
        assert time_of(part, whole) == pytest.approx(start, abs=0.05)


@pytest.mark.parametrize(
    ("container", "codec"),
    [*JOINABLE[:4], ("ipod", "aac"), ("matroska", "flac"), ("avi", "pcm_s16le")],
)
def test_a_late_part_is_found_without_reading_up_to_it(speech, container, codec):
    file = CountedFile(
        media(container, codec, np.tile(speech, 40 if codec == "libmp3lame" else 20))
    )
    part = Audio(file, start=560, end=563).read()
    assert time_of(part, speech) == pytest.approx(20, abs=0.05)
    assert file.bytes_read < max(len(file.getvalue()) / 3, 2 << 20)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_big_endian_wav_is_not_read_as_noise(speech, subtype):
    content = io.BytesIO()
    soundfile.write(content, speech, RATE, subtype, endian="BIG", format="WAV")
    assert np.array_equal(Audio(content.getvalue(), start=20).read(), speech[20 * RATE :])


def test_cover_art_does_not_shift_a_part_of_an_mp3(speech):
    mp3 = media("mp3", "libmp3lame", speech, rate=44_100)
    picture = b"\0image/jpeg\0\3\0\xff\xd8" + bytes(100)
    frame = b"APIC" + len(picture).to_bytes(4) + b"\0\0" + picture
    content = b"ID3\4\0\0" + len(frame).to_bytes(4) + frame + mp3[10 + mp3[9] :]
    for start in np.arange(3.0, 28.0, 1.7):
        part = Audio(content, start=start, end=start + 2).read()
        assert time_of(part, speech) == pytest.approx(start, abs=0.001)


def test_a_capture_with_a_later_clock_follows_at_once(speech):
    first, second = np.split(speech, 2)
    later = media("mpegts", "mp2", second, stamp=lambda time: time + 3600)
    joined = media("mpegts", "mp2", first) + later
    assert len(Audio(joined).read()) / RATE == pytest.approx(30, abs=0.2)
    assert time_of(Audio(joined, start=20, end=22).read(), speech) == pytest.approx(20, abs=0.2)


@pytest.mark.parametrize("wraps_after", [20, 70])
def test_a_part_of_a_capture_whose_clock_wraps(speech, wraps_after):
    first = 2**33 / 90_000 - wraps_after
    content = media("mpegts", "aac", np.tile(speech, 4), stamp=lambda time: first + time)
    whole = Audio(content).read()
    assert len(whole) / RATE == pytest.approx(120, abs=0.2)
    for start in (15, 45, 105):
        part = Audio(content, start=start, end=start + 2).read()
        assert time_of(part, whole[(start - 5) * RATE :][: 12 * RATE]) == pytest.approx(
            5, abs=0.001
        )


def test_a_chain_that_stops_in_its_next_header_keeps_the_rest(speech):
    link = media("ogg", "libopus", speech)
    with pytest.warns(DiarizeWarning, match="truncated"):
        assert len(Audio(link + link[:60]).read()) == len(speech)


def test_a_late_part_of_an_array_is_that_of_the_whole(speech):
    samples = resample_poly(speech, 441, 160)
    whole = Audio(samples, 44_100).read()
    np.testing.assert_allclose(
        Audio(samples, 44_100, start=20.5).read(), whole[328_000:], atol=1e-5
    )


@pytest.mark.parametrize("speed", [0.99, 1.01])
def test_times_follow_the_container_when_the_sound_card_drifts(speech, speed):
    heard = Audio(media("matroska", "pcm_s16le", speech, stamp=lambda time: time * speed)).read()
    assert time_of(speech[26 * RATE : 27 * RATE], heard) == pytest.approx(26 * speed, abs=0.06)


def test_timestamps_that_come_in_bursts_cut_nothing(speech):
    bursts = media("matroska", "pcm_s16le", speech, stamp=lambda time: time // 0.25 * 0.25)
    assert np.array_equal(Audio(bursts).read(), speech)


def test_the_players_track_is_heard_and_the_others_are_named(speech):
    other = speech[::-1][: 20 * RATE]
    content = media("matroska", "flac", other, speech, default=1)
    with pytest.warns(DiarizeWarning, match="track 0 is not heard.*--track all") as told:
        audio = Audio(content)
        assert np.array_equal(audio.read(), speech) and np.array_equal(audio.read(), speech)
    assert len(told) == 1
    assert np.array_equal(Audio(content, track=0).read(), other)


def test_all_tracks_are_mixed_or_taken_as_channels(speech):
    other = speech[::-1][: 20 * RATE]
    both = Audio(media("matroska", "flac", other, speech), track="all")
    np.testing.assert_allclose(both.read(), (np.pad(other, (0, 10 * RATE)) + speech) / 2, atol=1e-6)
    assert both.count_channels() == 2 and np.array_equal(both.only(0).read(), other)
    assert np.array_equal(Audio(sound_file(speech), track="all").read(), speech)


@pytest.mark.parametrize("signs", [(1, -1), (-1, 1)])
def test_a_channel_that_is_rewired_midway_does_not_cancel(speech, signs):
    right = speech * np.repeat(signs, [20 * RATE, 10 * RATE])
    mix = Audio(np.c_[speech, right], RATE).read()
    np.testing.assert_allclose(np.abs(mix[21 * RATE :]), np.abs(speech[21 * RATE :]), atol=1e-6)


@pytest.mark.parametrize("delay", [4, 10, 200])
def test_microphones_that_stand_apart_are_only_averaged(speech, delay):
    late = np.roll(speech, delay)
    mix = Audio(np.c_[speech, late], RATE).read()
    np.testing.assert_allclose(mix[2 * RATE :], (speech + late)[2 * RATE :] / 2, atol=1e-6)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        *JOINABLE[1:],
        ("webm", "libopus"),
        ("ipod", "aac"),
        ("avi", "libmp3lame"),
        ("asf", "wmav2"),
        ("mpeg", "mp2"),
        ("nut", "mp2"),
        ("tta", "tta"),
    ],
)
def test_damage_in_the_middle_is_told_where_it_is_heard(speech, container, codec):
    content = bytearray(media(container, codec, speech))
    middle, size = len(content) // 2, len(content) // 10
    content[middle : middle + size] = bytes(size)
    for end in (None, 25):
        with pytest.warns(DiarizeWarning, match=r"damaged near 1[3-6]\.\d s") as told:
            Audio(bytes(content), end=end).read()
        assert len(told) == 1
    assert len(Audio(bytes(content), end=5).read()) == 5 * RATE


def test_a_wavpack_block_that_fails_its_checksum_is_told_and_left_out(speech):
    content = bytearray(media("wv", "wavpack", speech))
    whole = Audio(bytes(content)).read()
    inside = content.index(b"wvpk", len(content) // 2) + 1000
    content[inside : inside + 100] = bytes(100)
    with pytest.warns(DiarizeWarning, match=r"damaged near 1[3-6]\.\d s"):
        heard = Audio(bytes(content)).read()
    assert np.array_equal(heard[20 * RATE :], whole[20 * RATE :])


@pytest.mark.parametrize(
    ("container", "codec"), [("avi", "libmp3lame"), ("avi", "ac3"), ("rm", "ac3")]
)
def test_what_follows_damage_keeps_its_time(speech, container, codec):
    content = bytearray(media(container, codec, speech, rate=48_000))
    piece = speech[25 * RATE : 27 * RATE]
    expected = time_of(piece, Audio(bytes(content)).read())
    middle, size = len(content) // 2, len(content) // 10
    content[middle : middle + size] = bytes(size)
    with pytest.warns(DiarizeWarning, match="damaged"):
        heard = Audio(bytes(content)).read()
    assert len(heard) / RATE == pytest.approx(30, abs=0.2)
    assert time_of(piece, heard) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("avi", "libmp3lame"), ("wv", "wavpack"), *OF_A_STATED_SIZE[1:5], ("w64", "pcm_s16le")],
)
def test_a_recording_that_lacks_its_end_is_told(speech, container, codec):
    content = media(container, codec, speech)
    assert len(Audio(content).read()) / RATE == pytest.approx(30, abs=0.2)
    with pytest.warns(DiarizeWarning) as told:
        Audio(content[: len(content) // 2]).read()
    assert "truncated: only its first 1" in str(told[-1].message)


@pytest.mark.parametrize("trailer", [b"TAG" + b"x" * 125, b"Saved by some tool" * 9, bytes(200)])
@pytest.mark.parametrize(("container", "codec"), OF_A_STATED_SIZE)
def test_what_follows_a_stated_end_is_no_truncation(speech, container, codec, trailer):
    content = media(container, codec, speech[: 3 * RATE])
    assert len(Audio(content + trailer).read()) == pytest.approx(
        len(Audio(content).read()), abs=100
    )


@pytest.mark.parametrize("format", ["NIST", "AU", "W64", "CAF"])
def test_files_from_another_writer_are_joined_and_a_cut_is_told(speech, format):
    first, second = (sound_file(half, format) for half in np.split(speech, 2))
    assert np.array_equal(Audio(first + second).read(), speech)
    with pytest.warns(DiarizeWarning, match=r"truncated: only its first 22\.\d s"):
        Audio(first + second[: len(second) // 2]).read()


@pytest.mark.parametrize("first_seconds", [0.7, 10, 200])
@pytest.mark.parametrize(("container", "codec"), JOINABLE[4:])
def test_a_skipped_beginning_leaves_the_times_of_the_whole(speech, container, codec, first_seconds):
    before = np.resize(speech[::-1], round(first_seconds * RATE))
    joined = media(container, codec, before) + media(container, codec, speech)
    whole = Audio(joined).read()
    for start in (first_seconds - 0.5, first_seconds + 20):
        part = Audio(joined, start=start, end=start + 2).read()
        near = whole[round(max(start - 1, 0) * RATE) :][: 4 * RATE]
        assert time_of(part, near) == pytest.approx(min(start, 1), abs=0.001)


@pytest.mark.parametrize(("container", "codec"), JOINABLE[4:])
def test_a_file_without_an_index_is_opened_again_near_a_late_part(speech, container, codec):
    content = media(container, codec, np.tile(speech, 4))
    link = FileView(io.BytesIO(content), nullcontext(), Span(0, len(content)))
    with open_container(link) as whole:
        later, time = skip(whole, link, 0, (whole.start_time or 0) / 1e6, 100)
    with later:
        remaining = sum(len(bytes(packet)) > 0 for packet in later.demux())
    with av.open(io.BytesIO(content)) as whole:
        origin = (whole.start_time or 0) / 1e6
        times = [packet.pts * packet.time_base - origin for packet in whole.demux() if packet.size]
    assert 85 < time <= 100 and time == pytest.approx(times[-remaining], abs=1e-4)


def test_a_long_stretch_of_damage_does_not_end_the_recording(speech):
    content = bytearray(media("ogg", "libopus", np.r_[speech[::-1], speech]))
    content[100_000:300_000] = bytes(200_000)
    with pytest.warns(DiarizeWarning, match="damaged"):
        heard = Audio(bytes(content)).read()
    assert time_of(speech[25 * RATE : 27 * RATE], heard) == pytest.approx(55, abs=0.01)


def test_readers_of_one_file_object_do_not_disturb_each_other(speech):
    file = io.BytesIO(sound_file(np.tile(speech, 4)))
    audio = Audio(file)
    for one, other in zip(audio.blocks(), Audio(file).blocks(), strict=True):
        assert np.array_equal(one, other)
    with ThreadPoolExecutor(4) as pool:
        for samples in pool.map(Audio.read, [audio] * 4):
            assert np.array_equal(samples, np.tile(speech, 4))


@pytest.mark.parametrize("raw", [bytes, bytearray, lambda size: memoryview(bytes(size))])
def test_raw_bytes_are_not_taken_for_samples(pipeline, raw):
    with pytest.raises(AudioError, match="frombuffer"):
        pipeline.stream().push(raw(3200))


@pytest.mark.parametrize("clustering", [None, "online"])
def test_every_clustering_refuses_too_long_a_recording_at_once(pipeline, clustering):
    day = np.broadcast_to(np.float32(0), 24 * 3600 * 1000)
    with pytest.raises(LimitError, match=r"19\.\d hours"):
        pipeline(day, sample_rate=1000, clustering=clustering)
