"""SubRip (SRT) and WebVTT files."""

import html
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from ..errors import FormatError
from ..files import StrPath
from ..files.text import read_text
from ..results.transcript import Cue, Items, Transcript
from ..results.turn import clock
from .captions import Caption, Piece, segments
from .text import single_line

_TIME = r"(?:(\d{1,3}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?", re.ASCII)
_LIKE_TIMING = re.compile(r"-?\d+:\d+\S*\s*(?:[-\u2013\u2014]+\s?>|\u2192)")
_HEADER = re.compile(r"WEBVTT(?:\s|$)")
_NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
_VTT_TAG = re.compile(r"(<rt[.>][^<]*|<[/\w][^<>]*>)")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s([^>]*)>")
_SRT_TAG = re.compile(r"</?(?:[bius]|font)(?:\s[^<>]*)?>|\{\\[^{}]*\}", re.IGNORECASE)
# The speaker as we and WhisperX write it, and as whisper.cpp does.
_LABEL = re.compile(r"\s*(?:\[(.+?)\]:\s|[(\[]((?i:speaker)[ _][\d?]+)[)\]])")
# The speaker as Zoom writes it, which only a whole file of them tells from "Note: ...".
_BARE_LABEL = re.compile(r"\s*([^\s:<>\[][^:!?<>]{0,59}):\s")
# SRT has no escapes. An invisible word joiner keeps text from being a tag, a timing or a label.
_JOINER = "\u2060"
_SRT_MARKUP = re.compile(r"[<{\\]|&(?=[#\w]+;)|-(?=>)|\](?=:)")


def write_srt(transcript: Transcript) -> str:
    """Numbered cues, each after its speaker as `[name]: `."""

    def plain(text: str) -> str:
        return _SRT_MARKUP.sub(rf"\g<0>{_JOINER}", single_line(text))

    return "".join(
        f"{number}\n{_timing(cue, ',')}\n"
        f"{f'[{plain(cue.speaker)}]: ' if cue.speaker else ''}{plain(_unlabelled(cue))}\n\n"
        for number, cue in enumerate(_by_start(transcript.cues), 1)
    )


def write_vtt(transcript: Transcript) -> str:
    """Cues with their speakers as voice tags."""

    def plain(text: str) -> str:
        return html.escape(single_line(text), quote=False)

    def voice(name: str | None) -> str:
        # A name that ends in two hyphens would make an arrow with the tag's bracket.
        return f"<v {plain(name)}{' ' * name.rstrip().endswith('--')}>" if name else ""

    return "WEBVTT\n\n" + "".join(
        f"{_timing(cue, '.')}\n{voice(cue.speaker)}{plain(_unlabelled(cue))}\n\n"
        for cue in _by_start(transcript.cues)
    )


def _unlabelled(cue: Cue) -> str:
    """The cue's text, kept from being read back as a speaker's label."""
    label = None if cue.speaker else _LABEL.match(cue.text) or _BARE_LABEL.match(cue.text)
    if not label:
        return cue.text
    return cue.text[: label.end() - 1] + _JOINER + cue.text[label.end() - 1 :]


def _by_start(cues: Iterable[Cue]) -> list[Cue]:
    return sorted(cues, key=lambda cue: cue.start)


def _timing(cue: Cue, decimal: str) -> str:
    # Both formats want a cue to end after it starts.
    end = max(cue.end, round(cue.start, 3) + 0.001)
    return f"{clock(cue.start, decimal)} --> {clock(end, decimal)}"


def read_subtitles(path: StrPath, *, vtt: bool) -> Items:
    """A segment for each cue. A file with WebVTT's header is WebVTT, whatever `vtt` says."""
    content = unicodedata.normalize("NFC", read_text(path))
    if vtt and not content.strip():
        raise FormatError(f"{path} is empty")
    # Files joined with `cat` keep the byte-order mark of each.
    lines = [line.lstrip("\ufeff").strip() for line in content.split("\n")]
    vtt = vtt or bool(_HEADER.match(next(filter(None, lines), "")))
    seconds = _milliseconds_as_number if _is_unpadded(lines) else _seconds
    captions = _forwards(list(_cues(path, lines, vtt, seconds)))
    groups = segments(captions)
    if not vtt:
        groups = [[piece._replace(text=_plain(piece.text)) for piece in group] for group in groups]
    items = Items()
    for pieces, label in zip(groups, _labels([group[0].text for group in groups]), strict=True):
        items.openings.append(len(items.texts))
        items.speakers[len(items.texts)] = None
        if label:
            name = label[label.lastindex or 1].replace(_JOINER, "")
            items.speakers[len(items.texts)] = html.unescape(name) if vtt else name
        text = pieces[0].text[label.end() if label else 0 :]
        for piece in [pieces[0]._replace(text=f" {text}"), *pieces[1:]]:
            if vtt:
                _add_vtt(items, piece, seconds)
            else:
                items.add(*piece)
    items.texts = [text.replace(_JOINER, "") for text in items.texts]
    return items


