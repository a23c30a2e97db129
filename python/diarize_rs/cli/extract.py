"""`diarize-rs extract` and `diarize-rs cluster`: community-1 in two halves."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .console import declare_files, progress_bar
from .flags import Counts, Exact, Part, Runtime, Shape, Verbose, Writing
from .writer import ResultWriter


def extract(
    audio: Annotated[Path, Argument(help="A recording.")],
    *,
    output: Annotated[Path, Option("--output", "-o", help="The extraction to write.")],
    exact: Exact = False,
    part: Part,
    runtime: Runtime,
) -> None:
    """Run the networks once, and save what they find for `cluster`."""
    from ..audio import Audio
    from ..formats.endings import require_ending
    from ..formats.extraction_npz import SIGNATURE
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
    verbose: Verbose = False,
) -> None:
    """Say who spoke when from a saved extraction, with no network."""
    from ..results.extraction import Extraction

    declare_files([extraction, *writing.reads(), *shape.reads()], writing.output)
    loaded = Extraction.load(extraction)
    writer = ResultWriter(writing, loaded.origin.name)
    writer.write(shape.shaping().apply(loaded.diarize(**vars(counts))))
