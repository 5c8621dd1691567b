import csv
import json

import numpy as np
import pytest

from rollwise.gauge import Columns, GaugeModel
from rollwise.gauge.calibration import read_calibration
from rollwise.gauge.sweep import sweep
from rollwise.sim.gauge import gauge_table
from rollwise.tables import csv_text, read_table

NAMES = "reading_kg_m3", "core_kg_m3", "temperature_c", "moisture"
OPTIONS = [
    f"--{option}={name}"
    for option, name in zip(("reading", "reference", "temperature", "moisture"), NAMES, strict=True)
]


@pytest.fixture
def cores(tmp_path):
    table = gauge_table(0, 100)
    (tmp_path / "cores.csv").write_text(csv_text(list(table), zip(*table.values(), strict=True)))
    return tmp_path / "cores.csv"


def test_train_then_correct(cli, cores, tmp_path):
    model, again = tmp_path / "gauge.json", tmp_path / "again.json"
    text = cli("train", "gauge", cores, *OPTIONS, "--group", "lot", "--out", model)
    for words in "SIMULATED", "raw gauge", "ignore the gauge", "held-out lots", "<- chosen":
        assert words in text
    summary = json.loads(cli("train", "gauge", cores, *OPTIONS, "--group", "LOT", "--out", again, "--json"))
    assert model.read_bytes() == again.read_bytes()

    rows = list(csv.DictReader(cli("correct", model, cores).splitlines()))
    reading, core, value, low, high = (
        np.array([row[name] for row in rows], float)
        for name in (*NAMES[:2], "corrected", "corrected_low", "corrected_high")
    )
    assert summary["held_out_rmse"]["raw"] == pytest.approx(np.sqrt(np.mean((reading - core) ** 2)))
    assert np.std(value - core) < 0.7 * np.std(reading - core)
    assert np.mean((low < core) & (core < high)) > 0.85
    assert {row["simulated_model"] for row in rows} == {"true"}


def test_the_papers_model(cli, cores, tmp_path):
    cli("train", "gauge", cores, *OPTIONS, "--method", "br", "--hidden", 7, "--out", tmp_path / "br.json")
    network = GaugeModel.load(tmp_path / "br.json").predictor.network
    assert [layer.shape for layer in network.weights] == [(3, 7), (7, 7), (7, 1)]


def test_refusals_write_nothing(cli, cores, tmp_path):
    before = cores.read_bytes()
    assert "no column 'pqi'" in cli.refuses(
        "train", "gauge", cores, "--reading=pqi", OPTIONS[1], "--out", tmp_path / "m"
    )
    assert "is an input" in cli.refuses("train", "gauge", cores, *OPTIONS, "--out", cores)
    assert (list(tmp_path.iterdir()), cores.read_bytes()) == ([cores], before)


def test_sweep_gives_a_line_for_each_method_and_size_and_the_figures(cli, cores, tmp_path):
    out = tmp_path / "study"
    lines = [
        json.loads(line)
        for line in cli("sweep", cores, *OPTIONS, "--repeats=2", "--json", "--out", out).splitlines()
    ]
    assert [(line["method"], line["hidden"]) for line in lines] == [
        (m, n) for m in ("lm", "br", "scg") for n in range(3, 31)
    ]
    assert np.mean([line["test_rmse"] for line in lines]) < lines[0]["raw_test_rmse"]
    assert np.mean([line["train_rmse"] - line["test_rmse"] for line in lines]) < 0
    assert len(list(out.glob("*.png"))) == 6
    assert "SIMULATED" in (out / "sweep.html").read_text(encoding="utf-8")
    assert len(read_table(out / "sweep.csv")) == 84


def test_a_sweep_shared_between_processes_gives_the_same_figures(cores, monkeypatch):
    calibration = read_calibration(read_table(cores), Columns([NAMES[0]], *NAMES[1:], group="lot"))
    alone = sweep(calibration, 2, sizes=range(3, 5))
    monkeypatch.setattr("rollwise.gauge.sweep.PARALLEL_FROM_ROWS", 0)
    shared = sweep(calibration, 2, sizes=range(3, 5))
    assert alone.whole_lots
    assert [each.test_rmse for each in shared.results] == [each.test_rmse for each in alone.results]
