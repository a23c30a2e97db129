"""Seconds to decode the first and the last minute of ten hours, in each common format.

python benches/seeking.py
"""

import tempfile
from fractions import Fraction
from pathlib import Path

import av
import soundfile

from common import DATA, timed
from diarize_rs import Audio

SECONDS, RATE = 36_000, 48_000
CODECS = {
    "opus": "libopus",
    "webm": "libopus",
    "m4a": "aac",
    "mp3": "libmp3lame",
    "avi": "libmp3lame",
    "aac": "aac",
    "ts": "aac",
}


def write_lossless(path, speech):
    with soundfile.SoundFile(path, "w", 16_000, 1, "PCM_16") as file:
        while file.frames < SECONDS * 16_000:
            file.write(speech)


def write_lossy(path, speech, codec):
    """The packets of `speech` over and over, which spares encoding ten hours."""
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, rate=RATE, layout="mono", options={"b": "48000"})
        frame = av.AudioFrame.from_ndarray(speech[None], "fltp", "mono")
        frame.sample_rate = 16_000
        packets, now = [(bytes(packet), packet.duration) for packet in stream.encode(frame)], 0
        while now < SECONDS * RATE:
            for content, duration in packets:
                packet = av.Packet(content)
                packet.stream, packet.time_base, packet.is_keyframe = (
                    stream,
                    Fraction(1, RATE),
                    True,
                )
                packet.pts, packet.dts, packet.duration = now, now, duration
                file.mux(packet)
                now += duration


def main():
    speech = Audio(DATA / "real/pyannote_sample.flac").read()
    for ending in ("wav", "flac", *CODECS):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"long.{ending}")
            if ending in CODECS:
                write_lossy(path, speech, CODECS[ending])
            else:
                write_lossless(path, speech)
            parts = Audio(path, end=60), Audio(path, start=SECONDS - 60)
            print(f"{ending:5}", *(f"{timed(part.read)[0]:6.2f}" for part in parts), flush=True)


if __name__ == "__main__":
    main()
