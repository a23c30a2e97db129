"""Writing samples of any scale into formats that hold only -1 to 1."""

from collections.abc import Callable, Iterator

import numpy as np

from ..arrays import Floats

# Lossy codecs and resampling overshoot by up to this much, which any player clips as well.
_OVERSHOOT = 1.5
_INTEGER_SCALES = (2.0**15, 2.0**23, 2.0**31)


def at_full_scale[Result](
    write: Callable[[Iterator[Floats]], Result], read: Callable[[], Iterator[Floats]]
) -> Result:
    """`write(read())`, done again with the samples scaled down if they turn out too large."""
    peak = 0.0

    def divided_by(scale: float) -> Iterator[Floats]:
        nonlocal peak
        for block in read():
            peak = max(peak, float(np.abs(block).max()))
            yield (block / np.float32(scale)).clip(-1, 1)

    result = write(divided_by(1))
    if peak <= _OVERSHOOT:
        return result
    # Floats on the scale of integers keep their level, unless that would leave them inaudible.
    fitting = (scale for scale in _INTEGER_SCALES if scale / 256 < peak <= scale * _OVERSHOOT)
    return write(divided_by(next(fitting, peak)))
