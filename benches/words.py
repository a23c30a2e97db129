"""Speed of `assign_words`, and its wrongly attributed words against plain largest overlap.

    python benches/words.py [--words FOLDER] [--data ../shared/data]

Without `--words` only speed is measured. The folder keeps what Whisper heard; the first run fills
it, which takes some minutes and `pip install torch transformers`. The words are model-labelled:

- meetings: the clips in `real/` and `short/`. A word is right if the reference has its speaker
  talking at some moment of it. That trusts Whisper's times, and so favours largest overlap.
- readers: conversations cut together from `voices/`. Each turn is also transcribed alone, and a
  word belongs to the turn in which the two texts agree on it. No word's time enters the label.
"""

import argparse
import difflib
import functools
import json
import re
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import soundfile

from diarize_rs import Audio, Diarization, Pipeline, Transcript, assign_words, score

RATE = 16_000
CONVERSATIONS, CONVERSATION_SECONDS = 8, 85
WORDS_IN_CUE = 12


def speed(count=100_000):
    """About eleven hours of talk among eight people, in each form that words come in."""
    rng = np.random.default_rng(0)
    edges = np.cumsum(rng.uniform(0.1, 0.7, count + 1)).round(2).tolist()
    vocabulary = [" the", " meeting", " a", " should,", " really", " café", " start.", " we"]
    texts = rng.choice(vocabulary, count).tolist()
    rows = list(zip(texts, edges, edges[1:], strict=False))
    starts = np.sort(rng.uniform(0, edges[-1], count // 12)).tolist()
    result = Diarization(
        [(start, start + rng.uniform(0.3, 8), f"S{rng.integers(8)}") for start in starts]
    )
    dicts = [{"word": text, "start": start, "end": end} for text, start, end in rows]
    segments = [
        {"text": "".join(texts[at : at + 12]), "start": edges[at], "words": dicts[at : at + 12]}
        for at in range(0, count, 12)
    ]
    forms = {
        "Transcript": Transcript(rows),
        "tuples": rows,
        "dicts": dicts,
        "objects": [SimpleNamespace(**word) for word in dicts],
        "Whisper's result": {"segments": segments},
    }
    jobs = {
        f"assign_words, {name}": functools.partial(assign_words, result, words)
        for name, words in forms.items()
    }
    jobs["dicts, then every Word"] = lambda: assign_words(result, dicts).words
    jobs["dicts, then to_srt"] = lambda: assign_words(result, dicts).to_srt()
    jobs["dicts, then to_json"] = lambda: assign_words(result, dicts).to_json()
    print(f"{count:,} words, {len(result):,} turns; median of 7, in ms (wall, CPU)")
    for name, job in jobs.items():
        wall, cpu = 1000 * np.median([timed(job) for _ in range(7)], axis=0)
        print(f"  {name:32}{wall:7.1f}{cpu:7.1f}")


def timed(job):
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - wall, time.process_time() - cpu


@functools.cache
def whisper():
    from transformers import pipeline

    recognise = pipeline("automatic-speech-recognition", "openai/whisper-tiny")
    options = {"language": "en", "num_beams": 1, "max_new_tokens": 170}
    return functools.partial(recognise, generate_kwargs=options)


def hear(samples):
    chunks = []
    for first in range(0, len(samples) - RATE, 30 * RATE):
        heard = whisper()(samples[first : first + 30 * RATE], return_timestamps="word")
        for chunk in heard["chunks"]:
            times = [
                None if at is None else round(at + first / RATE, 2) for at in chunk["timestamp"]
            ]
            chunks.append({"text": chunk["text"], "timestamp": times})
    return {"chunks": chunks}


def cached(path, make):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(make()))
    return json.loads(path.read_text())


def phrases(path):
    """A reader's speech, cut at every pause of a quarter of a second."""
    samples = Audio(path, end=120).read()
    level = samples[: len(samples) // 160 * 160].reshape(-1, 160).std(axis=1)
    loud = np.flatnonzero(level > 0.08 * np.percentile(level, 90))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > 25) + 1)
    cuts = [
        samples[max(run[0] - 4, 0) * 160 : (run[-1] + 6) * 160] for run in runs if len(run) > 20
    ]
    return [0.06 * cut / samples.std() for cut in cuts]


