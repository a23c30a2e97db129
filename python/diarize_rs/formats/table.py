"""The one table of formats. The command line, batches and `load` all go by it."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

from ..files import StrPath
from ..options import Format
from ..results.diarization import Diarization
from ..results.transcript import Transcript
from . import audacity, csv, result_json, rttm, subtitles, text, transcript_json
from .html.page import html_report


class FileFormat(NamedTuple):
    """A format's endings, of which a batch uses the first, and its readers and writers.

    Attributes:
        read_results: Gives each recording in a file, by name.
        read_words: Gives what `recognisers.parse` takes.
        write_report: Takes a result together with its audio, words and reference.
    """

    endings: tuple[str, ...]
    read_results: Callable[[StrPath], dict[str, Diarization]] | None = None
    write_result: Callable[[Diarization], str] | None = None
    read_words: Callable[[StrPath], Any] | None = None
    write_transcript: Callable[[Transcript], str] | None = None
    write_report: Callable[..., str] | None = None


FORMATS: dict[Format, FileFormat] = {
    "text": FileFormat(
        (".txt", ".text"),
        write_result=text.write_result_text,
        write_transcript=text.write_transcript_text,
    ),
    "rttm": FileFormat((".rttm",), read_results=rttm.read_rttm, write_result=rttm.write_rttm),
    "json": FileFormat(
        (".json",),
        read_results=result_json.read_result_json,
        write_result=result_json.write_result_json,
        read_words=transcript_json.read_transcript_json,
        write_transcript=transcript_json.write_transcript_json,
    ),
    "csv": FileFormat((".csv",), write_result=csv.write_csv),
    "audacity": FileFormat((".labels.txt", ".audacity"), write_result=audacity.write_audacity),
    "srt": FileFormat(
        (".srt",),
        read_words=partial(subtitles.read_subtitles, vtt=False),
        write_transcript=subtitles.write_srt,
    ),
    "vtt": FileFormat(
        (".vtt",),
        read_words=partial(subtitles.read_subtitles, vtt=True),
        write_transcript=subtitles.write_vtt,
    ),
    "html": FileFormat((".html", ".htm"), write_report=html_report),
}


def format_of(path: StrPath) -> Format | None:
    """The format of ours that a file's last ending names."""
    ending = PurePath(path).suffix.lower()
    return next((name for name, kind in FORMATS.items() if ending in kind.endings), None)
