"""Writing one result as the flags ask, with its score."""

from typing import TYPE_CHECKING

from .console import emit, say
from .flags import Writing

if TYPE_CHECKING:
    from ..audio import Audio
    from ..results.diarization import Diarization


class ResultWriter:
    """Made before the work, so that a wrong flag or file is found before any time is spent."""

    def __init__(self, writing: Writing, name: str) -> None:
        from ..batch.scoring import recording_in

        self._path, self._style = writing.output, writing.style()
        self._reference = (
            recording_in(writing.score_against, name) if writing.score_against else None
        )

    def write(
        self, result: Diarization, audio: Audio | None = None, targets: tuple[str, ...] = ()
    ) -> None:
        """Write the result, and tell its score if there is a reference."""
        from ..batch.scoring import score

        emit(self._style.render(result, audio, self._reference, targets), self._path)
        if self._reference is not None:
            say(str(score(self._reference, result, collar=self._style.collar)))
