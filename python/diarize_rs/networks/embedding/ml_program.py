"""The embedder's trunk as a CoreML ML program."""

import os
from contextlib import redirect_stderr
from functools import cache
from pathlib import Path
from typing import Any

from ...runtimes.coreml import coremltools
from .resnet import Convolution, ResNet

_BANDS = 80


def save_trunk(resnet: ResNet, frames: int, precision: str, package: Path) -> None:
    """Write an `.mlpackage` that computes in `precision`, "float16" or "float32".

    It takes `features` `[1, 1, 80, frames]` and `valid` `[1, 1, 1, frames]`, which is one over the
    features and zero over the padding after them. It gives `trunk`, `[1, 256, 10, frames / 8]`.
    """
    library = coremltools()
    mil, target = library.converters.mil.Builder, library.target.macOS13

    def trunk(features: Any, valid: Any) -> Any:
        @cache
        def valid_at(width: int) -> Any:
            if width == frames:
                return valid
            halving = {"kernel_sizes": [1, 2], "strides": [1, 2], "pad_type": "valid"}
            return mil.max_pool(x=valid_at(2 * width), **halving)

        def convolve(image: Any, layer: Convolution) -> Any:
            return mil.conv(
                x=image,
                weight=layer.weight,
                bias=layer.bias,
                strides=[layer.stride] * 2,
                pad_type="custom",
                pad=[layer.padding] * 4,
            )

        # Biases would fill the padding, where the next layer must see the zeros of a true edge.
        def masked_relu(image: Any) -> Any:
            return mil.mul(x=mil.relu(x=image), y=valid_at(image.shape[-1]))

        image = resnet.trunk(features, convolve, lambda x, y: mil.add(x=x, y=y), masked_relu)
        return mil.identity(x=image, name="trunk")

    inputs = [mil.TensorSpec((1, 1, height, frames)) for height in (_BANDS, 1)]
    # The converter's progress bars have no switch.
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stderr(nowhere):
        model = library.convert(
            mil.program(inputs, opset_version=target)(trunk),
            convert_to="mlprogram",
            minimum_deployment_target=target,
            compute_precision=library.precision(precision),
            skip_model_load=True,
        )
    model.save(str(package))
