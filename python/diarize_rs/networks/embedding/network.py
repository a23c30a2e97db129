"""The embedding network, cut before its pooling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ... import _core
from ...arrays import Floats, floats
from ..reference import reference_windows
from .resnet import ResNet

# From `[frames, 80]` features to `[ceil(frames / 8), 2560]` trunk frames.
type Trunk = Callable[[Floats], Floats]
# From a window's samples and `[3, 589]` masks to `[3, 256]` raw embeddings.
type WindowEmbedder = Callable[[Floats, Floats], Floats]

# Feature frames in a window, and so the span of the mean that the network expects removed.
WINDOW_FEATURES = 998


@dataclass(frozen=True)
class Embedder:
    """`identity` names the source weights, whatever the precision or backend."""

    trunk: Trunk
    head: _core.EmbeddingHead
    identity: str

    @classmethod
    def of(cls, trunk: Trunk, resnet: ResNet, identity: str) -> Embedder:
        """From a form of the trunk of `resnet`."""
        return cls(trunk, _core.EmbeddingHead(resnet.head_weight, resnet.head_bias), identity)

    def embed(self, window: Floats, masks: Floats) -> Floats:
        """One raw embedding for each mask over a window's samples, as pyannote computes it."""
        return self.head.embed(self.trunk(_core.fbank(window, WINDOW_FEATURES)), masks)

    def embed_speech(self, samples: Floats) -> tuple[Floats, int]:
        """The raw embedding of one person's speech, and its feature frames. Mutes are left out."""
        features = _core.audible_fbank(samples, WINDOW_FEATURES)
        return self.head.embed(self.trunk(features), floats([[1]]))[0], len(features)

    def reference_embeddings(self) -> Floats:
        """The embeddings of each five seconds of the built-in clip."""
        halves = np.eye(2, dtype=np.float32)
        return np.concatenate([self.embed(window, halves) for window in reference_windows()])


def as_steps(image: Floats) -> Floats:
    """A `[1, channels, frequencies, steps]` trunk output as one row a step."""
    return floats(image.reshape(-1, image.shape[-1]).T)


def probe_trunk(trunk: Trunk, frames: int) -> Floats:
    """Its output for the first `frames` features of the built-in clip."""
    return trunk(_core.fbank(reference_windows()[0], WINDOW_FEATURES)[:frames])


def probe_embedder(embed: WindowEmbedder) -> Floats:
    """Its embedding of each third of a window of the built-in clip."""
    thirds = np.arange(_core.WINDOW_FRAMES) * 3 // _core.WINDOW_FRAMES
    return embed(reference_windows()[0], np.equal.outer(range(3), thirds).astype(np.float32))
