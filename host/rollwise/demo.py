"""The whole flow on simulated asphalt: strip, both models, export, the emulated board, the report."""

import sys
from dataclasses import replace
from pathlib import Path

from rollwise.emulated import roll_job
from rollwise.errors import RollwiseError
from rollwise.exporting import export_model
from rollwise.files import atomic_folder, write_atomically
from rollwise.gauge import Columns, GaugeModel
from rollwise.gauge.calibration import read_calibration
from rollwise.gauge.summary import describe
from rollwise.job.log import read_log
from rollwise.job.page_units import SYSTEMS
from rollwise.job.report import summary_lines, write_report
from rollwise.job.state import News, State, View
from rollwise.job.survey import survey
from rollwise.job.terminal import terminal_view
from rollwise.roller.levels import Levels
from rollwise.roller.model import RollerModel
from rollwise.roller.strip import read_strip
from rollwise.roller.summary import training_lines
from rollwise.roller.training import train_roller
from rollwise.roller.training_page import training_page
from rollwise.sim.gauge import REFERENCE_DENSITY_KG_M3
from rollwise.sim.job import simulate_job
from rollwise.sim.strip import StripPlan
from rollwise.sim.strip_files import refuse_real_strip, write_strip
from rollwise.tables import read_table

SEED = 0
PLAN = StripPlan(pass_s=20)
PIPED_LINE_EVERY_S = 10


def run_demo(folder: Path) -> None:
    refuse_real_strip(folder / "strip")
    if folder.is_dir() and not (folder / "strip" / "passes.csv").exists():
        for name in ("gauge.json", "roller.json", "job.rwlog", "report"):
            if (folder / name).exists():
                raise RollwiseError(f"The demo would replace {folder / name}. Give --out another folder.")
    with atomic_folder(folder) as scratch:
        _step(1, "Simulate a test strip and a table of cores")
        write_strip(scratch / "strip", SEED, PLAN)
        _step(2, "Correct the density gauge")
        gauge = _train_gauge(scratch)
        _step(3, "Train the roller model on the corrected readings, and export it")
        model = _train_roller(scratch, gauge)
        _step(4, "Roll a job: the firmware on an emulated board streams to the monitor")
        print("Its lift is thinner than the strip's, so its target is fewer passes.", flush=True)
        with terminal_view() as view:
            shown = view if sys.stdout.isatty() else _Thinned(view)
            roll_job(simulate_job(SEED), model, scratch / "job.rwlog", [shown])
        _step(5, "Write the day's report")
        day = survey([read_log(scratch / "job.rwlog")])
        report = write_report(day, scratch / "report")._replace(page=folder / "report" / "report.html")
    print(*summary_lines(day, report, SYSTEMS["metric"]), sep="\n")
    print(f"Test strip: {folder / 'roller-training.html'}")


def _step(number: int, text: str) -> None:
    print(f"\n== {number}/5 {text}", flush=True)


def _train_gauge(folder: Path) -> GaugeModel:
    columns = Columns(["reading_kg_m3"], "core_kg_m3", "temperature_c", "moisture", "lot")
    gauge = read_calibration(read_table(folder / "strip" / "gauge.csv"), columns).fit(seed=SEED)
    gauge.save(folder / "gauge.json")
    print(describe(gauge))
    return gauge


def _train_roller(folder: Path, gauge: GaugeModel) -> RollerModel:
    levels = Levels(reference="Marshall", reference_density_kg_m3=REFERENCE_DENSITY_KG_M3)
    strip = read_strip(folder / "strip" / "readings.csv", levels, False, gauge)
    trained = train_roller(strip.passes, levels, "default")
    model = RollerModel.from_training(trained, strip)
    model.save(folder / "roller.json")
    write_atomically(folder / "roller-training.html", training_page(trained, model.card))
    export_model(folder / "roller.json", onnx=folder / "roller.onnx", device=folder / "roller.bin")
    print(*training_lines(trained, model.card), sep="\n")
    return model


class _Thinned(View):
    """Passes on one window in so many seconds, so that a piped demo stays short."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._due_s = 0.0

    def update(self, state: State, news: News) -> None:
        kept = []
        for result in news.results:
            if result.time_s >= self._due_s:
                kept.append(result)
                self._due_s += PIPED_LINE_EVERY_S
        self._view.update(state, replace(news, results=kept))
