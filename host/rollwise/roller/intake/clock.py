"""The rate and the dropped samples of a column of times.

Times are rounded, or stamped late, so one long step proves nothing. A dropped sample differs in that
every later time stays late. We call that lateness, counted in samples, the lag.
"""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.roller.intake.channels import words
from rollwise.roller.intake.source import Chunk

MIN_RATE_HZ = 200
MAX_RATE_HZ = 1_000_000
MAX_GAP_S = 3600
MAX_HOURS = 24

_DAY_S = 86400
_SPAN = 256  # samples over which a rough clock's lag is averaged
_UNITS_S = {
    r"ms|msecs?|millis(econds?)?": 1e-3,
    r"[uμ]s|[uμ]secs?|micros(econds?)?": 1e-6,
    r"ns|nanos(econds?)?": 1e-9,
    r"s|secs?|seconds?": 1.0,
    r"min(utes?)?": 60.0,
    r"h|hours?": 3600.0,
}


def check_rate(path: Path, rate_hz: float) -> float:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise RollwiseError(
            f"{path}: a rate of {rate_hz:g} Hz is outside the limits of {MIN_RATE_HZ} to {MAX_RATE_HZ:,} Hz. "
            "Check the rate, or record at 2,000 Hz or more."
        )
    return float(round(rate_hz)) if abs(rate_hz - round(rate_hz)) < 5e-5 * rate_hz else rate_hz


def check_length(path: Path, samples: float, rate_hz: float) -> None:
    if samples > MAX_HOURS * 3600 * rate_hz:
        raise RollwiseError(f"{path} is longer than the limit of {MAX_HOURS} hours. Split it.")


