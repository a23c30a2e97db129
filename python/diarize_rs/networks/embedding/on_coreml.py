"""The embedder on CoreML: a published bundle, and a trunk of our own."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...errors import ModelError, one_line
from ...models import apple
from ...models.cache import derived_path
from ...models.store import ModelStore
from ...options import Precision, Units
from ...runtimes import Model
from ...runtimes.coreml import compile_package, output
from ..verify import EXPORT_TOLERANCE, Reference, announce, verified_bundle
from .network import Embedder, Trunk, WindowEmbedder, as_steps, probe_embedder, probe_trunk
from .resnet import ResNet
from .tiling import tiled

# In frames. The Neural Engine wants fixed shapes: these suit live audio, a turn and a window.
BLOCKS = (256, 512, 1024)
# The relative error that is put down to float16.
ROUNDING_TOLERANCE = 0.05


def load_bundle(store: ModelStore, units: Units, reference: Reference) -> WindowEmbedder:
    """The published embedder, if it agrees with `reference` on `probe_embedder`."""
    waveform, weights, embeddings = apple.tensor_names(
        store.path(apple.CONFIG),
        "embedding",
        "waveform_input_name",
        "weights_input_name",
        "output_name",
    )

    def as_embedder(model: Model) -> WindowEmbedder:
        def embed(window: Floats, masks: Floats) -> Floats:
            outputs = model({waveform: window[None, None], weights: masks[None]})
            return output(outputs, embeddings, 3, 256)

        return without_empty_masks(embed)

    load = verified_bundle(
        store.path(apple.EMBEDDER),
        units,
        lambda model: probe_embedder(as_embedder(model)),
        EXPORT_TOLERANCE,
        reference,
    )
    return as_embedder(load())


def load_trunk(
    resnet: ResNet,
    identity: str,
    units: Units,
    precision: Precision,
    on_cpu: Callable[[], Embedder],
) -> Trunk:
    """Our ML programs, in float16 by default, if each agrees with the trunk of `on_cpu`."""
    arithmetic = "float16" if precision == "auto" else "float32"

    def check(frames: int) -> Callable[[], Model]:
        # One frame short, so that the check covers the padding.
        probe = partial(probe_trunk, frames=frames - 1)
        return verified_bundle(
            _compiled_trunk(resnet, identity, frames, arithmetic),
            units,
            lambda model: probe(_as_block(model, frames)),
            ROUNDING_TOLERANCE,
            Reference(identity, lambda: probe(on_cpu().trunk)),
        )

    loaders = {frames: check(frames) for frames in BLOCKS}
    return tiled(resnet, {frames: _as_block(load(), frames) for frames, load in loaders.items()})


def without_empty_masks(embed: WindowEmbedder) -> WindowEmbedder:
    """For a bundle that gives NaN for an empty mask. Such a slot's embedding is zero."""

    def embed_active(window: Floats, masks: Floats) -> Floats:
        active = masks.any(axis=1, keepdims=True)
        return np.where(active, embed(window, np.where(active, masks, masks[active.argmax()])), 0)

    return embed_active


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

    from .ml_program import save_trunk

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
