"""The segmenter and the embedder on CoreML: the published bundles, and a trunk of our own."""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from ..arrays import Floats, Tensors
from ..errors import ModelError, one_line
from ..models import apple
from ..models.cache import derived_path
from ..models.store import ModelStore
from ..options import Units
from ..runtimes import Model
from ..runtimes.coreml import compile_package
from .embedder import Trunk, WindowEmbedder, as_steps
from .probes import probe_embedder, probe_segmenter, probe_trunk
from .resnet import ResNet
from .segmenter import Segmenter, whole_segmenter
from .self_check import Reference, announce, checked_loader
from .tiling import tiled

# In frames. The Neural Engine wants fixed shapes: these suit live audio, a turn and a window.
BLOCKS = (256, 512, 1024)
# The relative error that is put down to float16.
ROUNDING_TOLERANCE = 0.05
# The same for weights exported by others: a cosine of 0.98.
EXPORT_TOLERANCE = 0.2


def load_segmenter(
    store: ModelStore, units: Units, reference: Reference, *, exact: bool
) -> Segmenter:
    """The published segmenter, if it agrees with `reference` on `probe_segmenter`."""
    names = _tensor_names(store, "segmentation", "input_name", "output_name")
    load = checked_loader(
        store.path(apple.SEGMENTER),
        units,
        lambda model: probe_segmenter(as_segmenter(model, *names)),
        EXPORT_TOLERANCE,
        reference,
    )
    return as_segmenter(load(), *names, level=not exact)


def load_window_embedder(store: ModelStore, units: Units, reference: Reference) -> WindowEmbedder:
    """The published embedder, if it agrees with `reference` on `probe_embedder`."""
    waveform, weights, embeddings = _tensor_names(
        store, "embedding", "waveform_input_name", "weights_input_name", "output_name"
    )

    def as_embedder(model: Model) -> WindowEmbedder:
        def embed(window: Floats, masks: Floats) -> Floats:
            outputs = model({waveform: window[None, None], weights: masks[None]})
            return output(outputs, embeddings, 3, 256)

        return without_empty_masks(embed)

    load = checked_loader(
        store.path(apple.EMBEDDER),
        units,
        lambda model: probe_embedder(as_embedder(model)),
        EXPORT_TOLERANCE,
        reference,
    )
    return as_embedder(load())


def load_trunk(
    resnet: ResNet, identity: str, units: Units, precision: str, on_cpu: Callable[[], Trunk]
) -> Trunk:
    """Our ML programs in "float16" or "float32", if each agrees with the trunk of `on_cpu`."""

    def check(frames: int) -> Callable[[], Model]:
        # One frame short, so that the check covers the padding.
        probe = partial(probe_trunk, frames=frames - 1)
        return checked_loader(
            _compiled_trunk(resnet, identity, frames, precision),
            units,
            lambda model: probe(_as_block(model, frames)),
            ROUNDING_TOLERANCE,
            Reference(identity, lambda: probe(on_cpu())),
        )

    loaders = {frames: check(frames) for frames in BLOCKS}
    return tiled(resnet, {frames: _as_block(load(), frames) for frames, load in loaders.items()})


def as_segmenter(model: Model, source: str, scores: str, *, level: bool = False) -> Segmenter:
    """From a bundle that takes one window as `source`."""

    def network(windows: Floats) -> Floats:
        results = (model({source: window[None]}) for window in windows)
        return np.stack([output(result, scores, _core.WINDOW_FRAMES, 7) for result in results])

    return whole_segmenter(network, level=level)


def without_empty_masks(embed: WindowEmbedder) -> WindowEmbedder:
    """For a bundle that gives NaN for an empty mask. Such a slot's embedding is zero."""

    def embed_active(window: Floats, masks: Floats) -> Floats:
        active = masks.any(axis=1, keepdims=True)
        return np.where(active, embed(window, np.where(active, masks, masks[active.argmax()])), 0)

    return embed_active


def output(outputs: Tensors, name: str, *shape: int) -> Floats:
    """An output in the shape that its contract gives, whatever rank the bundle declares."""
    if name not in outputs or outputs[name].size != np.prod(shape):
        found = ", ".join(f"{name} {values.shape}" for name, values in outputs.items())
        raise ModelError(f"the CoreML model gives {found}, not {name} {shape}")
    return outputs[name].reshape(shape)


def _tensor_names(store: ModelStore, network: str, *keys: str) -> list[Any]:
    path = store.path(apple.CONFIG)
    try:
        section = json.loads(path.read_bytes())[network]
        return [section[key] for key in keys]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(
            f"{path} does not name the {network} bundle's tensors: {one_line(error)}"
        ) from error


def _as_block(model: Model, frames: int) -> Trunk:
    def run(features: Floats) -> Floats:
        padded = np.pad(features.T, ((0, 0), (0, frames - len(features))))
        valid = (np.arange(frames) < len(features)).astype(np.float32)
        image = model({"features": padded[None, None], "valid": valid[None, None, None]})["trunk"]
        return as_steps(image[..., : -(-len(features) // 8)])

    return run


def _compiled_trunk(resnet: ResNet, identity: str, frames: int, precision: str) -> Path:
    """The bundle in the cache. Its path stays the same, since CoreML's own cache goes by it."""
    bundle = derived_path(identity.rpartition("-")[2], f"trunk-{frames}-{precision}-1.mlmodelc")
    if bundle.exists():
        return bundle
    from filelock import FileLock

    from .graphs.ml_program import save_trunk

    announce(f"building the embedder for CoreML, in blocks of {frames} frames")
    try:
        bundle.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{bundle}.lock"), tempfile.TemporaryDirectory(dir=bundle.parent) as folder:
            if not bundle.exists():
                package, compiled = Path(folder, "trunk.mlpackage"), Path(folder, bundle.name)
                save_trunk(resnet, frames, precision, package)
                compile_package(package, compiled)
                compiled.replace(bundle)
    except Exception as error:
        raise ModelError(f"cannot build the CoreML trunk: {one_line(error)}") from error
    return bundle
