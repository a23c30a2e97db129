"""Synthesise the project's two clips. Needs `pip install piper-tts scipy`.

`examples/conversation.opus` is the README's example. The package's `reference.opus` is the same
talk as heard in a studio, a hall and over a phone; it calibrates and checks derived models.
The three Piper voices were trained on public-domain recordings (LJ Speech and LibriVox).
"""

from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from scipy import signal

ROOT = Path(__file__).resolve().parents[1]
RATE = 16_000
VOICES = {
    "Linda": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "John": "en/en_US/john/medium/en_US-john-medium",
    "Cori": "en/en_GB/cori/high/en_GB-cori-high",
}
SCRIPT = [
    (
        "Linda",
        "Good morning. Shall we start with the lighthouse? I hear that the lamp failed again on Tuesday.",
    ),
    (
        "John",
        "It did, just after midnight. I climbed up with a torch and found a gull asleep on the fuse box.",
    ),
    (
        "Cori",
        "That makes three gulls this winter. Perhaps we should order a proper door for the gallery.",
    ),
    ("John", "I have measured it already, and the carpenter can come next week."),
    ("Linda", "Then we are agreed. Please send me the bill, and give my regards to the bird."),
    ("Cori", "I will put it in the minutes, under any other business."),
]


def load_voice(path):
    hf_hub_download("rhasspy/piper-voices", f"{path}.onnx.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", f"{path}.onnx"))


def speak(voice, text):
    samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    samples = signal.resample_poly(samples, RATE, voice.config.sample_rate)
    loud = np.flatnonzero(np.abs(samples) > 0.02)
    return 0.5 * samples[loud[0] : loud[-1]]


def main():
    voices = {name: load_voice(path) for name, path in VOICES.items()}
    pause = np.zeros(RATE // 2)
    parts, lines = [pause], []
    for name, text in SCRIPT:
        start, speech = sum(map(len, parts)) / RATE, speak(voices[name], text)
        lines.append(
            f"SPEAKER conversation 1 {start:.3f} {len(speech) / RATE:.3f} <NA> <NA> {name} <NA> <NA>\n"
        )
        parts += [speech, pause]
    rng = np.random.default_rng(0)
    talk = np.concatenate(parts)
    talk += 0.001 * rng.standard_normal(len(talk))
    soundfile.write(ROOT / "examples/conversation.opus", talk, RATE, "OPUS", format="OGG")
    (ROOT / "examples/conversation.rttm").write_text("".join(lines))

    studio, hall, phone = np.array_split(talk, 3)
    echo = np.r_[1, 0.03 * rng.standard_normal(8000) * np.exp(-np.arange(8000) / 1000)]
    hall = signal.oaconvolve(hall, echo)[: len(hall)] + 0.005 * rng.standard_normal(len(hall))
    phone = signal.sosfilt(signal.butter(8, [300, 3400], "band", fs=RATE, output="sos"), phone)
    reference = ROOT / "python/diarize_rs/data/reference.opus"
    soundfile.write(reference, np.r_[studio, hall, phone], RATE, "OPUS", format="OGG")


if __name__ == "__main__":
    main()
