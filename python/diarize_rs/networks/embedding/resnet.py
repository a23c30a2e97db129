"""WeSpeaker's weights in a form that belongs to no runtime, and the network that they make."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Tensors


class Convolution(NamedTuple):
    """`weight` is `[out, in, frequency, time]`, with any batch norm folded in."""

    weight: Floats
    bias: Floats
    stride: int

    @property
    def padding(self) -> int:
        """On every side."""
        return int(self.weight.shape[2]) // 2


class Block(NamedTuple):
    """A residual block. With no `shortcut`, the input is added as it is."""

    first: Convolution
    second: Convolution
    shortcut: Convolution | None


@dataclass(frozen=True)
class ResNet:
    """The trunk, and the linear layer that follows pooling."""

    stem: Convolution
    blocks: list[Block]
    head_weight: Floats
    head_bias: Floats

    def trunk[Image](
        self,
        image: Image,
        convolve: Callable[[Image, Convolution], Image],
        add: Callable[[Image, Image], Image],
        relu: Callable[[Image], Image],
    ) -> Image:
        """The trunk's output, in terms of any runtime's three operations."""
        image = relu(convolve(image, self.stem))
        for first, second, shortcut in self.blocks:
            residual = convolve(relu(convolve(image, first)), second)
            image = relu(add(residual, convolve(image, shortcut) if shortcut else image))
        return image

    def to_tensors(self) -> Tensors:
        """Flat arrays for the cache, with an `identity` that only the weights decide."""
        layers = {"stem": self.stem}
        for index, block in enumerate(self.blocks):
            layers |= {f"{index}.{role}": layer for role, layer in block._asdict().items() if layer}
        tensors = {"head_weight": self.head_weight, "head_bias": self.head_bias}
        for name, layer in layers.items():
            tensors |= {
                f"{name}.{part}": np.asarray(value) for part, value in layer._asdict().items()
            }
        digest = hashlib.sha256(b"".join(array.tobytes() for array in tensors.values()))
        return tensors | {"identity": np.array(f"wespeaker-{digest.hexdigest()[:16]}")}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> ResNet:
        """The inverse of `to_tensors`."""

        def layer(name: str) -> Convolution:
            return Convolution(
                tensors[f"{name}.weight"], tensors[f"{name}.bias"], int(tensors[f"{name}.stride"])
            )

        def block(index: int) -> Block:
            shortcut = layer(f"{index}.shortcut") if f"{index}.shortcut.bias" in tensors else None
            return Block(layer(f"{index}.first"), layer(f"{index}.second"), shortcut)

        blocks = sum(name.endswith(".first.bias") for name in tensors)
        return cls(
            layer("stem"),
            list(map(block, range(blocks))),
            tensors["head_weight"],
            tensors["head_bias"],
        )