def converse(data, seed):
    """Three readers take turns of one or two phrases, from 0.3 s early to 0.5 s late."""
    rng = np.random.default_rng(seed)
    readers = rng.choice(sorted((data / "voices").glob("*/main.opus")), 3, replace=False)
    left = [phrases(path) for path in readers]
    mix = np.zeros((CONVERSATION_SECONDS + 60) * RATE, np.float32)
    turns, said, end, who = [], [], RATE // 2, 0
    while end < CONVERSATION_SECONDS * RATE:
        who = (who + rng.integers(1, 3)) % 3
        parts = [left[who].pop(0) for _ in range(rng.choice([1, 1, 2]))]
        speech = np.concatenate([np.pad(part, (RATE // 5, 0)) for part in parts])[RATE // 5 :]
        start = end + round(rng.uniform(-0.3, 0.5) * RATE)
        end = start + len(speech)
        mix[start:end] += speech
        turns.append((start / RATE, end / RATE, f"reader{who}"))
        said.append(whisper()(speech[: 30 * RATE])["text"])
    mix = mix[:end]
    found = Pipeline.from_pretrained()(Audio(mix, RATE))
    return {"turns": turns, "said": said, "found": found.turns, **hear(mix)}


def readers(data, folder):
    """Each recording's reference, result, words, and the right speakers of each word."""

    def plain(word):
        return re.sub(r"\W", "", word.lower())

    for seed in range(CONVERSATIONS):
        made = cached(folder / f"readers/{seed}.json", lambda seed=seed: converse(data, seed))
        words = Transcript(made)
        spoken = [
            (plain(word), turn[2])
            for turn, text in zip(made["turns"], made["said"], strict=True)
            for word in text.split()
        ]
        texts = [plain(word.text) for word in words], [word for word, _ in spoken]
        right = [set() for _ in words]
        for here, there, size in difflib.SequenceMatcher(None, *texts, False).get_matching_blocks():
            right[here : here + size] = [{who} for _, who in spoken[there : there + size]]
        yield Diarization(made["turns"]), Diarization(made["found"]), words, right


def meetings(data, folder):
    """The same for real recordings."""
    for part in ("real", "short"):
        for name, found in Diarization.load_all(data / f"{part}.community1.rttm").items():
            audio = data / part / f"{name}.flac"
            heard = cached(
                folder / f"real/{name}.json",
                lambda audio=audio: hear(soundfile.read(audio, dtype="float32")[0]),
            )
            reference, words = Diarization.load(audio.with_suffix(".rttm")), Transcript(heard)
            right = [
                {turn.speaker for turn in reference if shared(turn, word) >= 0} for word in words
            ]
            yield reference, found, words, right


def shared(turn, word):
    return min(turn.end, word.end) - max(turn.start, word.start)


def largest_overlap(result, word):
    """The speaker who talks longest during a word, or else the nearest."""
    seconds = Counter()
    for turn in result:
        seconds[turn.speaker] += max(shared(turn, word), 0)
    [(speaker, most)] = seconds.most_common(1)
    return speaker if most else max(result, key=lambda turn: shared(turn, word)).speaker


def tally(reference, result, words, right):
    """Wrong words by each method, given the time of each word or only of each dozen."""
    matched = {ours: theirs for theirs, ours in score(reference, result).mapping.items()}
    groups = [words.words[at : at + WORDS_IN_CUE] for at in range(0, len(words), WORDS_IN_CUE)]
    cues = [
        SimpleNamespace(text=" ".join(w.text for w in g), start=g[0].start, end=g[-1].end, words=())
        for g in groups
    ]
    answers = {
        "words: overlap": [largest_overlap(result, word) for word in words],
        "words: ours": [word.speaker for word in assign_words(result, words)],
        "cues: overlap": [largest_overlap(result, cue) for cue in cues for _ in cue.text.split()],
        "cues: ours": [word.speaker for word in assign_words(result, cues)],
    }
    counts = Counter(labelled=sum(map(bool, right)))
    for method, speakers in answers.items():
        pairs = zip(speakers, right, strict=True)
        counts[method] = sum(matched.get(who) not in truth for who, truth in pairs if truth)
    return counts


def accuracy(data, folder):
    print("Wrongly attributed words")
    for name, recordings in (("readers", readers), ("meetings", meetings)):
        each = list(recordings(data, folder))
        for side, turns in ((1, "diarized turns"), (0, "reference turns")):
            counts = Counter()
            for recording in each:
                counts.update(tally(recording[0], recording[side], *recording[2:]))
            total = counts.pop("labelled")
            cells = [f"{key} {wrong} ({wrong / total:.2%})" for key, wrong in counts.items()]
            print(f"  {name}, {turns}, {total} words; {', '.join(cells)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--words", type=Path)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    arguments = parser.parse_args()
    speed()
    if arguments.words:
        accuracy(arguments.data, arguments.words)


if __name__ == "__main__":
    main()
