"""A simulated strip as the files that a crew would bring back from one."""

from pathlib import Path

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.files import atomic_folder, write_atomically
from rollwise.progress import Progress, silent
from rollwise.roller.recordings import write_recording
from rollwise.sim import gauge
from rollwise.sim.strip import SimulatedPass, StripPlan, simulate_strip
from rollwise.tables import csv_text, read_table

PASS_COLUMNS = ("recording", "lane", "pass", "compaction_percent", "simulated")
READING_COLUMNS = ("recording", "lane", "pass", "reading_kg_m3", "temperature_c", "moisture", "simulated")


def refuse_real_strip(folder: Path) -> None:
    """Simulated files may replace simulated files, and nothing else."""
    tables = [
        folder / name for name in ("passes.csv", "readings.csv", "gauge.csv") if (folder / name).exists()
    ]
    real = [path for path in tables if not read_table(path).find("simulated")]
    if not tables:
        real = list(folder.glob("lane*-pass*.csv"))
    if real:
        raise RollwiseError(f"{real[0]} is not simulated, and would be replaced. Give --out another folder.")


def write_strip(folder: Path, seed: int, plan: StripPlan, progress: Progress = silent) -> None:
    """Recordings, `passes.csv`, the same passes as raw gauge readings, and the gauge's calibration table."""
    rng = np.random.default_rng([seed, 0])
    labelled, gauged = [], []
    with atomic_folder(folder) as scratch:
        for one in simulate_strip(seed, plan):
            identity = (f"lane{one.lane}-pass{one.number:02}.csv", one.lane, one.number)
            write_recording(scratch / identity[0], one.drum_g, one.cab_g)
            labelled.append((*identity, round(float(one.label_percent), 2), "true"))
            gauged += [(*identity, *spot, "true") for spot in _raw_readings(one, rng)]
            progress(len(labelled), plan.lanes * plan.passes)
        table = gauge.gauge_table(seed)
        cores = zip(*(column.tolist() for column in table.values()), strict=True)
        write_atomically(scratch / "passes.csv", csv_text(PASS_COLUMNS, labelled))
        write_atomically(scratch / "readings.csv", csv_text(READING_COLUMNS, gauged))
        write_atomically(scratch / "gauge.csv", csv_text(list(table), cores))


def _raw_readings(one: SimulatedPass, rng: np.random.Generator) -> list[list[float]]:
    spots = len(one.spot_percent)
    temperature_c, moisture = rng.normal(one.temperature_c, 2, spots), rng.uniform(4, 9, spots)
    density_kg_m3 = one.spot_percent / 100 * gauge.REFERENCE_DENSITY_KG_M3
    reading_kg_m3 = gauge.raw_readings(density_kg_m3, temperature_c, moisture, rng)
    return np.column_stack([reading_kg_m3, temperature_c, moisture]).round(1).tolist()
