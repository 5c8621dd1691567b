"""One log by time alone: its passes, its dips, its withheld time and its gaps. None of this needs a fix."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rollwise.job.log import JobLog
from rollwise.job.mapper import HOP_S, TEMPERATURE_REACH_S, Series, readings, verdict_middles_s
from rollwise.job.track import MAX_SILENCE_S
from rollwise.job.weak_spots import BELOW_TARGET, DIP_POINTS, OUTSIDE_CALIBRATION
from rollwise.roller.results import REASONS, STEADY
from rollwise_fw.core import verdict as v

SHORTEST_PASS_S = 2.0
SHORTEST_DIP_WINDOWS = 3
LONGEST_HOLE_S = 10.0  # in the windows of one pass
NO_POSITION = "no position"


class Pass(NamedTuple):
    """A stretch of vibration between two stops of it. NaN or 0 where nothing was measured."""

    number: int
    start_s: float
    duration_s: float
    level: int  # the median
    percent: float
    on_target_share: float  # of the windows with a level
    cmv: float
    temperature_c: float


class Dip(NamedTuple):
    pass_number: int
    start_s: float
    into_pass_s: float
    duration_s: float
    kind: str
    percent: float


class Gap(NamedTuple):
    start_s: float
    duration_s: float
    kind: str


class Timeline:
    def __init__(self, log: JobLog) -> None:
        self.log = log
        self.readings = readings(log.measurements, log.verdicts)
        self.times_s = verdict_middles_s(log.window_utc_s, log.verdicts)
        self.steady = np.isin(self.readings["reason"], STEADY)
        temperatures = Series(np.array([np.nan]), TEMPERATURE_REACH_S)
        temperatures.extend(log.temperatures["utc_s"], log.temperatures["surface_c"])
        self.temperatures_c = temperatures.at(self.times_s)
        ends = [times[[0, -1]] for times in (log.window_utc_s, log.fixes["utc_s"]) if len(times)]
        self.start_s, self.end_s = float(np.min(ends)), float(np.max(ends))
        self._rows = self._rows_of_passes()
        self.passes = [self._pass(number, rows) for number, rows in enumerate(self._rows, 1)]

    def dips(self) -> list[Dip]:
        """Stretches that are clearly weaker than the rest of their pass, or outside the calibration."""
        found = []
        for whole, rows in zip(self.passes, self._rows, strict=True):
            seen, times_s = self.readings[rows], self.times_s[rows]
            lower = seen["percent"] <= whole.percent - DIP_POINTS
            if np.isnan(whole.percent):
                lower = seen["level"] < whole.level
            weak = lower & (seen["band"] == v.UNDER_TARGET)
            for part in _stretches(weak | (seen["reason"] == v.SPECTRUM_OUTSIDE)):
                if (count := part.stop - part.start) >= SHORTEST_DIP_WINDOWS:
                    start_s, lowest = float(times_s[part.start]), np.fmin.reduce(seen["percent"][part])
                    kind = BELOW_TARGET if weak[part].all() else OUTSIDE_CALIBRATION
                    found.append(
                        Dip(whole.number, start_s, start_s - whole.start_s, count * HOP_S, kind, lowest)
                    )
        return found

    def seconds_by_reason(self) -> dict[str | None, float]:
        """The key None is the time with a level."""
        codes, counts = np.unique(self.readings["reason"], return_counts=True)
        names = {v.LEVEL_GIVEN: None} | REASONS
        return {
            names.get(code, f"reason {code}"): count * HOP_S
            for code, count in zip(codes.tolist(), counts.tolist(), strict=True)
        }

    @cached_property
    def gaps(self) -> list[Gap]:
        log = self.log
        gaps = self._silences(log.window_utc_s, 1.5 * HOP_S, HOP_S, "no data from the board")
        if len(log.fixes):
            known = np.isfinite(log.fixes["latitude_deg"])
            # However short it was, a fix that the receiver called lost leaves a hole in the map.
            after_loss = np.diff(np.flatnonzero(np.r_[True, known, True])) > 1
            longest_s = np.where(after_loss, 0, MAX_SILENCE_S)
            gaps += self._silences(log.fixes["utc_s"][known], longest_s, 0, NO_POSITION)
        if len(log.temperatures):
            gaps += self._silences(log.temperatures["utc_s"], 2 * TEMPERATURE_REACH_S, 0, "no temperature")
        return sorted(gaps)

    def unplaced_bands(self) -> np.ndarray:
        """The band of each steady window that had no position."""
        spans_s = [
            (gap.start_s, gap.start_s + gap.duration_s) for gap in self.gaps if gap.kind == NO_POSITION
        ]
        inside = np.searchsorted(np.ravel(spans_s), self.times_s) % 2 == 1
        return self.readings["band"][self.steady & (inside | (len(self.log.fixes) == 0))]

    def _silences(
        self, times_s: np.ndarray, longest_s: float | np.ndarray, step_s: float, kind: str
    ) -> list[Gap]:
        times_s = np.r_[self.start_s, times_s, self.end_s]
        waits_s = np.diff(times_s)
        silent = waits_s > longest_s
        silent[[0, -1]] = waits_s[[0, -1]] > MAX_SILENCE_S  # the streams never start and end together
        return [Gap(times_s[i], waits_s[i] - step_s, kind) for i in np.flatnonzero(silent)]

    def _rows_of_passes(self) -> list[slice]:
        stops = self.readings["reason"] == v.VIBRATION_OFF
        stops[1:] |= np.diff(self.log.window_utc_s) > LONGEST_HOLE_S
        return [rows for rows in _stretches(~stops) if self.steady[rows].sum() * HOP_S >= SHORTEST_PASS_S]

    def _pass(self, number: int, rows: slice) -> Pass:
        seen, times_s = self.readings[rows], self.times_s[rows]
        levels = np.sort(seen["level"][seen["level"] > 0])
        return Pass(
            number=number,
            start_s=float(times_s[0]),
            duration_s=float(times_s[-1] - times_s[0]),
            level=int(levels[(len(levels) - 1) // 2]) if len(levels) else 0,
            percent=median(seen["percent"]),
            on_target_share=float((seen["band"] == v.ON_TARGET).sum() / len(levels))
            if len(levels)
            else np.nan,
            cmv=median(seen["cmv"][self.steady[rows]]),
            temperature_c=median(self.temperatures_c[rows]),
        )


def median(values: np.ndarray) -> float:
    """Of the values that are known; NaN if none is."""
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan


def _stretches(mask: np.ndarray) -> list[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(start, end) for start, end in edges.reshape(-1, 2).tolist()]
