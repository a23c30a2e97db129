"""People are told apart as they are really recorded: muted, overheard, echoed and brief."""

import numpy as np
import pytest

import diarize_rs
from diarize_rs import Audio, AudioError, Diarization, DiarizeWarning, Pipeline, Voice
from helpers import EXAMPLE, RATE

# Stretches of the example in which each of its three voices talks alone.
SOLOS = {}
for turn in Diarization.load(EXAMPLE.with_suffix(".rttm")):
    SOLOS.setdefault(turn.speaker, []).append((turn.start + 0.3, turn.end - 0.3))


@pytest.fixture(scope="module")
def voices():
    samples = Audio(EXAMPLE).read()
    return [
        np.concatenate([samples[int(start * RATE) : int(end * RATE)] for start, end in spans])
        for spans in SOLOS.values()
    ]


def converse(voices, script, pause, noise=3e-4):
    """A track for each voice, and the turns, from each turn's voice and seconds."""
    length = int(sum(seconds + pause for _, seconds in script) * RATE)
    tracks = np.random.default_rng(0).normal(0, noise, (len(voices), length)).astype(np.float32)
    turns, now, cursors = [], 0.0, [0] * len(voices)
    for who, seconds in script:
        span = np.arange(int(seconds * RATE))
        tracks[who, int(now * RATE) + span] += voices[who].take(cursors[who] + span, mode="wrap")
        cursors[who] += len(span)
        turns.append((now, now + seconds, str(who)))
        now += seconds + pause
    return tracks, Diarization(turns)


def confusion(reference, result):
    score = diarize_rs.score(reference, result)
    return score.share(score.confusion)


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize("noise", [0, 3e-5])
@pytest.mark.parametrize(
    "engine, clustering", [("community1", None), ("community1", "online"), ("pyannote", None)]
)
def test_muted_pauses_move_no_embedding(models, voices, engine, clustering, noise):
    pipeline = Pipeline.from_pretrained(engine, models=models)
    results = []
    for level in (5e-4, noise):
        tracks, reference = converse(voices, [(0, 3), (1, 3), (2, 3)] * 2, 4, level)
        results.append(pipeline(tracks.sum(axis=0), sample_rate=RATE, clustering=clustering))
    quiet, muted = results
    assert len(muted.speakers) == 3 and confusion(reference, muted) < 0.05
    assert min(map(cosine, quiet.embeddings, muted.embeddings, strict=False)) > 0.9


def test_mutes_within_a_turn_do_not_change_a_voice(pipeline, voices):
    tracks, _ = converse(voices[:1], [(0, 2)] * 4, 2, noise=0)
    muted = Voice.of(pipeline.embed(tracks[0], Diarization([(0, 16, "Ada")]), sample_rate=RATE))
    assert cosine(muted.embedding, pipeline.voice(voices[0], sample_rate=RATE).embedding) > 0.9


@pytest.mark.parametrize("clustering", ["refined", "community1"])
def test_no_speaker_is_invented_to_meet_a_count(pipeline, voices, clustering):
    extraction = pipeline.extract(voices[0], sample_rate=RATE)
    with pytest.warns(DiarizeWarning, match="2 speakers were asked for"):
        assert len(extraction.diarize(num_speakers=2, clustering=clustering).speakers) == 1


def test_short_replies_go_to_whoever_made_them(pipeline, voices):
    script = [(1, 5), *[(0, 3), (1, 0.4)] * 8, (0, 3), (1, 3)]
    tracks, reference = converse(voices[:2], script, 0.4)
    result = pipeline(tracks.sum(axis=0), sample_rate=RATE)
    replies = [(turn.start, turn.end) for turn in reference if turn.duration < 1]
    replier = result.only(diarize_rs.score(reference, result).mapping["1"])
    found = diarize_rs.score(reference, replier, uem=replies)
    assert found.share(found.missed) < 0.3


@pytest.mark.heavy
def test_a_loud_echo_seldom_founds_a_speaker(pipeline, data):
    counts = []
    for path in (data / "voices").glob("*/main.opus"):
        speech = Audio(path, end=60).read()
        echoed = speech + 0.4 * np.roll(speech, int(0.3 * RATE))
        counts.append(len(pipeline(echoed, sample_rate=RATE).speakers))
    assert len(counts) == 20 and counts.count(1) >= 17


def test_keypad_tones_found_no_speaker(pipeline, voices):
    times = np.arange(4 * RATE) / RATE
    tones = (np.sin(2 * np.pi * 770 * times) + np.sin(2 * np.pi * 1336 * times)) * (
        times % 0.4 < 0.25
    )
    samples = np.r_[voices[0][: 5 * RATE], 0.1 * tones, voices[0][5 * RATE :]]
    assert len(pipeline(samples, sample_rate=RATE).speakers) == 1


@pytest.mark.parametrize("leakage, gains", [(-30, [0, 0, 0]), (-10, [0, -12, -6])])
def test_each_channel_keeps_its_own_speaker_despite_crosstalk(pipeline, voices, leakage, gains):
    tracks, reference = converse(voices, [(0, 4), (1, 3), (2, 3)] * 2, 0.3)
    others = np.roll(tracks.sum(axis=0) - tracks, 80, axis=1)
    channels = (tracks + others * 10 ** (leakage / 20)) * 10 ** (np.c_[gains] / 20)
    score = diarize_rs.score(reference, pipeline.by_channel(channels, sample_rate=RATE))
    assert score.mapping == {str(who): f"SPEAKER_0{who}" for who in range(3)} and score.der < 0.12


def test_overlap_survives_crosstalk(pipeline, voices):
    tracks, _ = converse(voices[:2], [(0, 6), (1, 6)], 0)
    tracks[1] = np.roll(tracks[1], -2 * RATE)
    result = pipeline.by_channel(tracks + 0.25 * tracks[::-1], sample_rate=RATE)
    assert 1.5 < result.overlap_time()["SPEAKER_00"] < 2.5


def test_two_copies_of_one_channel_are_refused(pipeline, voices):
    with pytest.raises(AudioError, match="channels 0 and 1 are the same"):
        pipeline.by_channel(np.c_[voices[0], voices[0]], sample_rate=RATE)
