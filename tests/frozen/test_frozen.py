"""Files as users stored them, all simulated. Every later release opens these: never write them again."""

from pathlib import Path

import pytest

from rollwise import GaugeModel, RollerModel
from rollwise.device.link import Link
from rollwise.device.messages import Window
from rollwise.job.log import read_log
from rollwise.roller.recordings import open_recording
from rollwise.roller.results import quantities
from rollwise.sim.board import EmulatedBoard
from rollwise_fw.core import verdict as v

HERE = Path(__file__).parent
PERCENTS = [96.53, 96.54, None, None, 96.56, 96.56]


def test_roller_model_and_recording_of_version_1():
    model = RollerModel.load(HERE / "roller-v1.json")
    assert (model.card.id, model.card.reference, model.card.accuracy) == ("9530914aaa97", "Marshall", 0.8789)
    results = list(model.predict(HERE / "recording-v1.csv"))
    assert [result.withheld for result in results] == [None, None, "gap", "gap", None, None]
    assert [result.percent for result in results] == pytest.approx(PERCENTS, abs=0.011)
    first = results[0]
    assert (first.level, first.frequency_hz, first.cmv) == pytest.approx((3, 50.03, 24.32), abs=0.1)
    assert (first.percent_low, first.percent_high) == pytest.approx((96.19, 96.87), abs=0.011)


def test_device_file_of_version_1():
    blocks = open_recording(HERE / "recording-v1.csv").blocks()
    board, percents = EmulatedBoard(blocks, (HERE / "roller-v1.bin").read_bytes()), []
    link = Link(board)
    while not board.ended:
        percents += [
            each.verdict[v.PERCENT_X100] / 100 or None for each in link.read() if isinstance(each, Window)
        ]
    assert percents == pytest.approx(PERCENTS, abs=0.021)


def test_gauge_model_of_version_1():
    model = GaugeModel.load(HERE / "gauge-v1.json")
    value, low, high, outside = model.predict_interval([[2300, 60, 6]])
    assert (*value, *low, *high) == pytest.approx((2345.429, 2263.762, 2427.097), abs=0.001)
    assert (outside.tolist(), model.simulated) == ([[False, True, False]], True)


def test_job_log_of_version_1(cli, tmp_path):
    """The start of a job, cut off inside a record."""
    log = read_log(HERE / "job-v1.rwlog")
    assert (len(log.window_utc_s), len(log.fixes), len(log.temperatures)) == (121, 154, 121)
    assert (log.settings.drum_ahead_m, log.cards[0].id, log.damaged_bytes) == (1.2, "d54673023918", 302)
    assert log.fixes[-1]["latitude_deg"] == 40.05006018833333
    read = quantities(log.measurements, log.verdicts)
    assert [read[name][40] for name in ("percent", "frequency_hz", "cmv")] == [94.05, 50.22, 0.91]
    cli("report", HERE / "job-v1.rwlog", "--model", HERE / "roller-v1.json", "--out", tmp_path)
    assert "9530914aaa97" in (tmp_path / "report.html").read_text(encoding="utf-8")
