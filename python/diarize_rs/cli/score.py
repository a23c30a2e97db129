"""`diarize-rs score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .console import declare_files, emit
from .flags import Collar


def score(
    reference: Annotated[Path, Argument(help="The truth, as RTTM or JSON.")],
    hypothesis: Annotated[Path, Argument(help="The result, with the same recording names.")],
    collar: Collar = 0.0,
    uem: Annotated[Path | None, Option(help="The regions to score.")] = None,
    json: Annotated[bool, Option("--json", help="Write JSON, with rates as fractions.")] = False,
) -> None:
    """Report DER with its components, and JER."""
    from ..batch.scoring import score_files
    from ..formats.json_text import indented
    from ..formats.text import single_line
    from ..metrics.error_rates import Score

    declare_files([reference, hypothesis, uem], None)
    scores = score_files(reference, hypothesis, collar=collar, uem=uem)
    total = Score.pooled(scores.values())
    if json:
        each = {name: one.to_dict() for name, one in scores.items()}
        emit(indented(total.to_dict() | {"recordings": each}))
    elif len(scores) == 1:
        emit(f"{total}\n")
    else:
        emit(
            "".join(
                f"{single_line(name)}: {one}\n" for name, one in [*scores.items(), ("All", total)]
            )
        )
