"""A timeline as a picture, for notebooks."""

from html import escape

from ..results.diarization import Diarization
from ..results.turn import clock
from .text import single_line

COLOURS = ("#2563eb", "#ea580c", "#16a34a", "#9333ea", "#db2777", "#0891b2", "#ca8a04", "#64748b")
_LABEL_WIDTH, _WIDTH, _ROW = 120, 760, 22


def write_svg(result: Diarization) -> str:
    """A row for each speaker."""
    speakers, duration = result.speakers, result.duration
    scale, height = (_WIDTH - _LABEL_WIDTH) / (duration or 1), _ROW * (len(speakers) + 1)
    bars: dict[str, list[str]] = {speaker: [] for speaker in speakers}
    for turn in result:
        bars[turn.speaker].append(
            f"M{_LABEL_WIDTH + turn.start * scale:.1f} 11h{max(turn.duration * scale, 0.5):.1f}"
        )
    rows = [
        f'<g transform="translate(0 {row * _ROW})"><text y="15">{escape(single_line(speaker))}</text>'
        f'<path d="{"".join(path)}" stroke="{COLOURS[row % len(COLOURS)]}" stroke-width="16"/></g>'
        for row, (speaker, path) in enumerate(bars.items())
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" font-family="sans-serif" '
        f'font-size="12" fill="currentColor">{"".join(rows)}<text x="{_LABEL_WIDTH}" y="{height - 6}">0</text>'
        f'<text x="{_WIDTH}" y="{height - 6}" text-anchor="end">{clock(duration)}</text></svg>'
    )
