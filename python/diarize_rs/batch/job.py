"""One recording's share of a batch, in a form that can travel to another machine."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from ..audio.source import Audio, Source
from ..errors import DiarizeError, OptionError, one_line, printable
from ..files import stem
from ..formats.output import Output
from ..models.store import ModelStore
from ..pipeline import Pipeline, Progress
from ..results.diarization import Diarization
from ..results.transcript import Transcript
from .recipe import Recipe


@dataclass(frozen=True)
class Done:
    """A recording's result, and the text of its output."""

    result: Diarization
    text: str


@dataclass(frozen=True)
class Job:
    """What to do with a recording, and how to write the result."""

    recipe: Recipe
    output: Output

    def run(
        self,
        pipeline: Pipeline,
        path: Path,
        content: Source | None = None,
        progress: Progress | None = None,
        on_open: Callable[[Audio], object] | None = None,
    ) -> Done | str:
        """The outcome, or why there is none. `content` stands in for a file that is elsewhere.

        A wrong option is raised, since it would fail every recording alike.
        """
        try:
            audio = self.recipe.open(path if content is None else content)
            audio.label, audio.name = str(path), stem(path)
            if on_open:
                on_open(audio)
            result = self.recipe.run(pipeline, audio, progress)
            return Done(
                result, self.output.render(result, audio, None, self.recipe.shaping.targets)
            )
        except OptionError:
            raise
        except (DiarizeError, OSError, MemoryError) as error:
            message = one_line(error)
            return message if message.startswith(printable(str(path))) else f"{path}: {message}"

    def fingerprint(self, pipeline: Pipeline) -> str:
        """What changes with any setting that could change an output."""
        models = [
            (path.name, path.stat().st_size, path.stat().st_mtime_ns)
            for path in ModelStore(pipeline.loading.models).files()
        ]
        own = replace(pipeline.loading, threads=None, models=None)
        settings = _core.__version__, pipeline.engine, own, pipeline.defaults, models, self
        return hashlib.sha256(json.dumps(settings, default=_plain).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {part.name: getattr(value, part.name) for part in fields(value)}
    if isinstance(value, Transcript):
        return value.to_dict()
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)
