"""Running a batch to its end, whatever single recordings do."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import OptionError, one_line, warn
from ..files import StrPath
from ..files.guard import Guard
from ..formats.output import Output
from ..models.store import ModelStore
from ..options import Format
from ..pipeline import Pipeline, Progress
from ..results.diarization import Diarization
from .inputs import find_recordings
from .job import Done, Job
from .local import run_locally
from .recipe import Recipe
from .records import Records


@dataclass(frozen=True)
class BatchReport:
    """What a batch did.

    Attributes:
        written: By recording, the output that was written.
        skipped: By recording, the output that was already up to date.
        failed: By recording, the cause.
        passed_over: The files in folders that have no audio.
    """

    written: dict[Path, Path] = field(default_factory=dict)
    skipped: dict[Path, Path] = field(default_factory=dict)
    failed: dict[Path, str] = field(default_factory=dict)
    passed_over: list[Path] = field(default_factory=list)


class _Due(NamedTuple):
    """An output to write, the stamp of its recording, and the hash of a file that it may replace."""

    output: Path
    stamp: str
    replaces: str | None


def run_batch(
    inputs: StrPath | Iterable[StrPath],
    out_dir: StrPath,
    *,
    pipeline: Pipeline | None = None,
    format: Format | Output = "rttm",
    recipe: Recipe | None = None,
    overwrite: bool = False,
    keep: Iterable[StrPath | None] = (),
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
        keep: Files that no output may replace, such as references. Recordings never are.
        ray: The address of a Ray cluster to do the work.
        progress: Called with the fraction of the batch that is done.
        on_result: Called with each recording and its result, once that is written.
    """
    pipeline = pipeline or Pipeline.from_pretrained()
    job = Job(recipe or Recipe(), format if isinstance(format, Output) else Output(format))
    places, passed_over = find_recordings(
        [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    )
    guard = Guard([*places, *keep, *ModelStore(pipeline.loading.models).files()])
    records = Records(Path(out_dir), job.output.suffix, job.fingerprint(pipeline))
    report = BatchReport(passed_over=[path for path in passed_over if not records.has(path)])
    due: dict[Path, _Due] = {}
    for path, place in places.items():
        if path.is_dir():
            report.failed[path] = f"{path} holds no audio or video file"
            continue
        try:
            stamp, output = records.stamp(path), records.claim(path, place)
            if output.name != place.stem + job.output.suffix:
                warn(f"another recording has the stem of {path}, so its output is {output}")
            if not overwrite and records.is_current(path, output):
                report.skipped[path] = output
                continue
            guard.claim_replaceable(output)
            edited = records.edited_content(output)
            if edited and not overwrite:
                raise OptionError(
                    f"{output} was edited, or no batch wrote it; --overwrite replaces it"
                )
            due[path] = _Due(output, stamp, edited)
        except OSError as error:
            report.failed[path] = one_line(error)
        except OptionError as error:
            report.failed[path] = f"{path}: {error}"

    finished = 0

    def advance(fraction: float) -> None:
        if progress:
            progress((finished + fraction) / len(due))

    with closing(_outcomes(pipeline, job, list(due), ray, advance)) as outcomes:
        for path, outcome in outcomes:
            finished += 1
            advance(0)
            if isinstance(outcome, str):
                report.failed[path] = outcome
            elif failure := _write(records, path, due[path], outcome.text):
                report.failed[path] = failure
            else:
                report.written[path] = due[path].output
                if on_result:
                    on_result(path, outcome.result)
    return report


def _write(records: Records, path: Path, due: _Due, text: str) -> str | None:
    """Returns the cause if the output is not written."""
    try:
        if records.edited_content(due.output) not in (None, due.replaces):
            return f"{path}: {due.output} was edited while the batch ran, and is kept"
        records.write(path, due.stamp, due.output, text)
    except OSError as error:
        return one_line(error)
    return None


def _outcomes(
    pipeline: Pipeline, job: Job, paths: Sequence[Path], ray: str | None, progress: Progress
) -> Generator[tuple[Path, Done | str]]:
    if paths and ray:
        from .ray import run_on_ray

        yield from run_on_ray(ray, pipeline, job, paths)
    elif paths:
        yield from run_locally(pipeline, job, paths, progress)
