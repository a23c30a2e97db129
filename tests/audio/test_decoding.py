"""One conversation in the forms that people really have it in."""

import http.server
import os
import threading

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from diarize_rs import Audio, AudioError, DiarizeWarning, LimitError
from helpers import RATE, difference, encode

pytestmark = pytest.mark.filterwarnings("error::diarize_rs.DiarizeWarning")


@pytest.fixture(scope="module")
def speech(sample):
    samples, _ = soundfile.read(sample, dtype="float32")
    return samples / np.abs(samples).max() * np.float32(0.8)


def wav(change=lambda x: x, rate=RATE, subtype="FLOAT"):
    def write(path, speech):
        soundfile.write(path / "a.wav", change(resample_poly(speech, rate, RATE)), rate, subtype)
        return path / "a.wav"

    return write


def media(name, codec, **options):
    return lambda path, speech: encode(path / name, {0: speech}, codec, **options)


def without_length(path, speech):
    content = bytearray(wav(subtype="PCM_16")(path, speech).read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    return bytes(content)


LOSSLESS = {
    **{subtype: wav(subtype=subtype) for subtype in ("PCM_16", "PCM_24", "PCM_32", "DOUBLE")},
    **{f"{rate} Hz": wav(rate=rate) for rate in (22_050, 44_100, 96_000)},
    "stereo": wav(lambda x: np.c_[x, 0.7 * x]),
    "one silent channel": wav(lambda x: np.c_[0 * x, x]),
    "5.1": wav(lambda x: np.outer(x, [0.1, 0.1, 1, 0, 0, 0])),
    "twelve channels": wav(lambda x: np.outer(x, np.ones(12))),
    "inverted channel": wav(lambda x: np.c_[x, -x]),
    "40 dB too quiet": wav(lambda x: x / 100),
    "DC offset": wav(lambda x: x + 0.15),
    "no length": without_length,
}
LOSSY = {
    "8 bits": wav(subtype="PCM_U8"),
    "8 kHz mu-law": wav(rate=8000, subtype="ULAW"),
    "mp3": media("a.mp3", "libmp3lame", rate=44_100),
    "m4a": media("a.m4a", "aac", rate=44_100),
    "opus": media("a.opus", "libopus", rate=48_000),
    "webm": media("a.webm", "libopus", rate=48_000),
    "video": media("a.mp4", "aac", rate=48_000, video_seconds=33),
}


@pytest.mark.parametrize("form", [*LOSSLESS, *LOSSY])
def test_every_form_gives_nearly_the_same_result(pipeline, sample_result, speech, tmp_path, form):
    result = pipeline((LOSSLESS | LOSSY)[form](tmp_path, speech))
    assert difference(sample_result, result) < (0.01 if form in LOSSLESS else 0.07)


def test_arrays_of_any_type_and_layout(speech):
    integers = (speech * 32768).astype(np.int16)
    for array in (
        integers,
        np.c_[integers, integers],
        np.stack([speech, speech]),
        np.repeat(speech.astype(float), 2)[::2],
    ):
        np.testing.assert_allclose(Audio(array, RATE).read(), speech, atol=1e-4)
    assert np.array_equal(Audio(np.c_[speech, -speech], RATE, channel=1).read(), -speech)


def test_tags_that_are_not_utf8_do_no_harm(speech, tmp_path):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", RATE, 1, "FLOAT") as file:
        file.title = "cafe"
        file.write(speech)
    content = (tmp_path / "a.wav").read_bytes().replace(b"cafe", "café".encode("latin-1"), 1)
    assert np.array_equal(Audio(content).read(), speech)


def test_a_pipe_can_be_read_twice(sample, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[sample.read_bytes()]).start()
    audio = Audio(tmp_path / "pipe")
    assert np.array_equal(audio.read(), Audio(sample).read()) and len(audio.read()) >= 30 * RATE


def test_a_late_start_and_a_gap_become_silence(speech, tmp_path):
    piece = speech[8 * RATE : 10 * RATE]
    samples = Audio(
        encode(tmp_path / "a.mkv", {3: piece, 9: piece}, "pcm_f32le", video_seconds=11)
    ).read()
    assert np.array_equal(samples, np.r_[np.zeros(3 * RATE), piece, np.zeros(4 * RATE), piece])
    with pytest.raises(LimitError):
        Audio(encode(tmp_path / "b.mkv", {0: piece, 10**6: piece}, "pcm_f32le")).read()


@pytest.mark.parametrize("form", ["PCM_16", "mp3", "m4a", "opus"])
def test_a_range_is_the_same_part_of_the_whole(speech, tmp_path, form):
    path = (LOSSLESS | LOSSY)[form](tmp_path, speech)
    np.testing.assert_allclose(
        Audio(path, start=12, end=14).read(), Audio(path).read()[12 * RATE : 14 * RATE], atol=0.08
    )


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "pcm_s16le"),
        ("a.flac", "flac"),
        ("a.mp3", "libmp3lame"),
        ("a.opus", "libopus"),
        ("a.webm", "libopus"),
        ("a.m4a", "aac"),
    ],
)
def test_a_truncated_file_is_reported(speech, tmp_path, name, codec):
    content = encode(
        tmp_path / name, {0: speech}, codec, options={"movflags": "faststart"}
    ).read_bytes()
    with pytest.warns(DiarizeWarning, match="truncated"):
        assert 10 * RATE < len(Audio(content[: len(content) * 2 // 3]).read()) < 25 * RATE


def test_bad_audio_names_its_cause(speech, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("minutes of the meeting")
    soundfile.write(tmp_path / "silent.wav", [], RATE)
    for audio, cause in [
        (lambda: Audio(tmp_path / "gone.wav"), "gone.wav: No such file"),
        (lambda: Audio(tmp_path), "directory"),
        (lambda: Audio(tmp_path / "empty.wav"), "empty"),
        (lambda: Audio(tmp_path / "text.mp3"), "cannot decode"),
        (lambda: Audio(tmp_path / "silent.wav"), "no samples"),
        (lambda: Audio(wav()(tmp_path, speech), track=1), "no audio track 1"),
        (lambda: Audio(wav()(tmp_path, speech), channel=1), "no channel 1"),
        (lambda: Audio(wav()(tmp_path, speech), start=99), "no samples after 99"),
        (lambda: Audio(np.r_[speech, np.nan], RATE), "NaN"),
        (lambda: Audio(np.zeros((2, 2, 9)), RATE), "shape"),
    ]:
        with pytest.raises(AudioError, match=cause):
            audio().read()


def test_a_media_file_cannot_make_us_open_anything_else(speech, tmp_path, monkeypatch):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "secret.ts", {0: speech}, "aac")
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:30\n#EXTINF:30,\n{}\n#EXT-X-ENDLIST\n"
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/secret.ts"
        (tmp_path / "remote.m3u8").write_text(playlist.format(url))
        (tmp_path / "local.m3u8").write_text(playlist.format("secret.ts"))
        (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile secret.ts\n")
        for source in ("remote.m3u8", "local.m3u8", "list.wav", url, "concat:secret.ts"):
            with pytest.raises(AudioError):
                Audio(source).read()
        server.shutdown()
    assert requests == []
