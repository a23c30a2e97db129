"""Reading a file by the format that its ending names."""

from ..errors import FormatError, listed
from ..files import StrPath, stem
from ..results.diarization import Diarization
from ..results.transcript import Transcript
from .recognisers import parse
from .rttm import read_rttm, require_recordings
from .table import FORMATS, format_of


def read_results(path: StrPath) -> dict[str, Diarization]:
    """Every recording in a file, by name. A file with an unknown ending is read as RTTM."""
    read = FORMATS[format_of(path) or "rttm"].read_results or read_rttm
    return read(path)


def read_result(path: StrPath, name: str | None) -> Diarization:
    """The recording of a name in a file, or else its only one."""
    recordings = read_results(path)
    if name is not None:
        return require_recordings(path, recordings, [name])[0]
    if len(recordings) > 1:
        raise FormatError(f"{path} has several recordings; name one of {listed(recordings)}")
    return next(iter(recordings.values()), Diarization((), name=stem(path)))


def read_transcript(path: StrPath) -> Transcript:
    """The words in a file, with any speakers that it names."""
    read = FORMATS[format_of(path) or "text"].read_words
    if read is None:
        *others, last = (kind.endings[0] for kind in FORMATS.values() if kind.read_words)
        raise FormatError(f"{path}: a transcript's name must end in {', '.join(others)} or {last}")
    return Transcript.from_parts(parse(read(path), str(path)))
