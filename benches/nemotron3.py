"""Nemotron 3 at full size beside transformers, and the host's share of a live step.

    python benches/nemotron3.py [--threads N] [--seconds S] [--repeats R]

Needs PyTorch and transformers. The weights are random, which changes nothing about the speed.
"""

import argparse
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from diarize_rs import Audio, DiarizeWarning, TurnOptions
from diarize_rs.engines.eend import EendStream
from diarize_rs.models import nvidia
from diarize_rs.networks import verify
from diarize_rs.networks.eend import integer_products, nemotron3, on_onnx, sortformer
from diarize_rs.networks.eend.network import WIDTH, Step
from diarize_rs.runtimes.pool import Pool, default_threads

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/support"))

RATE = 16_000
STEP_SAMPLES = 7680


def timed(work):
    """The result, and the seconds of wall and of CPU time."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def side_by_side(samples, threads, repeats):
    import torch

    import nvidia_models
    from nemotron3_oracle import Oracle

    torch.set_num_threads(threads)
    weights = nvidia_models.nemotron3_weights(nvidia_models.FULL, samples[: 30 * RATE])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        nvidia_models.write_nemotron3(folder, weights)
        int8 = [folder / file.name for file in nvidia.NEMOTRON3_INT8]
        graphs = {
            "float32": folder / "model.onnx",
            "int8 as stored": int8[0],
            "integer products": integer_products.convert(*int8),
        }
        networks = {name: on_onnx.load(graph, Pool(threads)) for name, graph in graphs.items()}
    runs = {"transformers": partial(Oracle(weights, nvidia_models.FULL).probabilities, "offline")}
    for name, network in networks.items():
        runs[name] = partial(network.probabilities, nemotron3.PRESETS["offline"])

    rounds = [
        {name: timed(partial(run, samples)) for name, run in runs.items()} for _ in range(repeats)
    ]
    best = {name: min((one[name] for one in rounds), key=lambda run: run[1]) for name in runs}
    expected, their_wall, their_cpu = best["transformers"]
    print(f"Offline, {len(samples) / RATE:.0f} s of audio, {threads} threads, best of {repeats}")
    print(f"{'':18}real time  speed-up  by CPU time  same decisions   drift")
    for name, (found, wall, cpu) in best.items():
        same = ((found > 0.5) == (expected > 0.5)).mean()
        print(
            f"{name:18}{len(samples) / RATE / wall:8.1f}x{their_wall / wall:9.2f}x"
            f"{their_cpu / cpu:12.2f}x{same:16.2%}{verify.drift(found, expected):8.2%}"
        )

    pair = (networks[name] for name in ("integer products", "int8 as stored"))
    drift = verify.drift(*map(on_onnx.on_reference, pair))
    limit = on_onnx.MAX_DRIFT
    print(f"Self-check of integer products: {drift:.2%}; the limit is {limit:.0%}")

    random = np.random.default_rng(0)
    step = Step(*(random.random(shape, np.float32) for shape in [(104, 128), (528, WIDTH)]), 264)
    print("\nThe longest low_latency step, which has 720 ms to run in")
    for name, network in networks.items():
        wall = min(timed(partial(network.run, step))[1] for _ in range(repeats))
        print(f"{name:18}{1000 * wall:6.0f} ms")


class InstantModel(SimpleNamespace):
    """Answers at once, with outputs as large as any step's."""

    def __call__(self, _):
        return self.outputs


def host_share(samples):
    random = np.random.default_rng(0)
    logits = np.repeat(random.normal(-2, 3, (1, 70, 8)).astype(np.float32), 64, axis=1)
    rows = random.random((1, 14, WIDTH), np.float32)
    preds = 1 / (1 + np.exp(-logits[:, ::8, :4]))
    four = InstantModel(
        inputs={"spkcache": [1, "rows", WIDTH]},
        outputs={"spkcache_fifo_chunk_preds": preds, "chunk_pre_encode_embs": rows},
    )
    eight = InstantModel(
        outputs={"logits": logits, "chunk_embeds": rows, "silence_embeds": rows[0, 0]}
    )
    engines = {
        "sortformer": (sortformer.on_onnx(four), sortformer.PRESETS["streaming"]),
        "nemotron3": (
            nemotron3.at_true_length(eight, WIDTH),
            nemotron3.PRESETS["very_low_latency"],
        ),
    }
    pushes = np.resize(samples, (7500, STEP_SAMPLES))
    print("The host's share of a 480 ms step, over an hour, in ms")
    print(f"{'':18}  mean  99th percentile  last ten minutes")
    for name, (network, preset) in engines.items():
        tracker = EendStream(network, preset, TurnOptions())
        costs = 1000 * np.array([timed(partial(tracker.push, push))[1] for push in pushes])
        slowest, late = np.percentile(costs, 99), costs[-1250:].mean()
        print(f"{name:18}{costs.mean():6.2f}{slowest:17.2f}{late:18.2f}")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--seconds", type=int, default=81)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("ignore", DiarizeWarning)
    samples = np.resize(Audio(ROOT / "examples/conversation.opus").read(), options.seconds * RATE)
    host_share(samples)
    side_by_side(samples, options.threads, options.repeats)


if __name__ == "__main__":
    main()
