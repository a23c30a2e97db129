"""Accuracy, speed and memory of engines on labelled recordings."""

import gc
import platform
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import fmean, median
from typing import Any, cast

from .. import _core
from ..errors import AudioError, FormatError, LimitError, ModelError, OptionError, one_line, warn
from ..files import StrPath, stem
from ..formats.manifest import Entry, read_manifest
from ..formats.rttm import require_recordings
from ..metrics.error_rates import Score
from ..options import DEFAULT_ENGINE, Clustering, EngineName, require_number
from ..pipeline import Pipeline, Progress
from ..results.diarization import Diarization
from ..runtimes.pool import default_threads
from .isolated import run_isolated
from .scoring import score

# Somebody who talks for less than this is not counted as missed.
_NOTICEABLE_SECONDS = 3.0
_MEMORY_SAMPLING_SECONDS = 0.02


@dataclass(frozen=True)
class Trial:
    """One engine's result on one recording."""

    reference: Diarization
    result: Diarization
    score: Score
    seconds: float


def evaluate(
    manifest: StrPath,
    engines: Sequence[str] = (DEFAULT_ENGINE,),
    *,
    collar: float = 0.0,
    limit: int | None = None,
    true_count: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """A report, ready for JSON, on each engine over a manifest. A rate over no files is None.

    Args:
        manifest: On each line an audio path and a reference, and perhaps the recording's name
            in that reference.
        engines: Engine names. A suffix picks a variant: `community1-exact`, `community1-online`,
            or a preset, as in `sortformer-streaming`.
        collar: Seconds to leave out on each side of every reference boundary.
        limit: Use only this many recordings.
        true_count: Tell the engines how many speakers each recording has.
        progress: Called with the fraction done.
        settings: Those of `Pipeline.from_pretrained`.
    """
    require_number("collar", collar)
    load = cache(Diarization.load_all)
    cases = [(entry.audio, _reference(entry, load)) for entry in read_manifest(manifest)[:limit]]
    # Every name is checked before any engine takes its time.
    variants = [_variant(engine, settings) for engine in engines]
    results = []
    for position, engine in enumerate(engines):

        def advance(done: float, position: int = position) -> None:
            if progress:
                progress((position + done) / len(engines))

        measure = partial(_measure, *variants[position], cases, collar, true_count)
        figures = run_isolated(measure, advance) if len(engines) > 1 else measure(advance)
        results.append({"engine": engine} | figures)
    return {
        "machine": f"{platform.platform()}, {settings.get('threads') or default_threads()} threads",
        "manifestPath": str(manifest),
        "files": len(cases),
        "collarSeconds": collar,
        "collarIs": "per side",
        "results": results,
    }


def _reference(entry: Entry, load: Callable[[Path], dict[str, Diarization]]) -> Diarization:
    if entry.reference is None:
        raise FormatError(f"{entry.where}: expected an audio path and a reference")
    recordings = load(entry.reference)
    name = entry.name or stem(entry.audio)
    return require_recordings(f"{entry.where}: {entry.reference}", recordings, [name])[0]


def _variant(name: str, settings: dict[str, Any]) -> tuple[Pipeline, Clustering | None]:
    engine, _, variant = name.partition("-")
    if variant == "exact":
        settings = settings | {"exact": True}
    elif variant not in ("", "online"):
        settings = settings | {"preset": variant}
    pipeline = Pipeline.from_pretrained(cast(EngineName, engine), **settings)
    return pipeline, "online" if variant == "online" else None


def _measure(
    pipeline: Pipeline,
    clustering: Clustering | None,
    cases: Sequence[tuple[Path, Diarization]],
    collar: float,
    true_count: bool,
    progress: Progress,
) -> dict[str, Any]:
    trials = []
    with _watching_memory() as memory:
        began = time.perf_counter()
        try:
            pipeline.prewarm()
        except ModelError as error:
            warn(f"the {pipeline.engine} engine is left out: {error}")
            return summarise([]) | {"failures": len(cases), "peakRSSBytes": memory[1]}
        load_seconds = time.perf_counter() - began
        for position, (audio, reference) in enumerate(cases):
            progress(position / len(cases))
            speakers, began = (true_count and len(reference.speakers)) or None, time.perf_counter()
            try:
                result = pipeline(audio, num_speakers=speakers, clustering=clustering)
            except (AudioError, LimitError, OptionError) as error:
                warn(f"left out: {one_line(error)}")
                continue
            seconds = time.perf_counter() - began
            trials.append(
                Trial(reference, result, score(reference, result, collar=collar), seconds)
            )
    costs = {
        "loadElapsedSeconds": load_seconds,
        "peakRSSBytes": memory[1],
        "rssDeltaBytes": memory[1] - memory[0],
    }
    return summarise(trials) | {"failures": len(cases) - len(trials)} | costs


def summarise(trials: Sequence[Trial]) -> dict[str, Any]:
    """Accuracy and speed over some trials, overall and by the number of reference speakers."""
    counts = sorted({len(trial.reference.speakers) for trial in trials} - {0})
    summary = _figures(trials)
    for key, values in {
        "der{}Percent": [100 * trial.score.der for trial in trials],
        "jer{}Percent": [100 * trial.score.jer for trial in trials],
        "rtf{}": [trial.seconds / trial.result.duration for trial in trials],
        "throughput{}XRT": [trial.result.duration / trial.seconds for trial in trials],
    }.items():
        summary |= {
            key.format("Mean"): fmean(values) if values else None,
            key.format("Median"): median(values) if values else None,
        }
    summary["byReferenceSpeakerCount"] = [
        {"referenceSpeakerCount": count}
        | _figures([trial for trial in trials if len(trial.reference.speakers) == count])
        for count in counts
    ]
    return summary


def _figures(trials: Sequence[Trial]) -> dict[str, Any]:
    total = Score.pooled(trial.score for trial in trials)
    right_counts = [len(trial.result.speakers) == len(trial.reference.speakers) for trial in trials]
    audio, elapsed = (
        sum(trial.result.duration for trial in trials),
        sum(trial.seconds for trial in trials),
    )
    rates = {
        "derPercent": 100 * total.der,
        "missPercent": 100 * total.share(total.missed),
        "falseAlarmPercent": 100 * total.share(total.false_alarm),
        "speakerErrorPercent": 100 * total.share(total.confusion),
        "jerPercent": 100 * total.jer,
        "speakerCountAccuracyPercent": 100 * fmean(right_counts or [0]),
        "throughputOverallXRT": audio / elapsed if elapsed else 0.0,
    }
    return {
        "files": len(trials),
        **(rates if trials else dict.fromkeys(rates)),
        "totalSpeechSeconds": total.speech,
        "missedSpeechSeconds": total.missed,
        "falseAlarmSeconds": total.false_alarm,
        "confusionSeconds": total.confusion,
        "missedSpeakers": sum(
            seconds >= _NOTICEABLE_SECONDS and speaker not in trial.score.mapping
            for trial in trials
            for speaker, seconds in trial.reference.talk_time().items()
        ),
        "inventedSpeakers": sum(
            len(trial.result.speakers) - len(trial.score.mapping) for trial in trials
        ),
        "audioSecondsTotal": audio,
        "elapsedSecondsTotal": elapsed,
    }


@contextmanager
def _watching_memory() -> Iterator[list[int]]:
    """This process's resident bytes at the start of the block, and their peak so far."""
    gc.collect()
    done = threading.Event()
    memory = [_core.resident_bytes()] * 2

    def watch() -> None:
        while not done.wait(_MEMORY_SAMPLING_SECONDS):
            memory[1] = max(memory[1], _core.resident_bytes())

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield memory
    finally:
        done.set()
