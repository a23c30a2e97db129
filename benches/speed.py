"""Our engines beside senko on `simulated`, as WAV, warm, on the same cores, in one run.

    python benches/speed.py PEERS_PYTHON

Then: a batch of short clips, the share of work that is not on the pool, what `--exact` adds to its
network calls, and how near each network is to the CPU's peak.
"""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import diarize_rs
from common import DATA, recordings, run_peer, timed
from diarize_rs import Diarization, Pipeline, Score, stages
from diarize_rs.networks.loader import Networks
from diarize_rs.options import LoadOptions
from readers import RATE

# Operations of plain convolution for a second of audio, and of the segmenter for a window.
TRUNK_FLOP, SEGMENTER_FLOP = 4.53e9, 2.63e9


def against_senko(python):
    with tempfile.TemporaryDirectory() as folder:
        for path in recordings(DATA / "simulated"):
            soundfile.write(Path(folder, f"{path.stem}.wav"), *soundfile.read(path), "PCM_16")
        paths = recordings(folder)
        audio = sum(soundfile.info(path).duration for path in paths)

        def report(name, seconds, results):
            total = Score.pooled(
                diarize_rs.score(DATA / f"simulated/{one.name}.rttm", one) for one in results
            )
            print(
                f"{name:12} {audio / seconds:6.1f}x real time "
                f"{peer['seconds'] / seconds:5.2f}x senko  DER {total.der:.2%}",
                flush=True,
            )

        peer = json.loads(run_peer(python, "run_senko.py", folder))
        report(
            "senko",
            peer["seconds"],
            [Diarization(turns, name=name) for name, turns in peer["turns"].items()],
        )
        for engine in ("community1", "pyannote"):
            pipeline = Pipeline.from_pretrained(engine).prewarm()
            report(engine, *timed(lambda pipeline=pipeline: list(map(pipeline, paths))))


def clips_against_long_files(clips=1000, seconds=9):
    """Both as a batch of WAV files. The clips are cut from the long files, at even steps."""
    pipeline, speeds = Pipeline.from_pretrained().prewarm(), []
    long = [diarize_rs.Audio(path).read() for path in recordings(DATA / "simulated")]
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
    inputs = [diarize_rs.Audio(path).read() for path in recordings(DATA / "simulated")]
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
    samples = diarize_rs.Audio(DATA / "real/vox_abjxc.flac", end=22).read()
    features = stages.fbank(samples)[:1600]
    for backend, precision in (("onnx", "float32"), ("cpu", "float32"), ("cpu", "int8")):
        trunk = Networks(LoadOptions(backend, precision)).embedder().trunk
        seconds = timed(lambda trunk=trunk: trunk(features), 3)[0] / 16
        print(
            f"trunk, {backend} {precision}: {1000 * seconds:.1f} ms a second, {TRUNK_FLOP / seconds / peak:.0%} of peak"
        )
    for exact in (True, False):
        segmenter = Networks(LoadOptions(exact=exact)).segmenter()
        seconds = timed(lambda run=segmenter: run(samples)(range(0, 256_000, 64_000)), 3)[0] / 4
        print(
            f"segmenter, {'whole' if exact else 'shared sinc'}: {1000 * seconds:.1f} ms a window, "
            f"{SEGMENTER_FLOP / seconds / peak:.0%} of peak"
        )


if __name__ == "__main__":
    against_senko(sys.argv[1])
    clips_against_long_files()
    serial_share()
    exact_overhead()
    distance_from_peak()
