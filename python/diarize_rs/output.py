"""A result in any of the formats that we write."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .diarization import Diarization
from .errors import OptionError
from .formats.kinds import FORMATS
from .options import Format, require_choice, require_number

if TYPE_CHECKING:
    from .audio import Audio
    from .transcript import Transcript


@dataclass(frozen=True)
class Output:
    """How to write a result.

    Attributes:
        format: The file format.
        transcript: Words to give speakers to; they are then what is written.
        embeddings: Put the speakers' embeddings in JSON.
        collar: The collar of the errors that an HTML report shows.
    """

    format: Format = "rttm"
    transcript: Transcript | None = None
    embeddings: bool = False
    collar: float = 0.0

    def __post_init__(self) -> None:
        require_choice("format", self.format, Format)
        require_number("collar", self.collar)
        if self.transcript is None and not FORMATS[self.format].holds_turns:
            raise OptionError(f"the {self.format} format needs a transcript")
        if self.transcript is not None:
            from .transcript import as_transcript

            if not FORMATS[self.format].holds_words:
                able = ", ".join(name for name, kind in FORMATS.items() if kind.holds_words)
                raise OptionError(f"the {self.format} format cannot hold a transcript; use {able}")
            vars(self).update(transcript=as_transcript(self.transcript))
        if self.embeddings and (self.format != "json" or self.transcript is not None):
            raise OptionError("embeddings can be written only as JSON, and with no transcript")

    @property
    def suffix(self) -> str:
        """The ending of such a file's name."""
        return FORMATS[self.format].endings[0]

    def render(
        self,
        result: Diarization,
        audio: Audio | None = None,
        reference: Diarization | None = None,
        targets: tuple[str, ...] = (),
    ) -> str:
        """The file's text. Only an HTML report uses `audio` and `reference`.

        If there are `targets`, only the words of those speakers are written.
        """
        words = None
        if self.transcript is not None:
            from .transcript import assign_words

            words = assign_words(result, self.transcript)
            words = words.only(*targets) if targets else words
        if self.format == "html":
            from .report import html_report

            return html_report(result, audio, words, reference, self.collar)
        if self.embeddings:
            return result.to_json(embeddings=True)
        text: str = getattr(result if words is None else words, f"to_{self.format}")()
        return text
