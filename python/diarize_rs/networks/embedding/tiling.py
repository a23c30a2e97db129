"""A trunk for any length, from networks that each take a fixed number of frames."""

from collections.abc import Mapping

import numpy as np

from ...arrays import Floats
from .network import Trunk
from .resnet import Convolution, ResNet

# How many feature frames a column of an image sees on each side, and those between two columns.
type _View = tuple[int, int]


def tiled(resnet: ResNet, blocks: Mapping[int, Trunk]) -> Trunk:
    """Each of `blocks` takes up to so many frames. Tiles overlap by all that a step can see."""
    reach, stride = resnet.trunk((0, 1), _widened, max, lambda view: view)
    margin, largest = -(-reach // stride), max(blocks)
    steps = largest // stride

    def trunk(features: Floats) -> Floats:
        parts, skip = [], 0
        while len(features) > largest:
            parts.append(blocks[largest](features[:largest])[skip : steps - margin])
            features, skip = features[(steps - 2 * margin) * stride :], margin
        size = min(size for size in blocks if size >= len(features))
        return np.concatenate([*parts, blocks[size](features)[skip:]])

    return trunk


def _widened(view: _View, layer: Convolution) -> _View:
    reach, stride = view
    return reach + layer.padding * stride, stride * layer.stride
