"""`diarize-rs stream`."""

import json
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import Annotated, Literal, cast

from typer import Exit, Option

from ..files.guard import STANDARD_INPUT
from ..results.turn import Turn
from .console import declare_files, emit
from .flags import Runtime, StreamEngine

# Windows has no SIGHUP.
_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP")


def stream(
    *,
    sample_rate: Annotated[int, Option(help="The rate of raw PCM.")] = 16_000,
    channels: Annotated[int, Option(help="The channels of raw PCM.")] = 1,
    encoding: Annotated[
        Literal["u8", "s16le", "s24le", "s32le", "f32le"], Option(help="The samples of raw PCM.")
    ] = "s16le",
    engine: StreamEngine,
    runtime: Runtime,
) -> None:
    """Read PCM or WAV from standard input, and write a line of JSON for each turn as it settles."""
    from ..audio.pcm import PcmFormat, PcmReader
    from ..formats.result_json import segment

    def write(turns: Iterable[Turn]) -> None:
        emit("".join(json.dumps(segment(turn)) + "\n" for turn in turns))

    declare_files([STANDARD_INPUT, *runtime.reads()], None)
    pipeline = engine.pipeline(runtime)
    reader = PcmReader(
        cast(BufferedReader, sys.stdin.buffer), PcmFormat(sample_rate, channels, encoding)
    )
    live = pipeline.stream(reader.format.sample_rate, reader.format.channels)
    with _signals_end_the_input():
        for samples in reader:
            write(live.push(samples).settled)
        write(live.flush().settled)


@contextmanager
def _signals_end_the_input() -> Iterator[None]:
    """Signals are how a microphone is stopped, so what was heard is still written.

    The exit code then tells the signal. A second one stops the command at once.
    """
    received: list[int] = []

    def end_input(number: int, _: object) -> None:
        if received:
            raise Exit(128 + number)
        received.append(number)
        # The read that the signal interrupted is tried again, and finds the end of the file.
        os.dup2(os.open(os.devnull, os.O_RDONLY), STANDARD_INPUT)

    for number in signal.Signals:
        # One that `nohup` or a background job has had ignored stays so.
        if number.name in _STOPPING and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, end_input)
    yield
    if received:
        raise Exit(128 + received[0])
