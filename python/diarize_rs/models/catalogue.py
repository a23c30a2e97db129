"""Every model file that we know: its name in a model folder, and its home on the hub."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Repo:
    """An ungated Hugging Face repository at a pinned revision."""

    name: str
    revision: str
    licence: str


@dataclass(frozen=True)
class ModelFile:
    """A file, or a bundle if `path` ends in `.mlmodelc`.

    A download must match `sha256`, where that is known. Files in a user's folder need not.
    """

    name: str
    repo: Repo
    path: str
    sha256: str | None = None

    @property
    def is_bundle(self) -> bool:
        """Whether it is a folder."""
        return self.path.endswith(".mlmodelc")


_PYANNOTE = Repo(
    "onnx-community/pyannote-segmentation-3.0", "733a93b6473d019a773298e08cefa686894b1854", "MIT"
)
_WESPEAKER = Repo(
    "Wespeaker/wespeaker-voxceleb-resnet34-LM",
    "f0c48c298fd835726c27956a5d617bad7115627e",
    "CC BY 4.0",
)
_COMMUNITY1 = Repo(
    "pyannote-community/speaker-diarization-community-1",
    "8a527374977391da736e0daaef26855d949d9685",
    "CC BY 4.0",
)

SEGMENTATION = ModelFile(
    "segmentation.onnx",
    _PYANNOTE,
    "onnx/model.onnx",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
EMBEDDING = ModelFile(
    "embedding.onnx",
    _WESPEAKER,
    "voxceleb_resnet34_LM.onnx",
    "7bb2f06e9df17cdf1ef14ee8a15ab08ed28e8d0ef5054ee135741560df2ec068",
)
PLDA = ModelFile(
    "plda.npz",
    _COMMUNITY1,
    "plda/plda.npz",
    "9b77bcd840692710dd3496f62ecfeed8d8e5f002fd991b785079b244eab7d255",
)
XVEC_TRANSFORM = ModelFile(
    "xvec_transform.npz",
    _COMMUNITY1,
    "plda/xvec_transform.npz",
    "325f1ce8e48f7e55e9c8aa47e05d2766b7c48c4b25b8de8dd751e7a4cc5fbe8f",
)

_SILERO = Repo("onnx-community/silero-vad", "e71cae966052b992a7eca6b17738916ce0eca4ec", "MIT")
SILERO_VAD = ModelFile(
    "silero_vad.onnx",
    _SILERO,
    "onnx/model.onnx",
    "a4a068cd6cf1ea8355b84327595838ca748ec29a25bc91fc82e6c299ccdc5808",
)

# What `diarize-rs models download` fetches for each name.
SETS: dict[str, tuple[ModelFile, ...]] = {
    "community1": (SEGMENTATION, EMBEDDING, PLDA, XVEC_TRANSFORM),
    "vad": (SILERO_VAD,),
}
