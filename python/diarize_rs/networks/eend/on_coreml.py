"""Sortformer and Nemotron 3 from CoreML bundles, each of which must pass a self-check."""

from pathlib import Path

import numpy as np

from ... import _core
from ...arrays import Floats
from ...errors import ModelError
from ...options import Units
from ...runtimes import Model
from ..reference import reference_windows
from ..verify import verified_bundle
from . import nemotron3, sortformer
from .network import WIDTH, EendNetwork, Preset

# Between compute units, relative. Half precision on every unit leaves a few per cent.
_TOLERANCE = 0.1


def load_sortformer(bundle: Path, preset: Preset, units: Units) -> EendNetwork:
    """The bundle that was made for `preset`."""

    def probe(model: Model) -> Floats:
        return sortformer.on_coreml(model, preset).probabilities(preset, reference_windows()[0])

    return sortformer.on_coreml(verified_bundle(bundle, units, probe, _TOLERANCE)(), preset)


def load_nemotron3(pre_encoder: Path, head: Path, silence: Path, units: Units) -> EendNetwork:
    """The two bundles, and the file of little-endian floats that stands for silence."""
    if silence.stat().st_size != 4 * WIDTH:
        raise ModelError(f"{silence} does not hold {WIDTH} floats")
    learned = np.fromfile(silence, "<f4")
    preset = nemotron3.PRESETS["offline"]

    def probe_pre_encoder(model: Model) -> Floats:
        loop = _core.ChunkLoop(nemotron3.ARCHITECTURE, preset, WIDTH)
        loop.push(reference_windows()[0])
        loop.finish()
        step = loop.step()
        assert step, "the reference clip has samples"
        return nemotron3.embed(model, step[0])

    front = verified_bundle(pre_encoder, units, probe_pre_encoder, _TOLERANCE)

    def probe_head(model: Model) -> Floats:
        network = nemotron3.on_coreml(front(), model, learned)
        return network.probabilities(preset, reference_windows()[0])

    back = verified_bundle(head, units, probe_head, _TOLERANCE)
    return nemotron3.on_coreml(front(), back(), learned)
