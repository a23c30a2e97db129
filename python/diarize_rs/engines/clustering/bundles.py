"""FluidAudio's and Argmax's CoreML bundles, as other sources of an `Extraction`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ... import _core
from ..._core import SAMPLE_RATE, WINDOW_SAMPLES, EmbeddedWindow
from ...audio import AudioInput, SampleBuffer, as_audio
from ...files import StrPath
from ...networks import bundles
from ...networks.loader import Networks
from ...options import ComputeUnits, LoadOptions, Units, WindowOptions
from ...results.extraction import Extraction
from ...results.plda import Plda
from .framing import WindowPlan, frame, within_limits

_STEP = WindowOptions.step_samples


class Bundles:
    """Another project's segmenter and embedder, loaded once for any number of recordings."""

    def __init__(self, networks: bundles.ChunkNetworks, plda: Plda | None) -> None:
        self._networks = networks
        self._plda = plda or Networks(LoadOptions()).plda()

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
        return cls(
            bundles.fluidaudio(Path(folder), LoadOptions(compute_units=compute_units).units), plda
        )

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
        return cls(
            bundles.argmax(Path(folder), LoadOptions(compute_units=compute_units).units, quantised),
            plda,
        )

    def extract(self, audio: AudioInput, *, sample_rate: int | None = None) -> Extraction:
        """Every window of the 1 s grid, through the same checks as any other extraction."""
        source, buffer = as_audio(audio, sample_rate), SampleBuffer()
        blocks = within_limits(source.blocks(), _STEP, source.expected_samples())
        plan = WindowPlan(_STEP, batch=self._networks.windows, pad_with_zeros=True)
        length = plan.first_sample(plan.batch - 1) + WINDOW_SAMPLES
        collector = _core.Collector(_STEP, self._plda._core)
        for batch in frame(blocks, plan, buffer):
            # The bundles' shapes are fixed, and the last batch may have fewer windows.
            samples = np.pad(batch.samples, (0, length - len(batch.samples)))
            for index, found in zip(batch.indices, self._networks.run(samples), strict=False):
                collector.push(EmbeddedWindow(index, *found))
        seconds = buffer.end / SAMPLE_RATE
        origin = replace(source.origin(seconds), embedder=self._networks.identity)
        return Extraction(collector.finish(seconds, None), origin)
