"""FluidAudio's and Argmax's CoreML bundles, as other sources of an `Extraction`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from . import _core
from ._core import SAMPLE_RATE, WINDOW_SAMPLES, EmbeddedWindow
from .arrays import Floats
from .audio import AudioInput, SampleBuffer, as_audio
from .extraction import Extraction
from .files import StrPath
from .networks import foreign
from .networks.loader import Networks
from .options import ComputeUnits, Units
from .plda import Plda
from .runtimes.coreml import require_coreml
from .settings import Settings

__all__ = ["Bundles"]

_STEP = SAMPLE_RATE


class Bundles:
    """Another project's segmenter and embedder, loaded once for any number of recordings."""

    def __init__(self, networks: foreign.ChunkNetworks, plda: Plda | None) -> None:
        self._networks = networks
        self._plda = plda or Networks(Settings()).plda()

    @classmethod
    def fluidaudio(
        cls,
        folder: StrPath,
        *,
        plda: Plda | None = None,
        compute_units: Units | ComputeUnits | None = None,
    ) -> Bundles:
        """From a copy of `FluidInference/speaker-diarization-coreml`.

        Args:
            folder: Holds `pyannote_segmentation.mlmodelc` and `wespeaker_v2.mlmodelc`.
            plda: By default, community-1's.
            compute_units: As for a pipeline.
        """
        return cls(foreign.fluidaudio(Path(folder), _units(compute_units)), plda)

    @classmethod
    def argmax(
        cls,
        folder: StrPath,
        *,
        quantised: bool = False,
        plda: Plda | None = None,
        compute_units: Units | ComputeUnits | None = None,
    ) -> Bundles:
        """From a copy of `argmaxinc/speakerkit-coreml`.

        Args:
            folder: Holds `speaker_segmenter` and `speaker_embedder`.
            quantised: Use the variants with 8-bit weights.
            plda: By default, community-1's.
            compute_units: As for a pipeline.
        """
        return cls(foreign.argmax(Path(folder), _units(compute_units), quantised), plda)

    def extract(self, audio: AudioInput, *, sample_rate: int | None = None) -> Extraction:
        """Every window of the 1 s grid, through the same checks as any other extraction."""
        source, buffer = as_audio(audio, sample_rate), SampleBuffer()
        _core.check_geometry(source.expected_samples() or 1, _STEP, 0)
        collector = _core.Collector(_STEP, self._plda._core)
        for places, samples in _chunks(source.blocks(), buffer, self._networks.windows):
            for place, found in zip(places, self._networks.run(samples), strict=False):
                collector.push(EmbeddedWindow(place, *found))
        seconds = buffer.end / SAMPLE_RATE
        origin = replace(source.origin(seconds), embedder=self._networks.identity)
        return Extraction(collector.finish(seconds, None), origin)


def _units(given: Units | ComputeUnits | None) -> ComputeUnits:
    units = Settings(compute_units=given).units
    require_coreml()
    return units


def _chunks(
    blocks: Iterator[Floats], buffer: SampleBuffer, windows: int
) -> Iterator[tuple[range, Floats]]:
    """The places of so many windows at a time, and their samples, padded with zeros at the end."""
    length = WINDOW_SAMPLES + (windows - 1) * _STEP

    def chunk(first: int, end: int) -> tuple[range, Floats]:
        buffer.forget(first * _STEP)
        samples = buffer.read(first * _STEP, first * _STEP + length)
        return range(first, end), np.pad(samples, (0, length - len(samples)))

    place = 0
    for block in blocks:
        _core.check_geometry(buffer.end + len(block), _STEP, buffer.end)
        buffer.append(block)
        while place * _STEP + length <= buffer.end:
            yield chunk(place, place + windows)
            place += windows
    count = _core.window_count(buffer.end, _STEP)
    for first in range(place, count, windows):
        yield chunk(first, min(first + windows, count))
