"""Results and transcripts as plain text, for people to read."""

from ..results.diarization import Diarization
from ..results.transcript import Transcript
from ..results.turn import clock

CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")


def single_line(text: str) -> str:
    """Text with line breaks, tabs and terminal controls as plain spaces."""
    return " ".join(text.translate(CONTROLS).split())


def write_result_text(result: Diarization) -> str:
    """A line for each turn, and the number of speakers."""
    if not result.turns:
        return "No speech detected.\n"
    speakers = len(result.speakers)
    lines = [
        f"{clock(turn.start)}  {clock(turn.end)}  {single_line(turn.speaker)}\n" for turn in result
    ]
    return f"{''.join(lines)}{speakers} speaker{'s' * (speakers > 1)}\n"


def write_transcript_text(transcript: Transcript) -> str:
    """A line for each run of one speaker's words."""
    lines = []
    for text, start, _, speaker in transcript.paragraphs():
        line = f"{speaker}: {text}" if speaker else text
        lines.append(f"{clock(start)}  {single_line(line)}\n")
    return "".join(lines)
