"""The `transcription` list of whisper.cpp's JSON, as segments in Whisper's own shape."""

from typing import Any

# Seconds by which tokens may stray from their segment: all of them together, and only the outermost.
_SHIFT, _STRAY = 0.1, 0.5

type Entry = dict[str, Any]


def read_transcription(entries: list[Any]) -> list[Entry]:
    """Segments with their tokens as words, or only words if each segment is one token."""
    try:
        if any(" " in entry["text"].strip() or entry.get("tokens") for entry in entries):
            return list(map(_segment, entries))
        return _whole_characters(list(map(_timed, entries)))
    except AttributeError, KeyError, TypeError:
        raise ValueError('each entry of "transcription" needs "text" and "offsets"') from None


def _timed(entry: Any) -> Entry:
    offsets = entry.get("offsets")
    start, end = (offsets["from"] / 1000, offsets["to"] / 1000) if offsets else (None, None)
    return {"text": entry["text"], "start": start, "end": end}


def _segment(entry: Any) -> Entry:
    segment = _timed(entry)
    tokens = _whole_characters(
        [
            _timed(token)
            for token in entry.get("tokens", ())
            if not token["text"].startswith(("[_", "<|"))
        ]
    )
    spell_it = "".join(token["text"] for token in tokens) == entry["text"]
    return segment | {"words": _on_clock_of(segment, tokens) if spell_it else None}


def _whole_characters(tokens: list[Entry]) -> list[Entry]:
    """Tokens are bytes, so one character may lie in several. Its bytes come here as surrogates."""
    whole: list[Entry] = []
    is_open = False
    for token in tokens:
        if is_open:
            earlier = whole.pop()
            token = earlier | {"text": earlier["text"] + token["text"], "end": token["end"]}
        try:
            text, is_open = token["text"].encode(errors="surrogateescape").decode(), False
        except UnicodeDecodeError as error:
            text, is_open = token["text"], error.end == len(error.object)
        whole.append(token | {"text": text})
    return whole


def _on_clock_of(segment: Entry, tokens: list[Entry]) -> list[Entry]:
    """With `--vad`, segments have the recording's times and tokens those of the shortened audio."""
    timed = [token for token in tokens if token["start"] is not None]
    if not timed or segment["start"] is None:
        return tokens
    first, last = min(token["start"] for token in timed), max(token["end"] for token in timed)
    early, late = segment["start"] - first, last - segment["end"]
    is_shifted = abs(early) > _SHIFT and abs(early + late) < _SHIFT
    if first < last and max(early, late) <= _STRAY and not is_shifted:
        return tokens
    for token in timed:
        for key in ("start", "end"):
            share = (token[key] - first) / (last - first) if last > first else None
            seconds = segment["end"] - segment["start"]
            token[key] = None if share is None else round(segment["start"] + share * seconds, 3)
    return tokens
