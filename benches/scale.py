"""Time and peak memory of the command line, from process start, on small and large inputs.

    python benches/scale.py [HOURS...]

Long recordings are the `simulated` conversations end to end, at slightly different speeds so that
no stretch repeats. Each is then put through every command that works on a result.
"""

import json
import sys
import tempfile
from itertools import count
from pathlib import Path

import soundfile

from common import DATA, recordings, run_command
from diarize_rs import Audio


def write_long(path, hours):
    with soundfile.SoundFile(path, "w", 16_000, 1, "PCM_16") as file:
        for lap in count():
            for source in recordings(DATA / "simulated"):
                for block in Audio(
                    soundfile.read(source, dtype="float32")[0], 16_000 + 20 * lap
                ).blocks():
                    if file.frames >= hours * 3600 * 16_000:
                        return
                    file.write(block.clip(-1, 1))


def report(name, *arguments, repeats=1):
    seconds, cpu, megabytes = min(run_command(*arguments) for _ in range(repeats))
    print(f"{name:28} {seconds:8.2f} s {cpu:8.2f} CPU s {megabytes:6.0f} MB", flush=True)


def main(lengths):
    report("--help", "--help", repeats=5)
    report("run, 30 s", "run", DATA / "real/pyannote_sample.flac", repeats=7)
    for files in (100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            speech = Audio(DATA / "simulated/broadcast01.opus").read()
            for index in range(files):
                soundfile.write(
                    Path(folder, f"{index}.wav"), speech[3000 * index :][:16_000], 16_000
                )
            report(f"batch of {files} seconds", "run", folder, "--out-dir", Path(folder, "out"))
    for hours in lengths:
        with tempfile.TemporaryDirectory() as folder:
            audio, saved, result, words = (
                Path(folder, name) for name in ("a.wav", "a.npz", "a.json", "w.json")
            )
            write_long(audio, hours)
            spoken = [
                {"word": " word", "start": at / 3, "end": at / 3 + 0.3}
                for at in range(int(hours * 10_800))
            ]
            words.write_text(
                json.dumps(
                    {"segments": [{"words": spoken, "text": "", "start": 0, "end": hours * 3600}]}
                )
            )
            for name, *arguments in [
                ("run", "run", audio),
                ("extract", "extract", audio, "-o", saved),
                ("cluster", "cluster", saved, "-o", result),
                ("cluster, 5 speakers", "cluster", saved, "--num-speakers", 5),
                ("cluster, 50 speakers", "cluster", saved, "--num-speakers", 50),
                ("score", "score", result, result),
                ("shape", "convert", result, "--exclusive", "--merge-gap", 1, "--format", "csv"),
                ("chunks", "convert", result, "--max-chunk", 30, "--audio", audio),
                ("subtitles", "convert", result, "--transcript", words, "--format", "srt"),
                ("report", "convert", result, "--audio", audio, "--format", "html"),
            ]:
                report(f"{hours:g} h, {name}", *arguments)
            print(f"{hours:g} h has {json.loads(result.read_text())['num_speakers']} speakers")


if __name__ == "__main__":
    main([float(hours) for hours in sys.argv[1:]] or [1, 10])
