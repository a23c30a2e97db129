"""A batch on a Ray cluster. Recordings travel to the workers, and outputs travel back."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import DiarizeError, DiarizeWarning, OptionError, one_line, warn
from ..pipeline import Pipeline
from .job import Done, Job

_RETRIES = 3


def run_on_ray(
    address: str, pipeline: Pipeline, job: Job, paths: Sequence[Path]
) -> Iterator[tuple[Path, Done | str]]:
    """Each recording's outcome, once, as it comes. Work on a worker that dies is done again."""
    if address == "local":
        raise OptionError("give the address of a running Ray cluster; a local batch needs none")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise DiarizeError("running on a cluster needs the ray extra of diarize-rs") from None
    is_ours = not ray.is_initialized()
    try:
        ray.init(address, ignore_reinit_error=True, log_to_driver=False, logging_level="ERROR")
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise DiarizeError(f"cannot reach a Ray cluster at {address}: {one_line(error)}") from error
    try:
        yield from _outcomes(ray, pipeline, job, list(reversed(paths)))
    finally:
        if is_ours:
            ray.shutdown()


def _outcomes(
    ray: Any, pipeline: Pipeline, job: Job, waiting: list[Path]
) -> Iterator[tuple[Path, Done | str]]:
    threads = pipeline.loading.threads or 1
    on_worker = Pipeline(
        pipeline.engine, replace(pipeline.loading, threads=threads), pipeline.defaults
    )
    largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
    if 0 < largest < threads:
        raise OptionError(f"no node of the cluster has {threads} CPUs; ask for fewer threads")
    task = ray.remote(num_cpus=threads, max_retries=_RETRIES)(_work)
    running: dict[Any, Path] = {}
    while waiting or running:
        # Each task holds its recording in the cluster's memory, so few are sent ahead.
        while waiting and len(running) <= ray.cluster_resources().get("CPU", 0) / threads:
            path = waiting.pop()
            try:
                running[task.remote(on_worker, job, path, path.read_bytes())] = path
            except OSError as error:
                yield path, one_line(error)
        for finished in ray.wait(list(running), timeout=0.5)[0]:
            path = running.pop(finished)
            try:
                outcome, messages = ray.get(finished)
            except ray.exceptions.RayError as error:
                outcome, messages = f"{path}: {one_line(getattr(error, 'cause', error))}", []
            for message in messages:
                warn(message)
            yield path, outcome


def _work(pipeline: Pipeline, job: Job, path: Path, content: bytes) -> tuple[Done | str, list[str]]:
    with warnings.catch_warnings(record=True, action="always", category=DiarizeWarning) as caught:
        outcome = job.run(pipeline, path, content)
    return outcome, [
        str(warning.message) for warning in caught or () if warning.category is DiarizeWarning
    ]
