"""Patches of cells that need a second look, each located at its weakest part."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph

from rollwise.job.sweep import CELL_M, cell_keys, centres, find_keys
from rollwise_fw.core import verdict as v

MIN_CELLS = 9  # more than one window covers
DIP_POINTS = 1.0  # a part this much weaker than its patch is a spot of its own
STEADY_HZ = 1.0
LOW_CMV_SHARE = 0.6  # of the median of the cells with as many passes

BELOW_TARGET, OUTSIDE_CALIBRATION, LOW_CMV = KINDS = (
    "below target",
    "no level: outside calibration",
    "no level: low CMV",
)


class WeakSpot(NamedTuple):
    east_m: float
    north_m: float
    area_m2: float
    kind: str
    percent: float  # this and the rest are of the cell at that place; NaN or 0 where it has none
    level: int
    cmv: float
    passes: int
    judged_on_pass: int  # later passes, if any, gave no level here
    utc_s: float  # of the last pass


def weak_spots(cells: np.ndarray, crossings: np.ndarray, target_passes: int) -> list[WeakSpot]:
    """First the spots that stayed weak although they had their passes, and among those the weakest first.

    `cells` are in order of their keys.
    """
    cells = _with_jolts(cells, crossings)
    usual_cmv = _usual_cmv(cells)
    kinds = _kinds(cells, usual_cmv)
    weak = np.flatnonzero(kinds >= 0)
    strength = _smoothed(cells[weak], _strength(cells[weak], kinds[weak], usual_cmv[weak]))
    weak, strength = weak[np.isfinite(strength)], strength[np.isfinite(strength)]
    patch = _patches(cells[weak])
    large = np.bincount(patch)[patch] >= MIN_CELLS
    if not large.any():
        return []
    cells, kinds, strength, patch = (
        cells[weak[large]],
        kinds[weak[large]],
        strength[large],
        _renumbered(patch[large]),
    )
    patch_cells = np.bincount(patch)
    typical = _quantile(strength, patch, 0.5)[patch]
    lowest = _quantile(strength, patch, 0)[patch]
    inside = np.flatnonzero(strength <= typical - np.minimum((typical - lowest) / 2, DIP_POINTS))
    core = _patches(cells[inside])
    order = np.argsort(core, kind="stable")
    cores = np.split(inside[order], np.cumsum(np.bincount(core))[:-1])
    core_lowest = _quantile(strength[inside], core, 0)

    ranked, listed = [], set()
    for index in np.lexsort((-np.bincount(core), core_lowest)).tolist():
        members = cores[index]
        own = patch[members[0]]
        deep = len(members) >= MIN_CELLS and core_lowest[index] <= typical[members[0]] - DIP_POINTS
        if own not in listed or deep:
            area_cells = len(members) if own in listed else int(patch_cells[own])
            ranked.append(_spot(cells[members], kinds[members], area_cells, crossings))
            listed.add(own)
    return sorted(ranked, key=lambda spot: spot.judged_on_pass < target_passes)


def _with_jolts(cells: np.ndarray, crossings: np.ndarray) -> np.ndarray:
    """A sudden soft spot changes the drum's amplitude as a ramp does, but not its frequency. Keep its CMV."""
    last = crossings["reading"][cells["last_crossing"]]
    steady_hz = last["frequency_hz"][np.isfinite(cells["cmv"] + last["frequency_hz"])]
    if not len(steady_hz):
        return cells
    jolted = (cells["reason"] == v.RAMPING) & (
        np.abs(last["frequency_hz"] - np.median(steady_hz)) < STEADY_HZ
    )
    cells = cells.copy()
    cells["cmv"][jolted] = last["cmv"][jolted]
    return cells


def _usual_cmv(cells: np.ndarray) -> np.ndarray:
    measured, usual = np.isfinite(cells["cmv"]), np.full(len(cells), np.nan)
    if measured.any():
        group = _renumbered(cells["passes"][measured])
        usual[measured] = _quantile(cells["cmv"][measured], group, 0.5)[group]
    return usual


def _kinds(cells: np.ndarray, usual_cmv: np.ndarray) -> np.ndarray:
    """An index into KINDS, or -1. A mat too soft for the model to judge must not pass for a good one."""
    unjudged = (cells["level"] == 0) & (cells["reason"] != v.DOUBLE_JUMP)
    tests = [
        cells["band"] == v.UNDER_TARGET,
        unjudged & (cells["reason"] == v.SPECTRUM_OUTSIDE),
        unjudged & (cells["cmv"] < LOW_CMV_SHARE * usual_cmv),
    ]
    return np.select(tests, range(len(KINDS)), -1)


def _strength(cells: np.ndarray, kinds: np.ndarray, usual_cmv: np.ndarray) -> np.ndarray:
    """Percent, or the level of a model that only classifies.

    Cells with neither come below all others if their CMV is low, and else above.
    """
    judged = kinds == 0
    estimated = np.isfinite(cells["percent"][judged]).all()
    strength = cells["percent" if estimated else "level"].astype(float)
    known = strength[judged] if judged.any() else np.zeros(1)
    soft = cells["cmv"] < LOW_CMV_SHARE * usual_cmv
    return np.where(judged, strength, np.where(soft, known.min() - DIP_POINTS, known.max()))


def _smoothed(cells: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """The median of nine cells, of which those that are not weak count as infinitely strong.

    This drops the slivers that a single pass leaves along the edge of a lane.
    """
    around = _neighbours(cells, [(east, north) for east in (-1, 0, 1) for north in (-1, 0, 1)])
    return np.partition(np.append(strength, np.inf)[around], 4, axis=0)[4]


def _neighbours(cells: np.ndarray, steps: list[tuple[int, int]]) -> np.ndarray:
    """For each step, the index of the cell that lies that far from each cell, or -1."""
    keys = cell_keys(cells)
    return np.array([find_keys(keys, keys + (north << 32) + east) for east, north in steps])


def _spot(core: np.ndarray, kinds: np.ndarray, area_cells: int, crossings: np.ndarray) -> WeakSpot:
    points = centres(core)
    nearest = np.abs(points - points.mean()).argmin()
    cell, judged = core[nearest], kinds[nearest] == 0
    # The middle of a bent patch may lie off it.
    point = complex(points.mean() if abs(points[nearest] - points.mean()) < CELL_M else points[nearest])
    return WeakSpot(
        east_m=point.real,
        north_m=point.imag,
        area_m2=float(area_cells * CELL_M**2),
        kind=KINDS[kinds[nearest]],
        percent=float(cell["percent"]),
        level=int(cell["level"]),
        cmv=float(cell["cmv"]),
        passes=int(cell["passes"]),
        judged_on_pass=int(cell["level_pass" if judged else "passes"]),
        utc_s=float(crossings["utc_s"][cell["last_crossing"]]),
    )


def _patches(cells: np.ndarray) -> np.ndarray:
    """Number the groups of cells that touch, at a side or a corner."""
    if not len(cells):
        return np.empty(0, int)
    around = _neighbours(cells, [(1, 0), (-1, 1), (0, 1), (1, 1)])
    pairs = (around >= 0).nonzero()[1], around[around >= 0]
    links = coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(len(cells), len(cells)))
    return csgraph.connected_components(links, directed=False)[1]


def _renumbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _quantile(values: np.ndarray, groups: np.ndarray, share: float) -> np.ndarray:
    """For each group from 0 up, the value that this share of its others lie below."""
    counts = np.bincount(groups)
    return values[np.lexsort((values, groups))[counts.cumsum() - counts + (share * counts).astype(int)]]
