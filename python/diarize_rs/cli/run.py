"""`diarize-rs run`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ..errors import OptionError
from ..files import stem
from ..files.guard import STANDARD_INPUT
from .console import declare_files, progress_bar, say
from .flags import Counts, FileEngine, Part, Runtime, Shape, Writing
from .writer import ResultWriter

if TYPE_CHECKING:
    from ..batch.recipe import Recipe
    from ..pipeline import Pipeline
    from ..results.diarization import Diarization


def run(
    audio: Annotated[
        list[Path] | None, Argument(help="Files or folders; - for standard input.")
    ] = None,
    *,
    out_dir: Annotated[
        Path | None, Option(help="Write one file for each input here; RTTM by default.")
    ] = None,
    manifest: Annotated[Path | None, Option(help="A file that lists inputs, one a line.")] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Redo and replace all of --out-dir.")
    ] = False,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the batch on this Ray cluster.")
    ] = None,
    per_channel: Annotated[
        bool, Option("--per-channel", help="Each channel is one speaker.")
    ] = False,
    target_speaker: Annotated[
        Path | None, Option(help="Keep only the person who talks in this clip.")
    ] = None,
    speech_audio: Annotated[
        Path | None, Option(help="Also write the audio of the turns here.")
    ] = None,
    writing: Writing,
    counts: Counts,
    part: Part,
    shape: Shape,
    engine: FileEngine,
    runtime: Runtime,
) -> None:
    """Say who spoke when."""
    from ..batch.recipe import Recipe
    from ..formats.manifest import read_manifest
    from ..speakers.clips import SIGNATURE

    entries = read_manifest(manifest) if manifest else []
    inputs = [*(audio or []), *(entry.audio for entry in entries)]
    if not inputs:
        raise OptionError("name a recording, as in `diarize-rs run meeting.m4a`")
    if out_dir and (writing.output or speech_audio or writing.transcript or Path("-") in inputs):
        raise OptionError(
            "-o, --speech-audio, --transcript and - are for one recording, not for --out-dir"
        )
    if not out_dir and (len(inputs) > 1 or inputs[0].is_dir() or manifest or overwrite or ray):
        raise OptionError(
            "several inputs, a folder, --manifest, --overwrite and --ray need --out-dir"
        )
    reads = [manifest, target_speaker, *writing.reads(), *shape.reads(), *runtime.reads()]
    reads += [entry.reference for entry in entries]
    if not out_dir:
        source = STANDARD_INPUT if inputs[0] == Path("-") else inputs[0]
        speech = {speech_audio: SIGNATURE} if speech_audio else None
        declare_files([source, *reads], writing.output, binary=speech)
    recipe = Recipe(
        **vars(counts), **part.arguments(), per_channel=per_channel, shaping=shape.shaping()
    )
    pipeline = engine.pipeline(runtime, embeddings=writing.embeddings)
    if target_speaker:
        if recipe.shaping.voices:
            raise OptionError("choose either --target-speaker or --voices")
        name = stem(target_speaker)
        voices = {name: pipeline.voice(target_speaker)}
        recipe = replace(recipe, shaping=replace(recipe.shaping, voices=voices, targets=(name,)))
    if out_dir:
        _run_many(inputs, out_dir, pipeline, recipe, writing, overwrite, reads, ray)
    else:
        _run_one(inputs[0], pipeline, recipe, writing, speech_audio)


def _run_one(
    path: Path,
    pipeline: Pipeline,
    recipe: Recipe,
    writing: Writing,
    speech: Path | None,
) -> None:
    from ..speakers.clips import speech_file_kind, write_speech

    if speech:
        speech_file_kind(speech)
    audio = recipe.open(sys.stdin.buffer if path == Path("-") else path)
    writer = ResultWriter(writing, audio.name)
    with progress_bar(audio.name) as progress:
        result = recipe.run(pipeline, audio, progress)
    writer.write(result, audio, recipe.shaping.targets)
    if speech:
        write_speech(result, audio, speech)


def _run_many(
    inputs: list[Path],
    out_dir: Path,
    pipeline: Pipeline,
    recipe: Recipe,
    writing: Writing,
    overwrite: bool,
    reads: list[Path | None],
    ray: str | None,
) -> None:
    from ..batch.runner import run_batch
    from ..batch.scoring import score
    from ..metrics.error_rates import Score

    if writing.score_against and writing.style("rttm").format == "html":
        raise OptionError("a report shows its errors only for one recording, not with --out-dir")
    references = _references(writing.score_against, inputs) if writing.score_against else None
    scores = []

    def on_result(path: Path, result: Diarization) -> None:
        if references:
            scores.append(score(references[path], result, collar=writing.collar))
            say(f"{path}: {scores[-1]}")

    with progress_bar("Diarizing") as progress:
        report = run_batch(
            inputs,
            out_dir,
            pipeline=pipeline,
            format=writing.style("rttm"),
            recipe=recipe,
            overwrite=overwrite,
            keep=reads,
            ray=ray,
            progress=progress,
            on_result=on_result,
        )
    if scores:
        say(f"All {len(scores)} written: {Score.pooled(scores)}")
    if references and report.skipped:
        say("warning: outputs that were up to date are not scored; --overwrite does them again")
    summary = f"{len(report.written)} written, {len(report.skipped)} up to date, {len(report.failed)} failed"
    if report.passed_over:
        summary += f", {len(report.passed_over)} passed over for having no audio"
    say(summary)
    for cause in report.failed.values():
        say(f"error: {cause}")
    if report.failed:
        raise Exit(1)


def _references(path: Path, inputs: list[Path]) -> dict[Path, Diarization]:
    """Each recording's reference, from a file that must have them all."""
    from ..batch.inputs import find_recordings
    from ..formats.rttm import require_recordings
    from ..results.diarization import Diarization

    recordings = find_recordings(inputs).places
    names = list(map(stem, recordings))
    return dict(
        zip(recordings, require_recordings(path, Diarization.load_all(path), names), strict=True)
    )
