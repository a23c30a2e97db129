"""Who said what: Whisper's words with our speakers. Needs `pip install torch transformers`.

python examples/whisper_transcript.py [RECORDING] [--model openai/whisper-small] [--html PAGE]
"""

import argparse
from pathlib import Path

from transformers import pipeline

import diarize_rs


def main():
    parser = argparse.ArgumentParser(description="Transcribe a recording, with speakers.")
    parser.add_argument("recording", nargs="?", default=Path(__file__).parent / "conversation.opus")
    parser.add_argument("--model", default="openai/whisper-base")
    parser.add_argument("--html", type=Path, help="also write a report to this file")
    arguments = parser.parse_args()

    audio = diarize_rs.Audio(arguments.recording)
    result = diarize_rs.diarize(audio)
    whisper = pipeline("automatic-speech-recognition", arguments.model)
    heard = whisper(audio.read(), return_timestamps="word", generate_kwargs={"num_beams": 1})

    transcript = diarize_rs.assign_words(result, heard)
    print(transcript.to_text(), end="")
    if arguments.html:
        page = diarize_rs.html_report(result, audio, transcript)
        arguments.html.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