def _steps(path: Path, times: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
    """`place` names the row at the end of a step."""
    steps = np.diff(times)
    if len(steps) and steps.min() < 0:
        midnight = (times[:-1] > _DAY_S - 60) & (times[:-1] <= _DAY_S) & (times[1:] < 60)
        steps[midnight] += _DAY_S
        if steps.min() < 0:
            raise RollwiseError(
                f"{path}, {place(int((steps < 0).argmax()))}: the time goes backwards. "
                "Sort the rows by time, or split recordings that were joined."
            )
    return steps


def _is_fine(steps: np.ndarray) -> bool:
    """Whether single steps can be trusted: rounding and jitter make short steps too, and drops never do."""
    shortest, usual = np.percentile(steps, [1, 50])
    return bool(shortest > 0.7 * usual > 0)


def _missing_by_fine_clock(steps: np.ndarray) -> np.ndarray:
    """`steps` are in samples, as is the result: how many are missing in each step."""
    missing = np.zeros(len(steps), np.int64)
    long = np.flatnonzero(steps > 1.5)
    if len(long):
        lag = np.concatenate([[0], np.cumsum(steps - 1)])
        after = lag[np.minimum(long[:, None] + np.arange(1, 9), len(steps))].min(axis=1)
        before = np.maximum(lag[long], lag[np.maximum(long - 1, 0)])
        missing[long] = np.maximum(np.rint(after - before), 0)
    return missing


def _plain_gaps(steps: np.ndarray) -> np.ndarray:
    return steps > 2.5 * np.percentile(steps, 99)


def _lag_rises(steps: np.ndarray) -> np.ndarray:
    """The mean of the `_SPAN` times after a step less that of those before it, wherever both exist."""
    sums = np.cumsum(np.concatenate([[0, 0], np.cumsum(steps)]))
    return (sums[2 * _SPAN :] - 2 * sums[_SPAN:-_SPAN] + sums[: -2 * _SPAN]) / _SPAN


def _missing_by_rough_clock(steps: np.ndarray) -> np.ndarray:
    missing = np.zeros(len(steps), np.int64)
    lag = np.concatenate([[0], np.cumsum(steps - 1)])
    for at in np.flatnonzero(_plain_gaps(steps) & (steps > 4)):
        lasting = lag[at + 1 : at + _SPAN].min() - lag[max(0, at - _SPAN) : at + 1].min()
        missing[at] = max(0, round(min(lasting, steps[at] - 1)))
    rises = _lag_rises(steps - 1 - missing)
    if len(rises):
        rises -= np.median(rises)
        noise = 1.5 * np.median(np.abs(rises))
        high = np.flatnonzero(rises > max(0.7, 7 * noise))
        for run in np.split(high, np.flatnonzero(np.diff(high) > _SPAN // 2) + 1) if len(high) else ():
            peak = run[rises[run].argmax()]
            missing[peak + _SPAN - 1] += round(rises[peak])
    return missing


def _strays(steps: np.ndarray) -> bool:
    """Whether some stretch runs 3 % off the rate, which is more than rounding or a clock's drift explains."""
    stretches = np.array_split(steps, max(1, len(steps) // (4 * _SPAN)))
    return any(abs(part.sum() - len(part)) > 0.03 * len(part) + 4 * np.abs(part).max() for part in stretches)


def _period(steps: np.ndarray) -> float:
    """The time between samples in the column's own unit, or 0 if the column is too coarse to tell."""
    if _is_fine(steps):
        period = steps[steps < 1.5 * np.median(steps)].mean()
        missing = _missing_by_fine_clock(steps / period)
    else:
        ordinary = steps[~_plain_gaps(steps)]
        rises = _lag_rises(ordinary)
        period = np.median(rises) / _SPAN if len(rises) else ordinary.mean()
        if period <= 0:
            return 0
        missing = _missing_by_rough_clock(steps / period)
    # A straight line through each unbroken stretch, all with one slope: a gap's length is only estimated.
    stretch = np.concatenate([[0], np.cumsum(missing > 0)])
    counts, times = np.arange(len(stretch), dtype=float), np.concatenate([[0], np.cumsum(steps)])
    counts -= (np.bincount(stretch, counts) / np.bincount(stretch))[stretch]
    return float((counts * times).sum() / (counts * counts).sum())


def measure(path: Path, name: str, chunk: Chunk, given_hz: float | None) -> tuple[float, float | None]:
    """The rate, and the step of the chunk's last column. That is None if it is too coarse to show gaps."""
    times = chunk.values[-1]
    period = _period(_steps(path, times, lambda index: chunk.place(index + 1)))
    stated = [unit_s for unit, unit_s in _UNITS_S.items() if re.search(rf"\b({unit})\b", words(name))]
    since_1970 = [unit_s for unit_s in _UNITS_S.values() if 1e9 < times[0] * unit_s < 4e9]
    unit_s = (since_1970 or stated or [1.0])[0]
    if period and 1.0001 / (period * unit_s) >= MIN_RATE_HZ:
        return check_rate(path, max(MIN_RATE_HZ, 1 / (period * unit_s))), period
    if given_hz and not (period and stated):
        return check_rate(path, given_hz), period or None
    if not period:
        raise RollwiseError(
            f"{path}: the times in '{name}' are too coarse to tell the rate. Give it with --rate."
        )
    raise RollwiseError(
        f"{path}: '{name}' steps by {period:.6g}, a rate of {1 / (period * unit_s):.4g} Hz, and the least is "
        f"{MIN_RATE_HZ} Hz. If its unit is not seconds, name it time_ms or time_us"
        f"{'' if stated else ', or give --rate'}."
    )


class GapFinder:
    """Follows a column of times from chunk to chunk."""

    def __init__(self, path: Path, period: float, rate_hz: float) -> None:
        self._path, self._period, self._rate_hz = path, period, rate_hz
        self._last = np.empty(0)
        self._elapsed = 0.0  # in samples
        self._recent = np.empty(0)  # the latest steps, in samples, with their gaps taken out

    def missing_before(self, times: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
        """How many samples were dropped before each of these."""
        previous = self._last if len(self._last) else times[:1] - self._period
        fresh = _steps(self._path, np.concatenate([previous, times]), place) / self._period
        self._last = times[-1:]
        self._elapsed += fresh.sum()
        self._check_limits(fresh, place)
        if fresh.min() > 0.97 and fresh.max() < 1.03:
            self._recent = fresh[-2 * _SPAN :]
            return np.zeros(len(times), np.int64)
        steps = np.concatenate([self._recent, fresh])
        found = (_missing_by_fine_clock if _is_fine(steps) else _missing_by_rough_clock)(steps)
        missing = found[len(self._recent) :]
        missing[0] += found[: len(self._recent)].sum()  # seen only now that the times after it are here
        self._recent = (steps - found)[-2 * _SPAN :]
        if _strays(fresh - missing):
            raise RollwiseError(
                f"{self._path}: the sample rate changes between {place(0)} and {place(len(times) - 1)}. "
                "Split the recording there."
            )
        return missing

    def _check_limits(self, steps: np.ndarray, place: Callable[[int], str]) -> None:
        if steps.max() > MAX_GAP_S * self._rate_hz:
            raise RollwiseError(
                f"{self._path}, {place(int(steps.argmax()))}: the time jumps by more than the limit of "
                f"{MAX_GAP_S} s. Correct it, or split the recording there."
            )
        check_length(self._path, self._elapsed, self._rate_hz)
