"""From an extraction to a result. No network runs, so none is imported."""

import logging
import time
from collections.abc import Callable
from functools import partial

from ...arrays import Floats
from ...errors import OptionError, warn
from ...options import Clustering, ClusterOptions, MatcherOptions, SpeakerBounds, require_choice
from ...results.diarization import Diarization, from_core
from ...results.extraction import Extraction
from ...results.turn import NumberedTurn
from ...runtimes.pool import Pool

_log = logging.getLogger(__name__)


def cluster(
    extraction: Extraction,
    bounds: SpeakerBounds,
    clustering: Clustering | None,
    options: ClusterOptions | MatcherOptions | None,
    pool: Pool,
) -> Diarization:
    """`Extraction.diarize`, on a pool."""
    core = extraction._core
    clustering = clustering or ("refined" if core.has_short_windows() else "community1")
    require_choice("clustering", clustering, Clustering)
    if clustering == "online" and not isinstance(options, ClusterOptions):
        bounds.refuse("online clustering")
        work = partial(core.match_online, options or MatcherOptions())
    elif clustering != "online" and not isinstance(options, MatcherOptions):
        limits = bounds.least, bounds.most
        work = partial(core.cluster, clustering == "refined", limits, options or ClusterOptions())
    else:
        raise OptionError(f"{type(options).__name__} does not apply to {clustering} clustering")
    return run_clustering(clustering, work, extraction, bounds, pool)


def run_clustering(
    method: str,
    work: Callable[[], tuple[list[NumberedTurn], list[NumberedTurn], Floats]],
    extraction: Extraction,
    bounds: SpeakerBounds,
    pool: Pool,
) -> Diarization:
    """The result of one of the core's clusterers, which gives turns, exclusive turns and centroids."""
    began = time.perf_counter()
    turns, exclusive, centroids = pool.run(work, may_abandon=True)
    result = from_core(turns, exclusive, centroids, extraction.duration, extraction.origin)
    elapsed = time.perf_counter() - began
    _log.info("%s clustering found %d speaker(s) in %.2f s", method, len(result.speakers), elapsed)
    warn_if_too_few(result, bounds)
    return result


def warn_if_too_few(result: Diarization, bounds: SpeakerBounds) -> None:
    """Say so if fewer people could be heard than were asked for."""
    found = len(result.speakers)
    if bounds.least > max(found, 1):
        asked = f"{bounds.least} speakers were asked for"
        warn(f"{result.name}: {asked}, but only {found} could be told apart")
