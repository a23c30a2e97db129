"""`diarize-rs voices`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ..errors import OptionError
from .console import declare_files, emit, say
from .flags import Library, Part, Runtime
from .groups import with_groups

app = Typer(help="Keep a library of named voices.", no_args_is_help=True)

Name = Annotated[str, Argument(help="The person's name.")]


@app.command()
@with_groups
def add(
    name: Name,
    audio: Annotated[Path | None, Argument(help="A clip in which they talk most.")] = None,
    *,
    result: Annotated[
        Path | None, Option("--from", help="An earlier result to take them from.")
    ] = None,
    speaker: Annotated[str | None, Option(help="Their label in that result.")] = None,
    library: Library = None,
    part: Part,
    runtime: Runtime,
) -> None:
    """Enrol a voice from a clip, or from a speaker of an earlier result."""
    from ..audio import Audio
    from ..pipeline import Pipeline
    from ..results.diarization import Diarization
    from ..speakers.library import Voices
    from ..speakers.voices import Voice

    if bool(result) != bool(speaker):
        raise OptionError("--from and --speaker go together")
    voices, earlier = Voices(library), Diarization.load(result) if result else None
    if earlier is not None and earlier.embeddings is not None:
        voice = Voice.of(earlier, speaker)
    elif audio:
        pipeline, source = (
            Pipeline.from_pretrained(**runtime.settings()),
            Audio(audio, **part.arguments()),
        )
        voice = (
            pipeline.voice(source)
            if earlier is None
            else Voice.of(pipeline.embed(source, earlier), speaker)
        )
    else:
        raise OptionError(
            "name the audio to take the voice from, or a result written with --embeddings"
        )
    voices.add(name, voice)
    say(f"{name}: {voices[name].seconds:.0f} s of speech in {voices.path}")


@app.command("list")
def list_voices(library: Library = None) -> None:
    """List the voices."""
    from ..formats.text import single_line
    from ..speakers.library import Voices

    voices = Voices(library)
    declare_files([voices.path], None)
    emit(
        "".join(
            f"{single_line(name)}\t{voice.seconds:.0f} s\t{voice.embedder}\n"
            for name, voice in voices.items()
        )
    )


@app.command()
def remove(name: Name, library: Library = None) -> None:
    """Forget a voice."""
    from ..speakers.library import Voices

    Voices(library).remove(name)
