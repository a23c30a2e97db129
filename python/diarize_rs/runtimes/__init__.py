"""Loading and running networks. Nothing here knows about speech."""

from typing import Protocol

from ..arrays import Tensors


class Model(Protocol):
    """A loaded network. Any thread may call it."""

    def __call__(self, inputs: Tensors, /) -> Tensors:
        """The outputs by name."""
        ...
