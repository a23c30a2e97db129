"""The files of Sortformer and Nemotron 3.

Most keep their published names, so a copy of a repository serves as a model folder.
"""

from .catalogue import ModelFile, Repo

_NVIDIA_LICENCE = "NVIDIA Open Model License"
_SORTFORMER_ONNX = Repo(
    "altunenes/parakeet-rs", "b53b9101fa87271041773b5036aeb8db9d810d40", _NVIDIA_LICENCE
)
_SORTFORMER_COREML = Repo(
    "aufklarer/Sortformer-Diarization-CoreML",
    "47707a55d23633d3947f168a46ad46960a8639b9",
    _NVIDIA_LICENCE,
)
_NEMOTRON3_ONNX = Repo(
    "onnx-community/Nemotron-3-Diarization-ONNX",
    "353b6f8ad2cac3580e982d7fbdf0a010786b0406",
    "OpenMDW-1.1",
)
_NEMOTRON3_COREML = Repo(
    "aufklarer/Nemotron-3-Diarization-100M-CoreML-INT8",
    "db823d36c2230d5535a6165c932f8a5369484b7a",
    "OpenMDW-1.1",
)
_NEMOTRON3_MLX = Repo(
    "aufklarer/Nemotron-3-Diarization-100M-MLX-INT8",
    "8be6cfb8a8009b1e11419208c819f6e20c94b4a3",
    "OpenMDW-1.1",
)


def _files(repo: Repo, *names: str, folder: str = "") -> tuple[ModelFile, ...]:
    return tuple(ModelFile(name, repo, folder + name) for name in names)


SORTFORMER = ModelFile(
    "sortformer.onnx", _SORTFORMER_ONNX, "diar_streaming_sortformer_4spk-v2.1.onnx"
)
# CoreML's shapes are fixed, so each preset has a bundle.
SORTFORMER_BUNDLES = {
    preset: ModelFile(name, _SORTFORMER_COREML, name)
    for preset, name in {
        "default": "Sortformer.mlmodelc",
        "balanced": "Sortformer_balanced.mlmodelc",
        "streaming": "Sortformer_streaming.mlmodelc",
    }.items()
}

# A graph, and the weights that it expects beside itself under that exact name.
NEMOTRON3_INT8 = _files(
    _NEMOTRON3_ONNX, "model_quantized.onnx", "model_quantized.onnx_data", folder="onnx/"
)
NEMOTRON3_FLOAT32 = _files(_NEMOTRON3_ONNX, "model.onnx", "model.onnx_data", folder="onnx/")
NEMOTRON3_COREML = _files(
    _NEMOTRON3_COREML,
    "Nemotron3PreEncoder.mlmodelc",
    "Nemotron3Head.mlmodelc",
    "learnable_silence.f32",
)
NEMOTRON3_MLX = ModelFile("model.safetensors", _NEMOTRON3_MLX, "model.safetensors")

SETS: dict[str, tuple[ModelFile, ...]] = {
    "sortformer": (SORTFORMER,),
    "sortformer-coreml": tuple(SORTFORMER_BUNDLES.values()),
    "nemotron3": NEMOTRON3_INT8,
    "nemotron3-float32": NEMOTRON3_FLOAT32,
    "nemotron3-coreml": NEMOTRON3_COREML,
    "nemotron3-mlx": (NEMOTRON3_MLX,),
}
