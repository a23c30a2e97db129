"""What the ending of an output's name promises."""

from pathlib import PurePath

from ..errors import OptionError
from ..files import StrPath
from ..options import Format
from .table import FORMATS, format_of


def _endings(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


MEDIA_ENDINGS = _endings(
    "3gp aac ac3 aif aifc aiff amr ape au avi caf flac flv m2ts m4a m4b m4v mka mkv mov mp2 mp3 mp4 "
    "mpeg mpg mts mxf oga ogg ogv opus sph ts vob w64 wav webm wma wmv wv"
)
_BINARY_ENDINGS = MEDIA_ENDINGS | _endings(
    "7z arrow aup aup3 bmp bz2 db doc docx epub feather gif gz h5 hdf5 jpeg jpg mat npy npz numbers "
    "odp ods odt onnx pages parquet pdf pickle pkl png ppt pptx pt rar rtf safetensors sqlite tar "
    "tgz tif tiff webp xls xlsb xlsm xlsx xz zip zst"
)
_OTHER_TEXT_ENDINGS = _endings(
    "ass cha ctm cue dfxp eaf edl fcpxml ini ipynb itt jsonl lab lrc markdown md mdtm ndjson qdpx "
    "sami sbv scc seg smi ssa stl stm sub svg tex textgrid toml trs tsv ttml uem xhtml xml yaml yml"
)


def format_to_write(path: StrPath, asked: Format | None) -> Format | None:
    """The format for a file: the one `asked` for, or else the one that its ending names.

    Raises:
        OptionError: If the ending names a format that we do not write, and `asked` cannot be it.
    """
    ending = PurePath(path).suffix.lower()
    if ending in _BINARY_ENDINGS or (ending in _OTHER_TEXT_ENDINGS and not asked):
        ours = ", ".join(kind.endings[0] for name, kind in FORMATS.items() if name != "audacity")
        raise OptionError(f"{path}: we do not write {ending} files; end the name in one of {ours}")
    return asked or format_of(path)


def require_ending(path: StrPath, ending: str) -> None:
    """Refuse a name that promises another format than the one with `ending`."""
    given = PurePath(path).suffix.lower()
    names_a_format = format_of(path) not in (None, "text") or (
        given in _BINARY_ENDINGS | _OTHER_TEXT_ENDINGS
    )
    if names_a_format and given != ending:
        raise OptionError(f"{path} would not be a {given} file; end its name in {ending}")
