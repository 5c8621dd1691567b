"""Tracks of known geometry, as rows of fixes."""

from itertools import pairwise

import numpy as np
from pyproj import Transformer

from rollwise.job import log_format
from rollwise.job.grid import Grid
from rollwise.job.mapper import Mapper
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v

ORIGIN = 500_010.0 + 4_400_010.0j  # UTM zone 17N
START_S = 1_780_000_000.0
TYPES = {name: log_format.row_type(columns) for name, columns in log_format.tables().items()}
NO_WINDOWS = np.empty(0), np.empty((0, m.SIZE), np.int16), np.empty((0, v.SIZE), np.int16)
NO_TEMPERATURES = np.empty(0, TYPES["temperatures"])


def path(*corners, speed=1.25, rate=10):
    """Points along straight lines, with each corner among them."""
    pieces = [
        np.linspace(a, b, round(abs(b - a) / speed * rate), endpoint=False) for a, b in pairwise(corners)
    ]
    return np.concatenate([*pieces, [corners[-1]]]).astype(complex)


def fixes_along(points, quality=4, rate=10, noise=0.0, start_s=START_S):
    random = np.random.default_rng(1)
    points = ORIGIN + points + random.normal(0, noise, (len(points), 2)) @ [1, 1j]
    fixes = np.zeros(len(points), TYPES["fixes"])
    fixes["utc_s"] = start_s + np.arange(len(points)) / rate
    to_degrees = Transformer.from_crs(32617, 4326, always_xy=True)
    fixes["longitude_deg"], fixes["latitude_deg"] = to_degrees.transform(points.real, points.imag)
    fixes["quality"], fixes["altitude_m"] = quality, 250
    return fixes


def rolled(settings, fixes, windows=NO_WINDOWS, temperatures=NO_TEMPERATURES):
    mapper, grid = Mapper(settings), Grid()
    grid.add(mapper.feed(fixes, *windows, temperatures))
    grid.add(mapper.finish())
    return grid.cells()
