"""Finding clipped samples. It is done at the file's own rate, since resampling rounds flat tops off."""

import numpy as np

from rollwise_fw.core.measurement import COUNTS_PER_G

_STRETCH_S = 0.5
_RAIL_COUNTS = (32765.4, 32768.6)  # the sensor stops at +32767 and -32766, which a file may round to 16 g
_LEAST_SAMPLES = 6
_PILE_UP = 4  # a rounded sine spends at most 2.4 times as long on its top value as on the next


def clipped(signal: np.ndarray, rate_hz: float, g_per_unit: float | None) -> np.ndarray:
    """Mark the samples that sit on the sensor's rail, or on a flat top at any level."""
    marks = np.zeros(len(signal), bool)
    size = min(len(signal), round(_STRETCH_S * rate_hz))
    whole = len(signal) // size * size
    for part in (slice(whole), slice(-size, None)):
        stretches, found = signal[part].reshape(-1, size), marks[part].reshape(-1, size)
        highest, lowest = stretches.max(axis=1), stretches.min(axis=1)
        for extreme, sign in ((highest, 1), (lowest, -1)):
            at_extreme = stretches == extreme[:, None]
            counts = sign * extreme * (g_per_unit or 0) * COUNTS_PER_G
            is_clipped = (_RAIL_COUNTS[0] < counts) & (counts < _RAIL_COUNTS[1])
            for row in np.flatnonzero(np.count_nonzero(at_extreme, axis=1) >= _LEAST_SAMPLES):
                is_clipped[row] |= _has_flat_top(sign * stretches[row])
            found[is_clipped] |= at_extreme[is_clipped]
    return marks


def _has_flat_top(stretch: np.ndarray) -> bool:
    depths = stretch.max() - stretch
    span = depths.max()
    same = 1e-6 * span  # a computed tone repeats its values only to within rounding
    below = depths[depths > same]
    if not len(below):
        return False
    step = below.min()
    on_top, on_next = len(stretch) - len(below), np.count_nonzero(below <= step + same)
    # A still sensor that flickers between a few values has no top to flatten.
    return bool(on_top > _PILE_UP * on_next and span > 4 * step)
