"""Transcripts as JSON: our own, and any recogniser's."""

from typing import Any

from ..files import StrPath
from ..files.text import read_json, require_version
from ..results.transcript import Transcript
from .json_text import dumps

VERSION = 1
_FORMAT = "diarize-rs transcript"


def read_transcript_json(path: StrPath) -> Any:
    """The file's content, for `recognisers.parse`."""
    # whisper.cpp's tokens may hold part of a character. Any other such byte is refused later.
    document = read_json(path, "surrogateescape")
    if isinstance(document, dict) and document.get("format") == _FORMAT:
        require_version(path, document.get("version"), VERSION)
    return document


def write_transcript_json(transcript: Transcript) -> str:
    """The text of `to_document`."""
    return dumps(to_document(transcript))


def to_document(transcript: Transcript) -> dict[str, Any]:
    """A segment for each cue, with its words."""
    segments = []
    for cue, own in zip(transcript.cues, transcript.words_by_cue(), strict=True):
        words = [{"word": text, "start": start, "end": end} for text, start, end in own]
        segments.append(cue._asdict() | {"words": words})
    speakers = list(transcript.speakers)
    return {"format": _FORMAT, "version": VERSION, "speakers": speakers, "segments": segments}
