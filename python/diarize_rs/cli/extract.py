"""`diarize-rs extract` and `diarize-rs cluster`: community-1 in two halves."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .console import check_destination, progress_bar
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
    from ..pipeline import Pipeline

    check_destination(output, audio)
    pipeline = Pipeline.from_pretrained(exact=exact, **runtime.settings())
    with progress_bar(audio.stem) as progress:
        pipeline.extract(Audio(audio, **vars(part)), progress=progress).save(output)


def cluster(
    extraction: Annotated[Path, Argument(help="A file that `extract` wrote.")],
    *,
    writing: Writing,
    counts: Counts,
    shape: Shape,
) -> None:
    """Say who spoke when from a saved extraction, with no network."""
    from ..extraction import Extraction

    loaded = Extraction.load(extraction)
    delivery = Delivery(writing, loaded.origin.name, extraction)
    delivery.deliver(shape.shaping().apply(loaded.diarize(**vars(counts))))
