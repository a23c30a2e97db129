"""`diarize-rs stream`."""

import json
import sys
from collections.abc import Iterable
from io import BufferedReader
from typing import Annotated, Literal, cast

from typer import Option

from ..turn import Turn
from .console import emit
from .flags import Engine, Runtime


def stream(
    *,
    sample_rate: Annotated[int, Option(help="The rate of raw PCM.")] = 16_000,
    channels: Annotated[int, Option(help="The channels of raw PCM.")] = 1,
    encoding: Annotated[
        Literal["u8", "s16le", "s24le", "s32le", "f32le"], Option(help="The samples of raw PCM.")
    ] = "s16le",
    engine: Engine,
    runtime: Runtime,
) -> None:
    """Read PCM or WAV from standard input, and write a line of JSON for each turn as it settles."""
    from ..audio.pcm import PcmFormat, PcmReader
    from ..formats.result_json import segment

    def write(turns: Iterable[Turn]) -> None:
        emit("".join(json.dumps(segment(turn)) + "\n" for turn in turns))

    pipeline = engine.pipeline(runtime)
    reader = PcmReader(
        cast(BufferedReader, sys.stdin.buffer), PcmFormat(sample_rate, channels, encoding)
    )
    live = pipeline.stream(reader.format.sample_rate, reader.format.channels)
    still_open: Iterable[Turn] = ()
    try:
        for samples in reader:
            settled, still_open = live.push(samples)
            write(settled)
    except KeyboardInterrupt:
        # Ctrl-C is how a microphone is stopped, and the turn under way should not be lost.
        write(still_open)
        raise
    write(live.flush().settled)
