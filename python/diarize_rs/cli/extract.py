"""`diarize-rs extract` and `diarize-rs cluster`: community-1 in two halves."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..formats.kinds import require_ending
from .console import declare_files, progress_bar
from .deliver import Delivery
from .flags import Counts, Part, Runtime, Shape, Writing


def extract(
    audio: Annotated[Path, Argument(help="A recording.")],
    *,
    output: Annotated[Path, Option("--output", "-o", help="The extraction to write.")],
    exact: Annotated[
        bool, Option("--exact", help="community-1 to the letter; much slower.")
    ] = False,
    part: Part,
    runtime: Runtime,
) -> None:
    """Run the networks once, and save what they find for `cluster`."""
    from ..audio import Audio
    from ..extraction import SIGNATURE
    from ..pipeline import Pipeline

    declare_files([audio, *runtime.reads()], binary={output: SIGNATURE})
    require_ending(output, ".npz")
    pipeline = Pipeline.from_pretrained(exact=exact, **runtime.settings())
    with progress_bar(audio.stem) as progress:
        pipeline.extract(Audio(audio, **part.arguments()), progress=progress).save(output)


def cluster(
    extraction: Annotated[Path, Argument(help="A file that `extract` wrote.")],
    *,
    writing: Writing,
    counts: Counts,
    shape: Shape,
) -> None:
    """Say who spoke when from a saved extraction, with no network."""
    from ..extraction import Extraction

    declare_files([extraction, *writing.reads(), *shape.reads()], writing.output)
    loaded = Extraction.load(extraction)
    delivery = Delivery(writing, loaded.origin.name)
    delivery.deliver(shape.shaping().apply(loaded.diarize(**vars(counts))))