def _plain(text: str) -> str:
    return _SRT_TAG.sub("", text).replace("\\N", " ").replace("\\h", " ")


def _labels(texts: list[str]) -> list[re.Match[str] | None]:
    """The speaker's label at the beginning of each cue's text."""
    bare = list(map(_BARE_LABEL.match, texts))
    names = [label[1] for label in bare if label]
    are_names = len(set(names)) <= len(names) / 2 or not any(
        word.islower() for name in names for word in name.split()
    )
    is_habit = len(names) >= max(2, 2 / 3 * len(texts))
    return bare if is_habit and are_names else list(map(_LABEL.match, texts))


def _is_unpadded(lines: list[str]) -> bool:
    """Whether every field of the times is a plain number, as in `0:1:5.80` from older Teams."""
    timings = (_TIMING.fullmatch(line) for line in lines if "-->" in line)
    is_short = False
    for fields in (timing.groups() for timing in timings if timing):
        for hours, minutes, seconds, _ in (fields[:4], fields[4:]):
            if any(len(field) == 2 and field[0] == "0" for field in (minutes, seconds)):
                return False
            is_short |= len(seconds) == 1 or (len(minutes) == 1 and hours is not None)
    return is_short


def _forwards(cues: list[tuple[float, float, list[str]]]) -> list[Caption]:
    """A cue that ends before it starts keeps whichever of its times fits among its neighbours."""
    captions = []
    for index, (start, end, lines) in enumerate(cues):
        before = cues[index - 1][0] if index else 0.0
        after = cues[index + 1][0] if index + 1 < len(cues) else math.inf
        if start <= end:
            captions.append(Caption(start, end, lines))
        elif start <= after:
            captions.append(Caption(start, None, lines))
        else:
            captions.append(Caption(None, end if before <= end <= after else None, lines))
    return captions


def _cues(
    path: StrPath, lines: list[str], vtt: bool, seconds: Callable[..., float]
) -> Iterator[tuple[float, float, list[str]]]:
    """Only a line of times begins a cue, since numbers and blank lines get lost or doubled."""
    times: tuple[float, float] | None = None
    text: list[str] = []
    skipping = numbered = False
    filled = [index for index, line in enumerate(lines) if line]
    for index, following in zip(filled, [*filled[1:], None], strict=False):
        line, parted = lines[index], index == 0 or not lines[index - 1]
        where = f"{path}, line {index + 1}"
        if timing := _TIMING.fullmatch(line):
            if times:
                yield *times, text
            times = seconds(*timing.groups()[:4]), seconds(*timing.groups()[4:])
            text, skipping, numbered = [], False, False
            continue
        skipping = vtt and bool(_NO_CUE.match(line)) if parted else skipping
        if skipping and not _LIKE_TIMING.match(line):
            continue
        before_times = following is not None and "-->" in lines[following]
        heads = parted and following == index + 1
        ends_text = not parted and following != index + 1
        may_number = heads or (before_times and not ends_text and (text or not times))
        if not numbered and line.isdecimal() and may_number:
            numbered = True
        elif vtt and heads and before_times and "-->" not in line:
            continue
        elif numbered or not times or _LIKE_TIMING.match(line) or (vtt and "-->" in line):
            example = "00:01:02,500 --> 00:01:04,000".replace(",", "." if vtt else ",")
            raise FormatError(f"{where}: expected times such as {example}, not {line[:60]!r}")
        else:
            text.append(line)
    if times:
        yield *times, text


def _add_vtt(items: Items, piece: Piece, seconds: Callable[..., float]) -> None:
    """Voice tags and timestamps cut a piece into items; other tags are dropped."""
    first = len(items.texts)
    items.add("", piece.start, None)
    for index, part in enumerate(_VTT_TAG.split(piece.text)):
        begun = bool(items.texts[-1].strip())
        if index % 2 == 0:
            items.texts[-1] += html.unescape(part)
        elif voice := _VOICE.fullmatch(part):
            if begun:
                items.add(" ", None, None)
            items.speakers[len(items.texts) - 1] = html.unescape(voice[1]).strip() or None
        elif stamp := re.fullmatch(f"<{_TIME}>", part, re.ASCII):
            time = seconds(*stamp.groups())
            if begun:
                items.ends[-1] = time
                items.add("", time, None)
            items.starts[-1] = time
    if len(items.texts) - 1 > first and not items.texts[-1].strip():
        del items.texts[-1], items.starts[-1], items.ends[-1]
    if items.ends[-1] is None:
        items.ends[-1] = piece.end


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    whole = (int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)
    return float(f"{whole}.{fraction or 0}")


def _milliseconds_as_number(
    hours: str | None, minutes: str, seconds: str, fraction: str | None
) -> float:
    return _seconds(hours, minutes, seconds, (fraction or "").zfill(3))
