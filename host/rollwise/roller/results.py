"""From the integer cells of measurements and verdicts to the quantities that users read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rollwise.units import GRAVITY_M_S2
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v

REASONS = {
    v.GAP: "gap",
    v.DEAD_SENSOR: "dead sensor",
    v.CLIPPING: "clipping",
    v.VIBRATION_OFF: "vibration off",
    v.RAMPING: "ramping",
    v.LOOSE_SENSOR: "loose sensor",
    v.DOUBLE_JUMP: "double jump",
    v.UNCALIBRATED: "uncalibrated",
    v.FREQUENCY_OUTSIDE: "frequency outside calibration",
    v.SPECTRUM_OUTSIDE: "spectrum outside calibration",
    v.CAB_MISSING: "cab sensor missing",
    v.SELF_TEST_FAILED: "self-test failed",
    v.AMPLITUDE_OUTSIDE: "amplitude outside calibration",
}
# The drum was vibrating steadily and the sensor was sound.
STEADY = (
    v.LEVEL_GIVEN,
    v.DOUBLE_JUMP,
    v.UNCALIBRATED,
    v.FREQUENCY_OUTSIDE,
    v.SPECTRUM_OUTSIDE,
    v.AMPLITUDE_OUTSIDE,
    v.CAB_MISSING,
)
_NO_VIBRATION_MEASURED = (v.GAP, v.DEAD_SENSOR, v.VIBRATION_OFF, v.SELF_TEST_FAILED)


class Result(NamedTuple):
    """One window. `_asdict()` is the JSON line of `classify` and `monitor`."""

    recording: str | None
    time_s: float  # the window's end
    level: int | None
    withheld: str | None
    percent: float | None
    percent_low: float | None
    percent_high: float | None
    frequency_hz: float | None
    cmv: float | None
    ccv: float | None
    rmv: float | None
    amplitude_mm: float | None
    simulated: bool  # the model was trained on simulated data


def quantities(measurements: np.ndarray, verdicts: np.ndarray) -> dict[str, np.ndarray]:
    """The float fields of `Result`, one array each, for rows of cells. NaN where there is no value."""

    def line(order: float) -> np.ndarray:
        return np.exp2(measurements[:, m.drum_cell(order)] / m.LOG_ONE)

    vibrating = ~np.isin(verdicts[:, v.REASON], _NO_VIBRATION_MEASURED)
    frequency_hz = np.where(vibrating, measurements[:, m.FREQUENCY_CHZ] / 100, np.nan)
    accel_m_s2 = np.exp2(measurements[:, m.AMPLITUDE] / m.LOG_ONE) / m.COUNTS_PER_G * GRAVITY_M_S2
    accel_m_s2[measurements[:, m.FLAGS] & m.NO_UNIT != 0] = np.nan
    estimate = np.where(verdicts[:, [v.PERCENT_X100]] > 0, verdicts / 100, np.nan)
    ccv = 100 * sum(line(order) for order in (0.5, 1.5, 2, 2.5, 3)) / (line(0.5) + 1)
    return {
        "percent": estimate[:, v.PERCENT_X100],
        "percent_low": estimate[:, v.LOW_X100],
        "percent_high": estimate[:, v.HIGH_X100],
        "frequency_hz": frequency_hz,
        "cmv": np.where(vibrating, 300 * line(2), np.nan).round(2),
        "ccv": np.where(vibrating, ccv, np.nan).round(2),
        "rmv": np.where(vibrating, 300 * line(0.5), np.nan).round(2),
        "amplitude_mm": (1000 * accel_m_s2 / (2 * np.pi * frequency_hz) ** 2).round(3),
    }


def results(
    recording: str | None,
    times_s: Sequence[float],
    measurements: np.ndarray,
    verdicts: np.ndarray,
    simulated: bool,
) -> Iterator[Result]:
    table = np.column_stack(list(quantities(measurements, verdicts).values()))
    rows = table.astype(object)
    rows[np.isnan(table)] = None
    for time_s, verdict, row in zip(times_s, verdicts.tolist(), rows.tolist(), strict=True):
        withheld = REASONS.get(verdict[v.REASON])
        yield Result(
            recording, round(time_s, 3), verdict[v.LEVEL] or None, withheld, *row, simulated=simulated
        )
