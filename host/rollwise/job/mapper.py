"""Joins one roller's fixes, windows and temperatures into crossings for the grid.

    changed_cells = grid.add(mapper.feed(fixes, window_utc_s, measurements, verdicts, temperatures))

The batches may be of any size: a quarter of a second on the display, or a whole log in the report.
"""

import math

import numpy as np

from rollwise.job.projection import Projection
from rollwise.job.settings import JobSettings
from rollwise.job.sweep import CROSSING, NO_WINDOW, READING, Sweep
from rollwise.job.track import Pose, Track
from rollwise.roller.results import quantities
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v

WINDOW_S = m.WINDOW / m.RATE_HZ
HOP_S = m.HOP / m.RATE_HZ
WINDOW_REACH_S = 0.6  # half the longest step between the middles of successive verdicts
TEMPERATURE_REACH_S = 2.0
PATIENCE_S = 3.0  # for the verdict that belongs to a crossing
MEMORY_S = 60.0  # longer than the track ever holds a stroke back
FIXES_AT_ONCE = 4000


def verdict_middles_s(window_utc_s: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
    """The middle of the time that each verdict was smoothed over."""
    return window_utc_s - (WINDOW_S + HOP_S * (np.maximum(verdicts[:, v.SMOOTHED], 1) - 1)) / 2


class Series:
    """Values in order of time, which can be looked up by the nearest time."""

    def __init__(self, blank: np.ndarray, reach_s: float) -> None:
        self.times_s, self._values = np.empty(0), blank[:0]
        self._blank, self._reach_s = blank, reach_s

    def extend(self, times_s: np.ndarray, values: np.ndarray) -> None:
        times_s = np.concatenate([self.times_s, times_s])
        order = np.argsort(times_s, kind="stable")
        self.times_s, self._values = times_s[order], np.concatenate([self._values, values])[order]

    def forget_before(self, time_s: float) -> None:
        first = np.searchsorted(self.times_s, time_s)
        self.times_s, self._values = self.times_s[first:], self._values[first:]

    def at(self, times_s: np.ndarray) -> np.ndarray:
        if not len(self.times_s):
            return self._blank.repeat(len(times_s))
        later = np.minimum(np.searchsorted(self.times_s, times_s), len(self.times_s) - 1)
        earlier = np.maximum(later - 1, 0)
        nearest = np.where(times_s - self.times_s[earlier] < self.times_s[later] - times_s, earlier, later)
        values = self._values[nearest]
        values[np.abs(self.times_s[nearest] - times_s) > self._reach_s] = self._blank
        return values


def readings(measurements: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
    """A READING for each window."""
    rows = np.zeros(len(verdicts), READING)
    rows["level"], rows["band"], rows["reason"] = verdicts[:, [v.LEVEL, v.BAND, v.REASON]].T
    for name, values in quantities(measurements, verdicts).items():
        if name in (READING.names or ()):
            rows[name] = values
    return rows


class Mapper:
    def __init__(
        self, settings: JobSettings, projection: Projection | None = None, facing: complex | None = None
    ) -> None:
        """With no projection, the first position chooses one."""
        self.settings, self.projection = settings, projection
        self._track = Track(settings, facing)
        self._sweep = Sweep(settings.drum_width_m)
        nothing = np.array([(0, 0, NO_WINDOW, *[np.nan] * 5)], READING)
        self._verdicts = Series(nothing, WINDOW_REACH_S)
        self._windows = Series(nothing, WINDOW_REACH_S)
        self._temperatures = Series(np.array([np.nan], np.float32), TEMPERATURE_REACH_S)
        self._waiting = np.empty(0, CROSSING)
        self._now_s = -math.inf

    @property
    def drum(self) -> Pose | None:
        return self._track.drum

    def followed_by(self, settings: JobSettings) -> "Mapper":
        """For the same roller with another geometry. It still faces as it did, unless the user says anew."""
        said_anew = settings.starts_in_reverse != self.settings.starts_in_reverse
        return Mapper(settings, self.projection, None if said_anew else self._track.facing)

    def feed(
        self,
        fixes: np.ndarray,
        window_utc_s: np.ndarray,
        measurements: np.ndarray,
        verdicts: np.ndarray,
        temperatures: np.ndarray,
    ) -> np.ndarray:
        """Take the next rows, as a JobLog holds them, and return the crossings that are now complete."""
        if len(window_utc_s):
            rows = readings(measurements, verdicts)
            self._verdicts.extend(verdict_middles_s(window_utc_s, verdicts), rows)
            self._windows.extend(window_utc_s - WINDOW_S / 2, rows)
        if len(temperatures):
            self._temperatures.extend(temperatures["utc_s"], temperatures["surface_c"].astype(np.float32))
        latest = (*fixes["utc_s"][-1:], *window_utc_s[-1:], *temperatures["utc_s"][-1:])
        self._now_s = max((self._now_s, *latest))
        starts = range(0, len(fixes), FIXES_AT_ONCE)
        new = [self._cross(fixes[start : start + FIXES_AT_ONCE]) for start in starts]
        return self._release(new, self._now_s)

    def finish(self) -> np.ndarray:
        """Return the crossings that were still held back, when no more rows will come."""
        return self._release([], math.inf)

    def _cross(self, fixes: np.ndarray) -> np.ndarray:
        latitude_deg, longitude_deg = fixes["latitude_deg"], fixes["longitude_deg"]
        if self.projection is None:
            known = np.flatnonzero(np.isfinite(latitude_deg + longitude_deg))
            if not len(known):
                return np.empty(0, CROSSING)
            self.projection = Projection.around(latitude_deg.item(known[0]), longitude_deg.item(known[0]))
        return self._sweep.feed(
            self._track.feed(fixes, self.projection.to_metres(latitude_deg, longitude_deg))
        )

    def _release(self, new: list[np.ndarray], now_s: float) -> np.ndarray:
        last = self._sweep.feed(self._track.wait_until(now_s))
        crossings = np.concatenate([self._waiting, *new, last])
        judged_s = max((now_s - PATIENCE_S, *self._verdicts.times_s[-1:]))
        ready = np.searchsorted(crossings["utc_s"], judged_s, side="right")
        crossings, self._waiting = crossings[:ready], crossings[ready:].copy()
        for start in range(0, ready, 100_000):
            self._measure(crossings[start : start + 100_000])
        for series in (self._verdicts, self._windows, self._temperatures):
            series.forget_before(self._now_s - MEMORY_S)
        return crossings

    def _measure(self, crossings: np.ndarray) -> None:
        utc_s = crossings["utc_s"].copy()
        reading, window = self._verdicts.at(utc_s), self._windows.at(utc_s)
        # These are not smoothed, so they lie at the middle of their own window.
        for name in ("cmv", "rmv", "frequency_hz", "amplitude_mm"):
            reading[name] = window[name]
        crossings["reading"] = reading
        crossings["temperature_c"] = self._temperatures.at(utc_s)
