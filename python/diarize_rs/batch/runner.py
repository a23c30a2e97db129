"""Running a batch to its end, whatever single recordings do."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..diarization import Diarization
from ..errors import one_line, warn
from ..files import StrPath
from ..options import Format
from ..output import Output
from ..pipeline import Pipeline, Progress
from ..recipe import Recipe
from .inputs import recordings
from .job import Done, Job
from .ledger import Ledger


@dataclass(frozen=True)
class BatchReport:
    """By recording: the outputs written, those that were already up to date, and each failure's cause."""

    written: dict[Path, Path] = field(default_factory=dict)
    skipped: dict[Path, Path] = field(default_factory=dict)
    failed: dict[Path, str] = field(default_factory=dict)


def run_batch(
    inputs: StrPath | Iterable[StrPath],
    out_dir: StrPath,
    *,
    pipeline: Pipeline | None = None,
    format: Format | Output = "rttm",
    recipe: Recipe | None = None,
    overwrite: bool = False,
    ray: str | None = None,
    progress: Progress | None = None,
    on_result: Callable[[Path, Diarization], object] | None = None,
) -> BatchReport:
    """Diarize files and folders into `out_dir`. Running it again does only what is left.

    Args:
        inputs: Recordings, and folders to search for them.
        out_dir: Gets `<stem>.<format>` for each, numbered where stems collide.
        pipeline: The default one if absent.
        format: How to write each result.
        recipe: What to do with each recording.
        overwrite: Do everything again, and replace files that no batch wrote.
        ray: The address of a Ray cluster to do the work.
        progress: Called with the fraction of the batch that is done.
        on_result: Called with each recording and its result, once that is written.
    """
    pipeline = pipeline or Pipeline.from_pretrained()
    job = Job(recipe or Recipe(), format if isinstance(format, Output) else Output(format))
    places = recordings([inputs] if isinstance(inputs, str | os.PathLike) else inputs)
    ledger, report = (
        Ledger(Path(out_dir), job.output.suffix, job.fingerprint(pipeline)),
        BatchReport(),
    )
    due: dict[Path, tuple[str, Path]] = {}
    for path, place in places.items():
        if path.is_dir():
            report.failed[path] = f"{path} holds no audio or video file"
            continue
        try:
            stamp, output = ledger.stamp(path), ledger.claim(path, place)
        except OSError as error:
            report.failed[path] = one_line(error)
            continue
        if output.name != place.stem + job.output.suffix:
            warn(f"another recording has the stem of {path}, so its output is {output}")
        if not overwrite and ledger.is_current(path, output):
            report.skipped[path] = output
        elif not overwrite and ledger.is_foreign(output):
            report.failed[path] = (
                f"{path}: {output} was edited, or no batch wrote it; --overwrite replaces it"
            )
        else:
            due[path] = stamp, output

    finished = 0

    def advance(fraction: float) -> None:
        if progress:
            progress((finished + fraction) / len(due))

    for path, outcome in _outcomes(pipeline, job, list(due), ray, advance):
        finished += 1
        advance(0)
        if isinstance(outcome, str):
            report.failed[path] = outcome
            continue
        try:
            ledger.write(path, *due[path], outcome.text)
        except OSError as error:
            report.failed[path] = one_line(error)
            continue
        report.written[path] = due[path][1]
        if on_result:
            on_result(path, outcome.result)
    return report


def _outcomes(
    pipeline: Pipeline, job: Job, paths: Sequence[Path], ray: str | None, progress: Progress
) -> Iterator[tuple[Path, Done | str]]:
    if paths and ray:
        from .cluster import run_on_ray

        yield from run_on_ray(ray, pipeline, job, paths)
    elif paths:
        # A model that cannot be had would fail every recording alike, so it ends the run instead.
        pipeline.load()
        yield from ((path, job.run(pipeline, path, progress=progress)) for path in paths)
