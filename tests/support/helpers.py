"""What many tests need: media files, the installed command, and comparing results."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

import diarize_rs

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/conversation.opus"
COMMAND = [sys.executable, "-m", "diarize_rs"]
RATE = 16_000


def cli(*arguments, **options):
    """Run `diarize-rs`. Whatever happens, there must be no traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, timeout=300, **options
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr and "panicked" not in done.stderr, done.stderr
    return done


def difference(one, other):
    """The DER of one result with the other as its reference."""
    return diarize_rs.score(one, other).der


def assert_identical(one, other):
    """Stricter than `==`, which passes over embeddings that only one side has."""
    assert one == other
    assert one.to_dict(embeddings=True) == other.to_dict(embeddings=True)


def encode(path, pieces, codec, *, rate=RATE, layout="mono", video_seconds=0, options=None):
    """Write 16 kHz `[channels, samples]` pieces, each at its own start time, through FFmpeg."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        stream.codec_context.bit_rate = 64_000
        if video_seconds:
            picture = container.add_stream("mpeg4", rate=2, width=32, height=32)
            for index in range(2 * video_seconds):
                frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
                frame.pts = index
                container.mux(picture.encode(frame))
            container.mux(picture.encode())
        for start, samples in pieces.items():
            frame = av.AudioFrame.from_ndarray(
                np.ascontiguousarray(np.atleast_2d(samples)), "fltp", layout
            )
            frame.sample_rate, frame.time_base, frame.pts = (
                RATE,
                Fraction(1, RATE),
                round(start * RATE),
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
