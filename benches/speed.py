"""Our engines beside senko and a released build, as WAV, warm, on the same cores, in one run.

    python benches/speed.py PEERS_PYTHON RELEASED_PYTHON

Then: a batch of short clips, the share of work that is not on the pool, what `--exact` adds to its
network calls, and how near each network is to the CPU's peak.
"""

import json
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import diarize_rs
from common import DATA, recordings, run_peer, timed
from diarize_rs import Audio, Diarization, Pipeline, Score, stages
from diarize_rs.networks.loader import Networks
from diarize_rs.options import LoadOptions
from readers import RATE

# Operations of plain convolution for a second of audio, and of the segmenter for a window.
TRUNK_FLOP, SEGMENTER_FLOP = 4.53e9, 2.63e9
BASELINES = ("senko", "released", "community1")


def against_peers(name, peers, released):
    """Speed drifts, so our own builds take turns for two rounds, and the better one counts."""
    ours = {
        "released": (released, "run_diarize_rs.py", "community1"),
        "community1": (sys.executable, "run_diarize_rs.py", "community1"),
        "pyannote": (sys.executable, "run_diarize_rs.py", "pyannote"),
    }
    runs = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for path in recordings(DATA / name):
            soundfile.write(Path(folder, f"{path.stem}.wav"), Audio(path).read(), RATE, "PCM_16")
        audio = sum(soundfile.info(path).duration for path in recordings(folder))
        order = [*ours.items(), ("senko", (peers, "run_senko.py")), *ours.items()]
        for label, (python, script, *engine) in order:
            runs[label].append(json.loads(run_peer(python, script, folder, *engine)))
    seconds = {label: min(run["seconds"] for run in own) for label, own in runs.items()}
    for label, (run, *_) in runs.items():
        total = Score.pooled(
            diarize_rs.score(DATA / name / f"{stem}.rttm", Diarization(turns, name=stem))
            for stem, turns in run["turns"].items()
        )
        ratios = [f"{seconds[other] / seconds[label]:.2f}x {other}" for other in BASELINES]
        speed = f"{name:11} {label:11} {audio / seconds[label]:6.1f}x real time"
        print(speed, *ratios, f"DER {total.der:.2%}", sep="  ", flush=True)


def clips_against_long_files(clips=1000, seconds=9):
    """Both as a batch of WAV files. The clips are cut from the long files, at even steps."""
    pipeline, speeds = Pipeline.from_pretrained().prewarm(), []
    long = [Audio(path).read() for path in recordings(DATA / "simulated")]
    joined = np.concatenate(long)
    starts = np.linspace(0, len(joined) - seconds * RATE, clips).astype(int)
    for batch in (long, [joined[start : start + seconds * RATE] for start in starts]):
        with tempfile.TemporaryDirectory() as folder:
            for number, samples in enumerate(batch):
                soundfile.write(Path(folder, f"{number}.wav"), samples, RATE, "PCM_16")
            run = partial(diarize_rs.run_batch, folder, Path(folder, "out"), pipeline=pipeline)
            speeds.append(sum(map(len, batch)) / RATE / timed(run)[0])
    print(
        f"batch        {speeds[0]:6.1f}x real time on long files, {speeds[1]:.1f}x on {clips} clips "
        f"of {seconds} s: {speeds[1] / speeds[0]:.0%}"
    )


def serial_share():
    """The calling thread's share of the CPU time, and that of clustering, which is partly parallel."""
    pipeline, calling, clustering = Pipeline.from_pretrained().prewarm(), 0.0, 0.0
    inputs = [Audio(path).read() for path in recordings(DATA / "simulated")]
    began = time.process_time()
    for samples in inputs:
        calling -= time.thread_time()
        extraction = pipeline.extract(samples, sample_rate=RATE)
        calling += time.thread_time()
        clustering -= time.process_time()
        extraction.diarize()
        clustering += time.process_time()
    whole = time.process_time() - began
    print(f"serial       {calling / whole:.1%} calling thread, {clustering / whole:.1%} clustering")


def exact_overhead():
    path, settings = DATA / "real/vox_abjxc.flac", LoadOptions(exact=True)
    networks, windows = Networks(settings), list(stages.windows(path))
    segmenter, trunk = networks.segmenter(), networks.embedder().trunk
    features, samples = list(map(stages.fbank, windows)), np.concatenate(windows)
    batches = np.array_split(np.arange(len(windows)) * len(windows[0]), -(-len(windows) // 4))
    with ThreadPoolExecutor(networks.pool.threads) as pool:
        alone, _ = timed(
            lambda: [*pool.map(segmenter(samples), batches), *pool.map(trunk, features)], 2
        )
    pipeline = Pipeline.from_pretrained(exact=True).prewarm()
    whole, result = timed(lambda: pipeline(path), 2)
    print(
        f"exact        {result.duration / whole:6.1f}x real time, {whole / alone:.2f} times its network calls alone"
    )


def distance_from_peak():
    """One thread. The peak is ONNX Runtime's float32 rate on a large matrix product."""
    from diarize_rs.runtimes.onnx import OnnxModel
    from diarize_rs.runtimes.onnx_graph import GraphBuilder

    square, graph = np.ones((1536, 1536), np.float32), GraphBuilder()
    graph.add("MatMul", "input", square)
    product = OnnxModel(graph.finish([1536, 1536]), "a matrix product")
    peak = 2 * 1536**3 / timed(lambda: product({"input": square}), 5)[0]
    print(f"peak {peak / 1e9:.0f} GFLOP/s a core")
    samples = Audio(DATA / "real/vox_abjxc.flac", end=22).read()
    features = stages.fbank(samples)[:1600]
    own = [("cpu", precision) for precision in ("float32", "int16", "int8")]
    for backend, precision in [("onnx", "float32"), *own]:
        trunk = Networks(LoadOptions(backend, precision)).embedder().trunk
        seconds = timed(lambda trunk=trunk: trunk(features), 3)[0] / 16
        print(
            f"trunk, {backend} {precision}: {1000 * seconds:.1f} ms a second, {TRUNK_FLOP / seconds / peak:.0%} of peak"
        )
    for label, settings in {
        "whole": LoadOptions(exact=True),
        "shared sinc": LoadOptions(precision="float32"),
        "int16": LoadOptions(precision="int16"),
    }.items():
        segmenter = Networks(settings).segmenter()
        seconds = timed(lambda run=segmenter: run(samples)(range(0, 256_000, 64_000)), 3)[0] / 4
        print(
            f"segmenter, {label}: {1000 * seconds:.1f} ms a window, "
            f"{SEGMENTER_FLOP / seconds / peak:.0%} of peak"
        )


if __name__ == "__main__":
    for name in ("simulated", "interviews"):
        against_peers(name, *sys.argv[1:])
    clips_against_long_files()
    serial_share()
    exact_overhead()
    distance_from_peak()
