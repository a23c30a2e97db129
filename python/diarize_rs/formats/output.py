"""A result in any of the formats that we write."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..errors import OptionError
from ..options import Format, require_choice, require_number
from ..results.diarization import Diarization
from ..results.transcript import Transcript, as_transcript
from ..speakers.words import assign_words
from .table import FORMATS

if TYPE_CHECKING:
    from ..audio import Audio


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
        kind = FORMATS[self.format]
        if self.transcript is None and not (kind.write_result or kind.write_report):
            raise OptionError(f"the {self.format} format needs a transcript")
        if self.transcript is not None:
            able = [
                name for name, own in FORMATS.items() if own.write_transcript or own.write_report
            ]
            if self.format not in able:
                raise OptionError(
                    f"the {self.format} format cannot hold a transcript; use {', '.join(able)}"
                )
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
        kind, words = FORMATS[self.format], None
        if self.transcript is not None:
            words = assign_words(result, self.transcript)
            words = words.only(*targets) if targets else words
        if kind.write_report:
            return kind.write_report(result, audio, words, reference, self.collar)
        if words is not None and kind.write_transcript:
            return kind.write_transcript(words)
        assert kind.write_result, "checked when this was made"
        return result.to_json(embeddings=True) if self.embeddings else kind.write_result(result)
