"""The embedder's trunk on MLX, which keeps channels on the last axis of images and weights."""

import numpy as np

from ...runtimes.mlx import Array, Arrays, MlxModel, require_mlx
from .network import Trunk, as_steps
from .resnet import Convolution, ResNet


def load_trunk(resnet: ResNet) -> Trunk:
    """The trunk in float32."""
    mx = require_mlx()
    layers = [resnet.stem, *(layer for block in resnet.blocks for layer in block if layer)]
    weights = {
        id(layer): (mx.array(np.moveaxis(layer.weight, 1, -1).copy()), mx.array(layer.bias))
        for layer in layers
    }

    def convolve(image: Array, layer: Convolution) -> Array:
        weight, bias = weights[id(layer)]
        return mx.conv2d(image, weight, layer.stride, layer.padding) + bias

    def forward(inputs: Arrays) -> Arrays:
        image = inputs["features"].T[None, :, :, None]
        image = resnet.trunk(image, convolve, mx.add, lambda image: mx.maximum(image, 0))
        return {"trunk": mx.moveaxis(image, -1, 1)}

    model = MlxModel(forward, "the embedder")
    return lambda features: as_steps(model({"features": features})["trunk"])
