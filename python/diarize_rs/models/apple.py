"""The published CoreML bundles of the segmenter and the embedder."""

import json
from pathlib import Path

from ..errors import ModelError, one_line
from .catalogue import EMBEDDING, PLDA, SEGMENTATION, XVEC_TRANSFORM, ModelFile, Repo

_COMMUNITY1 = Repo(
    "aufklarer/Pyannote-Community-1-CoreML", "a14e6c420d56e8472850649b016a486fd0acbe81", "CC BY 4.0"
)

CONFIG = ModelFile("community1_coreml.json", _COMMUNITY1, "config.json")
SEGMENTER = ModelFile("segmentation.mlmodelc", _COMMUNITY1, "segmentation.mlmodelc")
EMBEDDER = ModelFile("embedding.mlmodelc", _COMMUNITY1, "embedding.mlmodelc")
BUNDLED_PLDA = ModelFile("plda.safetensors", _COMMUNITY1, "plda.safetensors")

# The ONNX files are the source of the shared trunk, and the self-check's reference.
SETS: dict[str, tuple[ModelFile, ...]] = {
    "community1-coreml": (
        *(CONFIG, SEGMENTER, EMBEDDER, BUNDLED_PLDA),
        *(SEGMENTATION, EMBEDDING, PLDA, XVEC_TRANSFORM),
    ),
}


def tensor_names(config: Path, network: str, *keys: str) -> list[str]:
    """The names that the file `CONFIG` gives to some of a bundle's inputs and outputs."""
    try:
        section = json.loads(config.read_bytes())[network]
        return [section[key] for key in keys]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(
            f"{config} does not name the {network} bundle's tensors: {one_line(error)}"
        ) from error
