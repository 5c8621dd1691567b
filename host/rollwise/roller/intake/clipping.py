"""Finding clipped samples. It is done at the file's own rate, since resampling rounds flat tops off."""

import numpy as np

from rollwise_fw.core.measurement import COUNTS_PER_G

_STRETCH_S = 0.5
_RAIL_COUNTS = (32765.4, 32768.6)  # the sensor stops at +32767 and -32766, which a file may round to 16 g
_LEAST_SAMPLES = 6
_PILE_UP = 4  # a rounded sine spends at most 2.4 times as long on its top value as on the next
_LOOKED_AT_SAMPLES = 1000
_TOP_SHARE = 0.005  # of the span
_TOP_PILE_UP = 2.5  # over the next ten such shares. A sine has 0.4, and the flattest smooth crest 1.2.
_NEXT_VALUES = 4  # the very next value alone may be rare by chance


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
            counts = sign * extreme * (g_per_unit or 1) * COUNTS_PER_G
            is_clipped = (_RAIL_COUNTS[0] < counts) & (counts < _RAIL_COUNTS[1])
            for row in np.flatnonzero(np.count_nonzero(at_extreme, axis=1) >= _LEAST_SAMPLES):
                is_clipped[row] |= _has_flat_top(sign * stretches[row])
            found[is_clipped] |= at_extreme[is_clipped]
            noisy, limits = _noisy_flat_tops(stretches, extreme, sign * (highest - lowest))
            found[noisy] |= sign * stretches[noisy] >= sign * limits[:, None]
    return marks


def _noisy_flat_tops(
    stretches: np.ndarray, extreme: np.ndarray, span: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which stretches have a top that was cut before noise was added, and where each such top begins."""
    some = stretches[:, :: max(stretches.shape[1] // _LOOKED_AT_SAMPLES, 1)]
    depths = (extreme[:, None] - some) / np.where(span, span, np.nan)[:, None]
    top = np.count_nonzero(depths <= _TOP_SHARE, axis=1)
    below = np.count_nonzero(depths <= 11 * _TOP_SHARE, axis=1) - top
    noisy = (below >= _LEAST_SAMPLES) & (top > _TOP_PILE_UP * below)
    return noisy, (extreme - _TOP_SHARE * span)[noisy]


def _has_flat_top(stretch: np.ndarray) -> bool:
    # A computed tone repeats its values only to within rounding, so near-equal values count as one.
    span = np.ptp(stretch)
    depths, counts = np.unique(np.rint((stretch.max() - stretch) / (span or 1) * 1e6), return_counts=True)
    # A constant, or a still sensor that flickers between a few values, has no top to flatten.
    if len(depths) <= _NEXT_VALUES or counts[0] <= _PILE_UP * counts[1 : 1 + _NEXT_VALUES].max():
        return False
    # A tone in step with the sample clock repeats its crest too, but that is neither long nor a cut spike.
    top = np.flatnonzero(stretch[1:-1] == stretch.max()) + 1
    drops = stretch.max() - np.minimum(stretch[top - 1], stretch[top + 1])
    return bool((drops == 0).any() or (drops > 0.05 * span).any())
