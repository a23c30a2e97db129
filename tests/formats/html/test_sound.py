import io
import signal
import tracemalloc

import av
import numpy as np
import pytest

from diarize_rs import Audio
from diarize_rs.formats.html import sound


def beep_at(second, seconds):
    samples = np.zeros(seconds * 16_000, np.float32)
    samples[second * 16_000 :][:1600] = 0.5 * np.cos(np.arange(1600) * 0.3)
    return samples


@pytest.mark.parametrize(("longest_clear", "rate", "size"), [(60, 16_000, 4000), (1, 8000, 2000)])
def test_a_sound_keeps_its_time(monkeypatch, longest_clear, rate, size):
    monkeypatch.setattr(sound, "_LONGEST_CLEAR_SECONDS", longest_clear)
    mp3, start = sound.compress(Audio(beep_at(25, 30), 16_000, start=10))
    with av.open(io.BytesIO(mp3)) as container:
        heard = np.concatenate([frame.to_ndarray()[0] for frame in container.decode()])
    assert start + np.argmax(abs(heard) > 0.2) / rate == pytest.approx(25, abs=0.003)
    assert len(mp3) == pytest.approx(20 * size, rel=0.02)


def test_the_samples_are_never_held_whole():
    samples = beep_at(1, 300)
    audio = Audio(samples, 16_000)
    tracemalloc.start()
    sound.compress(audio)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < samples.nbytes / 3


def test_ctrl_c_stops_the_encoding():
    given = []

    class Interrupted(Audio):
        def blocks(self):
            for block in super().blocks():
                given.append(block)
                yield block
                signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            sound.compress(Interrupted(beep_at(1, 60), 16_000))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(given) == 1
