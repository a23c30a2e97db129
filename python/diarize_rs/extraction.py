"""All that the networks found in a recording, ready to be clustered any number of times."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .arrays import Floats, floats, read_archive, write_archive
from .diarization import Diarization, from_core
from .errors import DiarizeError, ExtractionError, FormatError, OptionError, one_line, warn
from .files import StrPath, replacing
from .formats.result_json import require_version
from .interrupt import interruptibly
from .options import Clustering, ClusterOptions, MatcherOptions, SpeakerBounds, require_choice
from .origin import Origin
from .plda import Plda
from .settings import default_threads

VERSION = 1
# The name of an array that only a saved extraction has.
SIGNATURE = b"window_index.npy"
_SHORT_WINDOW_PARTS = ("probe_cells", "probe_seconds", "probe_embeddings", "probe_fine_embeddings")
# More than the largest extraction that passes the size limits.
_MAX_STORED_BYTES = 1 << 30


class Grid(NamedTuple):
    """Equal spans at a regular step, in seconds."""

    start: float
    duration: float
    step: float


WINDOW_GRID = Grid(0.0, 10.0, 1.0)
FRAME_GRID = Grid(*_core.FRAME_GRID)


class Extraction:
    """Activity and embeddings that have passed the fourteen checks. It is immutable."""

    def __init__(self, core: _core.Extraction, origin: Origin) -> None:
        self._core = core
        self.origin = origin

    @classmethod
    def from_parts(
        cls,
        segmentations: ArrayLike,
        embeddings: ArrayLike,
        *,
        plda: Plda,
        count: ArrayLike | None = None,
        window_grid: tuple[float, float, float] = WINDOW_GRID,
        frame_grid: tuple[float, float, float] = FRAME_GRID,
        window_index: ArrayLike | None = None,
        duration: float | None = None,
    ) -> Extraction:
        """Check arrays from elsewhere. No check can tell that they come from different recordings.

        Args:
            segmentations: `[windows, frames, 3]` zeros and ones.
            embeddings: `[windows, 3, 256]`, not normalised.
            plda: The PLDA that goes with the embedder.
            count: Speakers in each output frame; derived if absent.
            window_grid: The start, duration and step of the windows.
            frame_grid: The same of the output frames.
            window_index: Each window's place on the grid, if some places were skipped.
            duration: Seconds of audio, to clip the turns to.

        Raises:
            ExtractionError: With the number of the first check that fails in `check`.
        """
        cells, rows = floats(segmentations), floats(embeddings)
        if cells.size and (cells.ndim != 3 or cells.shape[2] != 3 or rows.shape[1:] != (3, 256)):
            raise ExtractionError(
                f"the shapes {cells.shape} and {rows.shape} are not [C, F, 3] and [C, 3, 256]", 3
            )
        parts = {
            "windows": cells.shape[0] if cells.size else 0,
            "frames": cells.shape[1] if cells.size else 0,
            "segmentations": cells.ravel(),
            "embeddings": rows.ravel(),
            "count": None if count is None else _whole(count, np.uint8, "count", 11),
            "window_index": None
            if window_index is None
            else _whole(window_index, np.uint32, "window_index", 15).tolist(),
            "window_grid": tuple(window_grid),
            "frame_grid": tuple(frame_grid),
            "duration": duration,
            "short_windows": None,
        }
        return cls(_core.Extraction(parts, plda._core), Origin())

    @property
    def segmentations(self) -> Floats:
        """`[windows, frames, 3]` zeros and ones."""
        return _core.unpack_activity(self._core.activity()).reshape(len(self.window_index), -1, 3)

    @property
    def embeddings(self) -> Floats:
        """`[windows, 3, 256]` raw embeddings."""
        return self._core.embeddings().reshape(-1, 3, 256)

    @property
    def count(self) -> NDArray[np.uint8]:
        """Speakers talking in each output frame."""
        return self._core.count()

    @property
    def window_index(self) -> NDArray[np.int64]:
        """The place of each window on `window_grid`."""
        return np.array(self._core.window_index(), np.int64)

    @property
    def window_grid(self) -> Grid:
        """The grid that the windows are a subset of."""
        return Grid(*self._core.grids()[0])

    @property
    def frame_grid(self) -> Grid:
        """The grid of the output frames."""
        return Grid(*self._core.grids()[1])

    @property
    def duration(self) -> float:
        """Seconds of audio."""
        return self._core.duration()

    @property
    def plda(self) -> Plda:
        """The PLDA that goes with the embeddings."""
        return Plda(self._core.plda())

    def diarize(
        self,
        *,
        num_speakers: int | None = None,
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        clustering: Clustering | None = None,
        options: ClusterOptions | MatcherOptions | None = None,
        threads: int | None = None,
    ) -> Diarization:
        """Cluster it. No network runs.

        `clustering` defaults to `"refined"` if the short-window embeddings are present, and else to
        `"community1"`. `"online"` takes `MatcherOptions` and no speaker counts.
        """
        bounds = SpeakerBounds.of(num_speakers, min_speakers, max_speakers)
        clustering = clustering or ("refined" if self._core.has_short_windows() else "community1")
        require_choice("clustering", clustering, Clustering)
        if clustering == "online" and not isinstance(options, ClusterOptions):
            bounds.refuse("online clustering")
            found = self._core.match_online(options or MatcherOptions())
        elif clustering != "online" and not isinstance(options, MatcherOptions):
            limits, constants = (bounds.least, bounds.most), options or ClusterOptions()
            arguments = clustering == "refined", limits, constants, threads or default_threads()
            found = interruptibly(lambda: self._core.cluster(*arguments))
        else:
            raise OptionError(f"{type(options).__name__} does not apply to {clustering} clustering")
        result = from_core(*found, self.duration, self.origin)
        warn_if_too_few(result, bounds)
        return result

    def save(self, path: StrPath) -> None:
        """Write it as a NumPy archive, readable by its owner alone since it identifies voices."""
        with replacing(path, 0o600) as scratch, scratch.open("wb") as file:
            write_archive(file, self._arrays())

    @classmethod
    def load(cls, path: StrPath) -> Extraction:
        """Read what `save` wrote, and check it again."""
        try:
            arrays = read_archive(Path(path), _MAX_STORED_BYTES)
            require_version(path, json.loads(str(arrays["header"]))["version"], VERSION)
            return cls._from_arrays(arrays)
        except DiarizeError:
            raise
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            problem = f"is not a saved extraction, or is damaged: {one_line(error)}"
            raise FormatError(f"{path} {problem}") from None

    def _arrays(self) -> dict[str, NDArray[Any]]:
        origin = asdict(self.origin)
        header = {
            "version": VERSION,
            "duration": self.duration,
            "grids": self._core.grids(),
            "part": {key: origin.pop(key) for key in ("stops_early", "recording_duration")},
            "origin": origin,
        }
        return {
            "header": np.array(json.dumps(header)),
            "window_index": self.window_index,
            "activity": self._core.activity().reshape(len(self.window_index), -1),
            "embeddings": self.embeddings,
            **dict(zip(_SHORT_WINDOW_PARTS, self._core.short_windows() or (), strict=False)),
            **{f"plda_{name}": array for name, array in self.plda.arrays.items()},
        }

    @classmethod
    def _from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> Extraction:
        header = json.loads(str(arrays["header"]))
        windows, frames = arrays["activity"].shape
        arrays = {"probe_fine_embeddings": np.empty(0, np.float16)} | arrays
        parts = {
            "windows": windows,
            "frames": frames,
            "segmentations": arrays["activity"].ravel(),
            "embeddings": arrays["embeddings"].ravel(),
            "count": None,
            "window_index": arrays["window_index"].tolist(),
            "window_grid": tuple(header["grids"][0]),
            "frame_grid": tuple(header["grids"][1]),
            "duration": header["duration"],
            "short_windows": tuple(arrays[name] for name in _SHORT_WINDOW_PARTS)
            if "probe_cells" in arrays
            else None,
        }
        plda = Plda.from_arrays(
            {name.removeprefix("plda_"): array for name, array in arrays.items()}
        )
        origin = Origin(**header["origin"], **header.get("part", {}))
        return cls(_core.Extraction(parts, plda._core), origin)

    def __reduce__(self) -> tuple[object, ...]:
        return Extraction._from_arrays, (self._arrays(),)

    def __repr__(self) -> str:
        return f"<Extraction {self.origin.name!r}: {len(self.window_index)} windows, {self.duration:.1f} s>"


def warn_if_too_few(result: Diarization, bounds: SpeakerBounds) -> None:
    """Say so if fewer people could be heard than were asked for."""
    found = len(result.speakers)
    if bounds.least > max(found, 1):
        asked = f"{bounds.least} speakers were asked for"
        warn(f"{result.name}: {asked}, but only {found} could be told apart")


def _whole(values: ArrayLike, kind: type[np.integer[Any]], name: str, check: int) -> NDArray[Any]:
    given = np.asarray(values).ravel()
    with np.errstate(invalid="ignore"):
        converted = given.astype(kind)
    if not np.array_equal(given, converted):
        raise ExtractionError(f"{name} holds a value that is not a {kind.__name__}", check)
    return converted
