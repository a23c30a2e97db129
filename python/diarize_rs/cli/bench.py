"""`diarize-rs bench`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ..options import DEFAULT_ENGINE
from .console import declare_files, emit, progress_bar
from .flags import Collar, Runtime

_COLUMNS = {
    "files": "files",
    "DER %": "derPercent",
    "missed": "missPercent",
    "false alarm": "falseAlarmPercent",
    "confusion": "speakerErrorPercent",
    "JER %": "jerPercent",
    "right count %": "speakerCountAccuracyPercent",
    "x real time": "throughputOverallXRT",
}


def bench(
    manifest: Annotated[Path, Argument(help="On each line a recording and its reference.")],
    *,
    engines: Annotated[
        list[str] | None, Option(help="Engines, with commas: community1,community1-exact,pyannote.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the report here, as JSON.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Write JSON instead of tables.")] = False,
    collar: Collar = 0.0,
    limit: Annotated[int | None, Option(min=1, help="Use only this many recordings.")] = None,
    true_count: Annotated[
        bool, Option("--true-count", help="Tell the engines the number of speakers.")
    ] = False,
    runtime: Runtime,
) -> None:
    """Measure accuracy, speed and memory on labelled recordings."""
    from ..batch.evaluation import evaluate
    from ..formats.endings import require_ending
    from ..formats.json_text import indented
    from ..formats.manifest import read_manifest

    listed = [path for entry in read_manifest(manifest) for path in (entry.audio, entry.reference)]
    declare_files([manifest, *listed, *runtime.reads()], output, None)
    require_ending(output or "", ".json")
    names = ",".join(engines or [DEFAULT_ENGINE]).replace(",", " ").split()
    with progress_bar("Measuring") as progress:
        report = evaluate(
            manifest,
            names,
            collar=collar,
            limit=limit,
            true_count=true_count,
            progress=progress,
            **runtime.settings(),
        )
    document = indented(report)
    if output:
        emit(document, output)
    emit(document if json else _tables(report))
    if any(result["failures"] for result in report["results"]):
        raise Exit(1)


def _tables(report: dict[str, Any]) -> str:
    results = report["results"]
    overall = [
        [result["engine"], *_cells(result), f"{result['peakRSSBytes'] / 1e6:.0f}"]
        for result in results
    ]
    by_count = [
        [result["engine"], str(group["referenceSpeakerCount"]), *_cells(group)]
        for result in results
        for group in result["byReferenceSpeakerCount"]
    ]
    return (
        f"Overlap scored, collar {report['collarSeconds']:g} s per side\n"
        + _aligned([["engine", *_COLUMNS, "peak MB"], *overall])
        + "\nDER by reference speaker count\n"
        + _aligned([["engine", "speakers", *_COLUMNS], *by_count])
    )


def _cells(figures: dict[str, Any]) -> list[str]:
    rates = [f"{figures[key]:.2f}" if figures["files"] else "-" for key in _COLUMNS.values()]
    return [str(figures["files"]), *rates[1:]]


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=False)])
        + "\n"
        for row in rows
    )
