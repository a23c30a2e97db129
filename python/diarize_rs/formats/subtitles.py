"""SubRip (SRT) and WebVTT files."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..errors import FormatError
from ..files import StrPath, read_text
from .recognisers import Items
from .tables import clock, single_line

_TIME = r"(?:(\d{1,3}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?", re.ASCII)
_LIKE_TIMING = re.compile(r"-?\d+:\d+\S*\s*(?:[-\u2013\u2014]+\s?>|\u2192)")
_HEADER = re.compile(r"WEBVTT(?:\s|$)")
_NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
_VTT_TAG = re.compile(r"(<rt[.>][^<]*|<[/\w][^<>]*>)")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s([^>]*)>")
_SRT_TAG = re.compile(r"</?(?:[bius]|font)(?:\s[^<>]*)?>|\{\\[^{}]*\}", re.IGNORECASE)
_SRT_SPEAKER = re.compile(r"\s*\[(.+?)\]:\s")
# SRT has no escapes. An invisible word joiner keeps text from being a tag, a timing or a label.
_JOINER = "\u2060"
_SRT_MARKUP = re.compile(r"[<{\\]|&(?=[#\w]+;)|-(?=>)|\](?=:)")


class Cue(NamedTuple):
    """Some words of one speaker, few enough for a subtitle. Times are seconds."""

    text: str
    start: float
    end: float
    speaker: str | None = None


def write_srt(cues: Iterable[Cue]) -> str:
    """Numbered cues, each after its speaker as `[name]: `."""

    def plain(text: str) -> str:
        return _SRT_MARKUP.sub(rf"\g<0>{_JOINER}", single_line(text))

    return "".join(
        f"{number}\n{_timing(cue, ',')}\n"
        f"{f'[{plain(cue.speaker)}]: ' if cue.speaker else ''}{plain(cue.text)}\n\n"
        for number, cue in enumerate(_by_start(cues), 1)
    )


def write_vtt(cues: Iterable[Cue]) -> str:
    """Cues with their speakers as voice tags."""

    def plain(text: str) -> str:
        return html.escape(single_line(text), quote=False)

    def voice(name: str | None) -> str:
        # A name that ends in two hyphens would make an arrow with the tag's bracket.
        return f"<v {plain(name)}{' ' * name.rstrip().endswith('--')}>" if name else ""

    return "WEBVTT\n\n" + "".join(
        f"{_timing(cue, '.')}\n{voice(cue.speaker)}{plain(cue.text)}\n\n" for cue in _by_start(cues)
    )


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
    items = Items()
    for start, end, text in _cues(path, lines, vtt):
        first = len(items.texts)
        items.openings.append(first)
        items.speakers[first] = None
        if vtt:
            _add_vtt(items, text, start, end)
            continue
        text = _SRT_TAG.sub("", text).replace("\\N", " ").replace("\\h", " ")
        if label := _SRT_SPEAKER.match(text):
            items.speakers[first], text = label[1].replace(_JOINER, ""), text[label.end() :]
        items.add(text.replace(_JOINER, ""), start, end)
    return items


def _cues(path: StrPath, lines: list[str], vtt: bool) -> Iterator[tuple[float, float, str]]:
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
                yield *times, " ".join(text)
            times = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
            text, skipping, numbered = [], False, False
            if times[1] < times[0]:
                raise FormatError(f"{where}: the cue ends before it starts")
            continue
        skipping = vtt and bool(_NO_CUE.match(line)) if parted else skipping
        if skipping:
            continue
        before_times = following is not None and "-->" in lines[following]
        heads = parted and following == index + 1
        if not numbered and line.isdecimal() and (heads or (before_times and (text or not times))):
            numbered = True
        elif vtt and heads and before_times and "-->" not in line:
            continue
        elif numbered or not times or _LIKE_TIMING.match(line) or (vtt and "-->" in line):
            example = "00:01:02,500 --> 00:01:04,000".replace(",", "." if vtt else ",")
            raise FormatError(f"{where}: expected times such as {example}, not {line[:60]!r}")
        else:
            text.append(line)
    if times:
        yield *times, " ".join(text)


def _add_vtt(items: Items, text: str, start: float, end: float) -> None:
    """Voice tags and timestamps cut a cue into items; other tags are dropped."""
    items.add(" ", start, None)
    for index, part in enumerate(_VTT_TAG.split(text)):
        begun = not items.texts[-1].isspace()
        if index % 2 == 0:
            items.texts[-1] += html.unescape(part)
        elif voice := _VOICE.fullmatch(part):
            if begun:
                items.add(" ", None, None)
            items.speakers[len(items.texts) - 1] = html.unescape(voice[1]).strip() or None
        elif stamp := re.fullmatch(f"<{_TIME}>", part, re.ASCII):
            time = _seconds(*stamp.groups())
            if begun:
                items.ends[-1] = time
                items.add("", time, None)
            items.starts[-1] = time
    if len(items.texts) - 1 > items.openings[-1] and not items.texts[-1].strip():
        del items.texts[-1], items.starts[-1], items.ends[-1]
    if items.ends[-1] is None:
        items.ends[-1] = end


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    whole = (int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)
    return float(f"{whole}.{fraction or 0}")
