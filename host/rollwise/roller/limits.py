"""The range that a model is calibrated for. Outside it, the judge withholds the level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rollwise_fw.core import measurement as m

CELL_NAMES = (
    "flags",
    "frequency_chz",
    "amplitude",
    "tone",
    *(f"drum_order_{half / 2:g}" for half in m.DRUM_HALF_ORDERS),
    *(f"floor_orders_{first}_{last}" for first, last in m.FLOOR_ORDERS),
    *(f"cab_order_{half / 2:g}" for half in m.CAB_HALF_ORDERS),
)

# A recorder's clock may be 3 % off, which must not cost the level. A drum 3 Hz off (4 to 7 %) should.
CLOCK_ERROR = 0.03
BEYOND_HZ = (0.2, 0.5)
STRAY_SHARE = 0.08  # of the strip's frequency
OCTAVE = m.LOG_ONE
# Engine orders of up to 3 % of the fundamental wander in and out of the bands as the two speeds change.
STRAY_LINE = -5 * OCTAVE
HARMLESS_FLOOR = -8 * OCTAVE
AMPLITUDE_ROOM = OCTAVE / 8  # 9 %, for a mat that is softer or stiffer than any on the strip
SOFTER_SHARE = 0.3  # of the strip's range of CMV


@dataclass(frozen=True)
class Limits:
    frequency_hz: tuple[float, float]
    envelope: dict[str, tuple[int, int]]  # the lowest and highest value of a measurement's cell

    @property
    def gain_free(self) -> bool:
        return CELL_NAMES[m.AMPLITUDE] not in self.envelope


def _at_usual_frequency(frequencies: np.ndarray) -> np.ndarray:
    """A stray pass at another setting calibrates nothing between the two. Many are meant, and are kept."""
    offsets = np.abs(frequencies / np.median(frequencies) - 1)
    stray = offsets > max(STRAY_SHARE, 8 * np.median(offsets))
    return ~stray if stray.mean() <= 0.1 else np.full(len(stray), True)


def calibrate(passes: Sequence[np.ndarray], gain_free: bool) -> Limits:
    """Limits around the measurements of each pass that the guards let through."""
    # Within a pass, the outer tenths may be the tail of a ramp or a bump in the road.
    lows, highs = np.array([np.quantile(cells, [0.1, 0.9], axis=0) for cells in passes]).transpose(1, 0, 2)
    usual = _at_usual_frequency((lows + highs)[:, m.FREQUENCY_CHZ])
    lows, highs = lows[usual], highs[usual]
    low, high = lows.min(axis=0), highs.max(axis=0)
    second, floor = m.drum_cell(2), m.CAB - 1

    # The high harmonics have nulls, so only their excess means anything.
    bounds = {
        cell: (-m.LOG_RATIO_LIMIT, max(high[cell] + OCTAVE, STRAY_LINE)) for cell in range(m.DRUM, m.FLOOR)
    }
    # The second harmonic rises steadily with stiffness, from nothing where the drum first lifts off. A new
    # lane may start softer than the strip did, so its lack counts only if the strip was far from that point.
    share_of_low = 1 - SOFTER_SHARE * (np.exp2((high[second] - low[second]) / OCTAVE) - 1)
    softest = low[second] + OCTAVE * np.log2(np.clip(share_of_low, 1e-9, 0.8))
    bounds[second] = (
        softest if softest > high[floor] + OCTAVE / 2 else -m.LOG_RATIO_LIMIT,
        max(high[second] + OCTAVE / 2, STRAY_LINE),
    )
    # Room for half the gain over the same noise.
    bounds[floor] = (-m.LOG_RATIO_LIMIT, max(high[floor] + 1.5 * OCTAVE, HARMLESS_FLOOR))
    # Last, since the judge names the first bound that is broken, and a soft spot breaks both.
    if not gain_free:
        bounds[m.AMPLITUDE] = (low[m.AMPLITUDE] - AMPLITUDE_ROOM, high[m.AMPLITUDE] + AMPLITUDE_ROOM)
    # A new pass may run a little beyond the strip's extremes, by about as much as its passes differ.
    beyond_hz = np.clip(np.std((lows + highs)[:, m.FREQUENCY_CHZ]) / 200, *BEYOND_HZ)
    return Limits(
        (
            round((low[m.FREQUENCY_CHZ] / 100 - beyond_hz) * (1 - CLOCK_ERROR), 2),
            round((high[m.FREQUENCY_CHZ] / 100 + beyond_hz) * (1 + CLOCK_ERROR), 2),
        ),
        {CELL_NAMES[cell]: (round(lowest), round(highest)) for cell, (lowest, highest) in bounds.items()},
    )
