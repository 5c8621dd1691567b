"""How long `rollwise report` takes, on logs of made-up shifts.

python -m tools.bench.report [--hours 100]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from rollwise.job.log import LogWriter
from rollwise.job.nmea import Fix
from rollwise.job.projection import Projection
from rollwise.job.settings import JobSettings
from rollwise.roller.model import RollerModel
from rollwise.roller.windows import Windows, measure_blocks
from rollwise.sim.job import Job, simulate_job
from tools.bench.running import rollwise
from tools.bench.targets import show

START_S = 1_781_500_000.0
FIX_HZ = 10
SPEED_M_S = 1.4
PASS_M = 60.0
PASSES = 7
LANE_STEP_M = 1.8
TARGET_S, TARGET_MB, TARGET_PAGE_MB = 20, 1000, 10


def route(hours: float, shuttling: bool) -> np.ndarray:
    """The antenna on a winding, diagonal road: seven passes on each of two lanes, or one pass straight on."""
    travelled_m = np.arange(round(hours * 3600 * FIX_HZ)) * SPEED_M_S / FIX_HZ
    station_m, left_m = travelled_m, 0.0
    if shuttling:
        number, into_m = np.divmod(travelled_m, PASS_M)
        # Sets of fifteen passes end one length farther on. The roller changes lane over a whole pass.
        block, number = np.divmod(number, 2 * PASSES + 1)
        station_m = block * PASS_M + np.where(number % 2, PASS_M - into_m, into_m)
        left_m = LANE_STEP_M * np.interp(number + into_m / PASS_M, [7, 7.3, 14.7, 15], [0, 1, 1, 0])
    points = (station_m + 1j * (left_m + 120 * np.sin(station_m / 400))) * np.exp(0.7j)
    noise_m = np.random.default_rng(0).normal(0, 0.015, (len(points), 2))
    return np.column_stack([points.real, points.imag]) + noise_m + [400_000, 4_400_000]


def write_shift(path: Path, hours: float, shuttling: bool = True) -> None:
    """The windows of one simulated lane repeat, out of step with the route, so the maps are patchy."""
    model = RollerModel.load("demo")
    measurements = Windows.join(measure_blocks(simulate_job(job=Job(lanes=1)).blocks())).measurements
    verdicts = model.score(measurements)
    degrees = Projection(17, north=True).to_degrees(route(hours, shuttling))
    with LogWriter(path, JobSettings(drum_ahead_m=1.2, target_passes=PASSES), model.card) as log:
        for second in range(round(hours * 3600)):
            for index in range(4 * second, 4 * second + 4):
                row = index % len(verdicts)
                log.add_window(START_S + index / 4, measurements[row], verdicts[row])
            fixes = degrees[FIX_HZ * second : FIX_HZ * (second + 1)].tolist()
            for index, (longitude_deg, latitude_deg) in enumerate(fixes):
                log.add_fix(Fix(START_S + second + index / FIX_HZ, latitude_deg, longitude_deg, 250.0, 4, 18))
            log.add_temperature(START_S + second, 145 - second % 300 / 5)
            if second % 10 == 0:
                log.flush()


def measure(label: str, log: Path, shifts: float, *options: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        cost = rollwise("report", log, "--out", out, *options)
        page_mb = Path(out, "report.html").stat().st_size / 1e6
        exports_mb = sum(path.stat().st_size for path in Path(out).iterdir()) / 1e6 - page_mb
    most_s, most_mb = TARGET_S * max(shifts, 1), TARGET_MB * max(shifts, 1)
    show(
        f"report, {label}: {cost}, page {page_mb:.1f} MB, exports {exports_mb:.0f} MB",
        f"{most_s:g} s, {most_mb:g} MB, page {TARGET_PAGE_MB} MB",
        cost.seconds < most_s and cost.peak_mb < most_mb and page_mb < TARGET_PAGE_MB,
    )


def main(hours: float = 10) -> None:
    with tempfile.TemporaryDirectory() as folder:
        short, shift, straight = (Path(folder, f"{name}.rwlog") for name in ("short", "shift", "straight"))
        write_shift(short, 0.1)
        measure("6 minutes", short, 0.01)
        write_shift(shift, hours)
        measure(f"{hours:g} hours", shift, hours / 10)
        if hours <= 10:
            measure(f"{hours:g} hours, scored again", shift, 1, "--model", "demo")
            write_shift(straight, hours, shuttling=False)
            measure(f"{hours:g} hours in one long pass", straight, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10)
    main(parser.parse_args().hours)
