"""`diarize-rs convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import OptionError
from .console import declare_files
from .flags import Runtime, Shape, Writing
from .writer import ResultWriter


def convert(
    result: Annotated[Path, Argument(help="A result, as JSON or RTTM.")],
    *,
    recording: Annotated[
        str | None, Option(help="Which recording, if the file has several.")
    ] = None,
    rename: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Speakers who get one name become one.")
    ] = None,
    audio: Annotated[
        Path | None, Option(help="The recording, for a report, chunks or --voices.")
    ] = None,
    writing: Writing,
    shape: Shape,
    runtime: Runtime,
) -> None:
    """Read a result back, correct it, and write it in any format."""
    from ..results.diarization import Diarization

    if not all("=" in pair for pair in rename or ()):
        raise OptionError("--rename takes OLD=NEW, as in --rename SPEAKER_00=Ada")
    models = runtime.reads() if audio else []
    declare_files([result, audio, *writing.reads(), *shape.reads(), *models], writing.output)
    loaded, shaping, source = Diarization.load(result, recording), shape.shaping(), None
    writer = ResultWriter(writing, loaded.name)
    if audio:
        from ..audio import Audio

        source = Audio(audio)
    if (shaping.voices or writing.embeddings) and loaded.embeddings is None:
        from ..pipeline import Pipeline

        if source is None:
            raise OptionError(f"{result} has no embeddings; name its recording with --audio")
        loaded = Pipeline.from_pretrained(**runtime.settings()).embed(source, loaded)
    names = dict(pair.split("=", 1) for pair in rename or ())
    writer.write(shaping.apply(loaded.rename(names), source), source)
