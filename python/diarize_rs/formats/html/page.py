"""Filling the page's template with a result."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING, Any

from ... import _core
from ...metrics.error_rates import common_part, compare
from ...results.diarization import Diarization
from ...results.transcript import Transcript
from ...speakers.words import assign_words, on_clock_of
from ..svg import COLOURS
from ..text import single_line

if TYPE_CHECKING:
    from ...audio import AudioInput

_SCRIPTS = ("common.js", "player.js", "timeline.js", "panels.js", "main.js")
# The page decodes one piece between two frames, so that long audio never freezes it.
_PIECE_BYTES = 3 << 17


def html_report(
    result: Diarization,
    audio: AudioInput | None = None,
    transcript: Transcript | None = None,
    reference: Diarization | None = None,
    collar: float = 0.0,
) -> str:
    """One page of HTML that needs no other file and no network.

    Args:
        result: Who spoke when.
        audio: The recording, to be embedded at low quality. An array must come as an `Audio`.
        transcript: Shown with its own speakers, or with the result's if it has none.
        reference: The right answer, to show errors against.
        collar: Seconds left unscored on each side of every reference boundary.
    """
    if transcript is not None:
        has_own = bool(transcript.speakers)
        transcript = (
            on_clock_of(result, transcript) if has_own else assign_words(result, transcript)
        )
    content = {
        "name": result.name,
        "duration": max(result.duration, reference.duration if reference else 0),
        "colours": COLOURS,
        "speakers": _speakers(result),
        "cues": None if transcript is None else transcript.cues,
        "comparison": None if reference is None else _comparison(result, reference, collar),
    }
    sound = None
    if audio is not None:
        # FFmpeg is slow to import, and every reader and writer imports this through the table.
        from ...audio import as_audio
        from .sound import compress

        sound = compress(as_audio(audio))
    mp3 = sound.mp3 if sound else b""
    pieces = (_base64(mp3[at : at + _PIECE_BYTES]) for at in range(0, len(mp3), _PIECE_BYTES))
    content["audioStart"] = sound.start if sound else None
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        title=html.escape(single_line(result.name)),
        style=_asset("page.css"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        # With no `<` in it, no text can end the element that holds it.
        content=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
        audio="\n".join(
            f'<script type="text/plain" class="sound">{piece}</script>' for piece in pieces
        ),
    )


def _speakers(result: Diarization) -> list[dict[str, Any]]:
    talk, overlap, turns = result.talk_time(), result.overlap_time(), _turns(result)
    return [
        {"name": who, "talk": talk[who], "overlap": overlap[who], "turns": turns[who]}
        for who in result.speakers
    ]


def _turns(result: Diarization) -> dict[str, list[tuple[float, float]]]:
    """Each speaker's turns, in order and with no two at once."""
    turns: dict[str, list[tuple[float, float]]] = {who: [] for who in result.speakers}
    for start, end, who, _ in _core.merge_gaps(result.numbered(), 0):
        turns[result.speakers[who]].append((start, end))
    return turns


def _comparison(result: Diarization, reference: Diarization, collar: float) -> dict[str, Any]:
    scored, (first, last) = compare(reference, result, collar), common_part(reference, result)
    faults = _core.faults(reference.numbered(), result.numbered(), collar)
    return {
        "der": scored.der,
        "jer": scored.jer,
        "collar": collar,
        "shares": {
            "missed": scored.share(scored.missed),
            "false alarm": scored.share(scored.false_alarm),
            "confusion": scored.share(scored.confusion),
        },
        "speakers": [
            {"name": who, "match": scored.mapping.get(who), "turns": turns}
            for who, turns in _turns(reference).items()
        ],
        "faults": [
            (max(start, first), min(end, last), kind)
            for start, end, kind in faults
            if start < last and end > first
        ],
    }


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
