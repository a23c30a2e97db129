"""community-1 on live audio."""

import numpy as np
import pytest

import diarize_rs
from diarize_rs import Audio
from helpers import EXAMPLE, RATE


def test_any_push_sizes_give_the_whole_buffer_result_within_five_seconds(pipeline):
    samples, rng = Audio(EXAMPLE).read(), np.random.default_rng(0)
    stream, heard, settled, promised = pipeline.stream(), 0, [], set()
    while heard < len(samples):
        size = int(rng.choice([0, 1, 160, 1000, 2500]))
        update = stream.push(samples[heard : heard + size])
        assert all(heard / RATE - turn.end < 5 for turn in update.settled)
        heard += size
        settled += update.settled
        promised |= {(turn.start, turn.speaker) for turn in update.open}
        assert stream.result().turns == tuple(sorted([*settled, *update.open]))
    result = stream.finish()
    assert result == stream.finish() == pipeline(samples, sample_rate=RATE, clustering="online")
    assert len(settled) >= 4 and set(settled) <= set(result)
    assert promised <= {(turn.start, turn.speaker) for turn in result}
    assert result.embeddings.shape == (3, 256)
    assert diarize_rs.score(EXAMPLE.with_suffix(".rttm"), result).der < 0.15
    with pytest.raises(diarize_rs.OptionError, match="finished"):
        stream.push(samples)


def test_the_callers_buffer_may_be_reused_and_hold_stereo_integers(pipeline):
    speech = (Audio(EXAMPLE, end=4).read() * 32767).astype(np.int16)
    stream, buffer = pipeline.stream(8000, channels=2), np.empty((400, 2), np.int16)
    for block in speech[::2].reshape(-1, 400):
        buffer[:] = block[:, None]
        stream.push(buffer)
    result = stream.finish()
    assert result.duration == pytest.approx(4, abs=0.01)
    assert result.talk_time()["SPEAKER_00"] > 3


@pytest.mark.parametrize("samples", [0, 1, 15_999, 16_000, 16_001])
def test_a_stream_may_end_at_once(pipeline, samples):
    stream = pipeline.stream()
    stream.push(np.zeros(samples))
    assert len(stream.finish()) == 0
