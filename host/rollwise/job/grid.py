"""The state of every cell that has been rolled. Only tiles that the drum has touched take memory."""

import numpy as np

from rollwise.job.sweep import CELL_M, NO_WINDOW
from rollwise.roller.results import STEADY

__all__ = ["CELL", "CELL_M", "Grid"]

CELL = np.dtype(
    [
        ("east", "i4"),  # the cell reaches from east * CELL_M to (east + 1) * CELL_M
        ("north", "i4"),
        ("passes", "u2"),
        ("level", "u1"),  # these four are from the last pass that gave a level; 0 or NaN if none did
        ("band", "u1"),
        ("percent", "f4"),
        ("level_pass", "u2"),
        ("reason", "u1"),  # of the last pass that said something of the mat, or else of the last pass
        ("cmv", "f4"),  # the last that was measured under steady vibration
        ("first_temperature_c", "f4"),
        ("last_temperature_c", "f4"),
        ("last_crossing", "i8"),  # its index among all that the grid was given
    ]
)
_IS_STEADY = np.isin(np.arange(256), STEADY)
_TILE_BITS = 3
_TILE_MASK = (1 << _TILE_BITS) - 1
_MAX_PASSES = 0xFFFF


class Grid:
    def __init__(self) -> None:
        self._tiles: dict[int, int] = {}
        self._cells = np.empty(0, CELL)
        self._crossings = 0

    def cells(self) -> np.ndarray:
        """A copy of every rolled cell."""
        return self._cells[self._cells["passes"] > 0]

    def add(self, crossings: np.ndarray) -> np.ndarray:
        """Take crossings in order of time, number their passes, and return the cells that changed."""
        slots = self._slots(crossings["east"].astype(np.int64), crossings["north"].astype(np.int64))
        cells = self._cells
        order = np.argsort(slots, kind="stable")
        changed, first, count = np.unique(slots[order], return_index=True, return_counts=True)
        number = np.empty(len(slots), np.int64)
        number[order] = np.arange(len(slots)) - np.repeat(first, count) + 1
        number = np.minimum(number + cells["passes"][slots], _MAX_PASSES)
        crossings["pass_number"] = number

        def keep_last(name: str, values: np.ndarray, where: np.ndarray | slice = slice(None)) -> None:
            cells[name][slots[where]] = values[where]  # of repeated indices, NumPy keeps the last

        reading = crossings["reading"]
        steady, levelled = _IS_STEADY[reading["reason"]], reading["level"] > 0
        keep_last("east", crossings["east"])
        keep_last("north", crossings["north"])
        keep_last("passes", number)
        keep_last("last_crossing", self._crossings + np.arange(len(slots)))
        keep_last("first_temperature_c", crossings["temperature_c"], number == 1)
        keep_last("last_temperature_c", crossings["temperature_c"])
        keep_last("reason", reading["reason"], ~_IS_STEADY[cells["reason"][slots]])
        keep_last("reason", reading["reason"], steady)
        keep_last("cmv", reading["cmv"], steady & np.isfinite(reading["cmv"]))
        keep_last("level_pass", number, levelled)
        for name in ("level", "band", "percent"):
            keep_last(name, reading[name], levelled)
        self._crossings += len(slots)
        return cells[changed]

    def _slots(self, east: np.ndarray, north: np.ndarray) -> np.ndarray:
        keys, which = np.unique((north >> _TILE_BITS << 32) + (east >> _TILE_BITS), return_inverse=True)
        tiles = np.array([self._tiles.setdefault(key, len(self._tiles)) for key in keys.tolist()], np.int64)
        needed = len(self._tiles) << 2 * _TILE_BITS
        if needed > len(self._cells):
            blank = np.zeros(max(needed - len(self._cells), len(self._cells) // 2), CELL)
            blank["percent"] = blank["cmv"] = np.nan
            blank["reason"] = NO_WINDOW
            self._cells = np.concatenate([self._cells, blank])
        return (tiles[which] << 2 * _TILE_BITS) + ((north & _TILE_MASK) << _TILE_BITS) + (east & _TILE_MASK)
