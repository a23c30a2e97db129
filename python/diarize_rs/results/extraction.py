"""All that the networks found in a recording, ready to be clustered any number of times."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..arrays import Floats, floats
from ..errors import ExtractionError
from ..files import StrPath
from ..options import Clustering, ClusterOptions, MatcherOptions, SpeakerBounds, WindowOptions
from .diarization import Diarization
from .origin import Origin
from .plda import Plda


class Grid(NamedTuple):
    """Equal spans at a regular step, in seconds."""

    start: float
    duration: float
    step: float


WINDOW_GRID = Grid(
    0.0, _core.WINDOW_SAMPLES / _core.SAMPLE_RATE, WindowOptions.step_samples / _core.SAMPLE_RATE
)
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
        from ..engines.clustering.cluster import cluster
        from ..runtimes.pool import Pool

        bounds = SpeakerBounds.of(num_speakers, min_speakers, max_speakers)
        return cluster(self, bounds, clustering, options, Pool(threads))

    def save(self, path: StrPath) -> None:
        """Write it as a NumPy archive, readable by its owner alone since it identifies voices."""
        from ..formats import extraction_npz

        extraction_npz.write_extraction(self, path)

    @classmethod
    def load(cls, path: StrPath) -> Extraction:
        """Read what `save` wrote, and check it again."""
        from ..formats import extraction_npz

        return extraction_npz.read_extraction(path)

    def __reduce__(self) -> tuple[object, ...]:
        from ..formats import extraction_npz

        return extraction_npz.from_arrays, (extraction_npz.to_arrays(self),)

    def __repr__(self) -> str:
        return f"<Extraction {self.origin.name!r}: {len(self.window_index)} windows, {self.duration:.1f} s>"


def _whole(values: ArrayLike, kind: type[np.integer[Any]], name: str, check: int) -> NDArray[Any]:
    given = np.asarray(values).ravel()
    with np.errstate(invalid="ignore"):
        converted = given.astype(kind)
    if not np.array_equal(given, converted):
        raise ExtractionError(f"{name} holds a value that is not a {kind.__name__}", check)
    return converted
