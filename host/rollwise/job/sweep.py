"""Which cells the drum's strokes cross, and when.

A cell is crossed when the drum's line of contact moves over its centre. Neighbouring strokes share that
line, so they tile the swept area with no gap and no overlap.
"""

import numpy as np

CELL_M = 0.3
SAME_PASS_M = 4.0  # in one gear, the drum cannot truly come back to a cell within this much travel
NO_WINDOW = 255  # in place of a verdict's reason, where the board sent nothing

# What was measured as the drum crossed. NaN or 0 where nothing was.
READING = np.dtype(
    [(name, "u1") for name in ("level", "band", "reason")]
    + [(name, "f4") for name in ("percent", "cmv", "rmv", "frequency_hz", "amplitude_mm")]
)
CROSSING = np.dtype(
    [
        ("utc_s", "f8"),
        ("east", "i4"),  # the cell reaches from east * CELL_M to (east + 1) * CELL_M
        ("north", "i4"),
        ("odometer_m", "f4"),
        ("run", "i4"),
        ("forward", "?"),
        ("quality", "u1"),
        ("altitude_m", "f4"),
        ("speed_m_s", "f4"),
        ("reading", READING),
        ("temperature_c", "f4"),
        ("roller", "u2"),
        ("pass_number", "u2"),  # the grid fills this in
    ]
)


def cell_keys(cells: np.ndarray) -> np.ndarray:
    """One integer for each row's cell, which sorts by north and then by east."""
    return (cells["north"].astype(np.int64) << 32) + cells["east"]


def find_keys(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted key is among the sorted `keys`, or -1."""
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[found] == wanted, found, -1)


def centres(cells: np.ndarray) -> np.ndarray:
    """The middle of each row's cell, as easting + northing * 1j in metres."""
    return (cells["east"] + 0.5 + (cells["north"] + 0.5) * 1j) * CELL_M


class Sweep:
    def __init__(self, drum_width_m: float) -> None:
        self._half_width_m = drum_width_m / 2
        self._recent = np.empty(0, CROSSING)

    def feed(self, strokes: np.ndarray) -> np.ndarray:
        """Return the strokes' crossings in order of time, with nothing measured yet."""
        if not len(strokes):
            return np.empty(0, CROSSING)
        seen = np.concatenate([self._recent, self._crossings(strokes)])
        # A heading that wavers swings the drum's ends back over cells that they have just crossed.
        keys = cell_keys(seen)
        order = np.argsort(keys, kind="stable")
        again = (np.diff(keys[order]) == 0) & (np.diff(seen["run"][order]) == 0)
        again &= np.diff(seen["odometer_m"][order]) < SAME_PASS_M
        new = np.arange(len(seen)) >= len(self._recent)
        new[order[1:][again]] = False
        self._recent = seen[seen["odometer_m"] > strokes["odometer_m"][-1] - SAME_PASS_M]
        return seen[new]

    def _crossings(self, strokes: np.ndarray) -> np.ndarray:
        owner, east, north = self._cells_near(strokes)
        centre = (east + 0.5 + (north + 0.5) * 1j) * CELL_M
        # Seen from the drum: the real part is ahead of it, and the imaginary part to its left.
        before = (centre - strokes["start"][owner]) * strokes["start_facing"].conj()[owner]
        after = (centre - strokes["end"][owner]) * strokes["end_facing"].conj()[owner]
        passed = np.flatnonzero((before.real >= 0) != (after.real >= 0))
        before, after = before[passed], after[passed]
        share = before.real / (before.real - after.real)
        under = np.abs(before.imag + share * (after.imag - before.imag)) <= self._half_width_m
        passed, share = passed[under], share[under]

        duration_s = strokes["end_s"] - strokes["start_s"]
        utc_s = strokes["start_s"][owner[passed]] + share * duration_s[owner[passed]]
        order = np.argsort(utc_s, kind="stable")
        passed = passed[order]
        owner = owner[passed]
        crossings = np.zeros(len(passed), CROSSING)
        crossings["utc_s"], crossings["east"], crossings["north"] = utc_s[order], east[passed], north[passed]
        for name in ("odometer_m", "run", "forward", "quality", "altitude_m"):
            crossings[name] = strokes[name][owner]
        speed_m_s = np.abs(strokes["end"] - strokes["start"]) / np.maximum(duration_s, 0.01)
        crossings["speed_m_s"] = speed_m_s[owner]
        return crossings

    def _cells_near(self, strokes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every cell of each stroke's bounding box: the stroke's index, east and north."""
        corners = np.stack(
            [
                strokes[end] + side * self._half_width_m * strokes[f"{end}_facing"]
                for end in ("start", "end")
                for side in (1j, -1j)
            ]
        )
        corners = np.floor(np.stack([corners.real, corners.imag]) / CELL_M).astype(np.int64)
        low = corners.min(axis=1)
        width, height = corners.max(axis=1) - low + 1
        count = width * height
        owner = np.repeat(np.arange(len(strokes)), count)
        row, column = np.divmod(np.arange(count.sum()) - (count.cumsum() - count)[owner], width[owner])
        return owner, low[0][owner] + column, low[1][owner] + row
