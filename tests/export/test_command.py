import csv
import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

from rollwise.exporting import export_model
from rollwise.gauge import GaugeModel
from rollwise.roller.levels import Levels
from rollwise.roller.model import RollerModel
from rollwise.roller.training import fit
from rollwise.sim.gauge import gauge_table
from rollwise.sim.strip import StripPlan, labelled, simulate_strip
from rollwise_fw.core.model_file import load
from tests.export.models import firmware_scores, onnx_outputs

PCF_KG_M3 = 16.018463


def metadata(path):
    return {entry.key: json.loads(entry.value) for entry in onnx.load(path).metadata_props}


def on_firmware(path, inputs):
    """A gauge model's answers, from nothing but its device file."""
    model = load(path.read_bytes())
    card = json.loads(model.card)
    counts = np.rint((inputs - card["input_zero"]) / card["input_step"]).clip(-32768, 32767)
    return firmware_scores(model.network, counts)[:, 0] * card["output_step"]


@pytest.fixture(scope="module")
def gauge_rows():
    """Reading, temperature, moisture and core."""
    table = gauge_table()
    return np.column_stack(
        [table[name] for name in ("reading_kg_m3", "temperature_c", "moisture", "core_kg_m3")]
    )


@pytest.fixture(scope="module")
def passes():
    return [labelled(one, paper=True) for one in simulate_strip(3, StripPlan(lanes=1, pass_s=8))]


def test_a_roller_model_gives_the_same_percent_in_all_three_forms(cli, passes, tmp_path):
    options = "--onnx", "f.onnx", "--quantized-onnx", "q.onnx", "--device", "new/m.bin"
    done = cli.run("export", "demo", *options, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "")
    assert "SIMULATED" in done.stderr

    model = RollerModel.load("demo")
    cells = np.concatenate([one.windows.measurements for one in passes])
    expected = pytest.approx(model.predictor.scores(cells), abs=0.005)
    assert firmware_scores(load((tmp_path / "new/m.bin").read_bytes()).network, cells) / 1024 == expected
    for path in (tmp_path / "f.onnx", tmp_path / "q.onnx"):
        assert onnx_outputs(path.read_bytes(), cells)["scores"] == expected
        said = metadata(path)
        assert said["simulated"] is True
        assert (said["input_names"], said["edges_percent"]) == (model.input_names, [95, 96, 97])


def test_a_paper_model_gives_the_same_level_in_all_three_forms(passes, tmp_path):
    fitted = fit(passes[::2], Levels(), "paper", networks=[(40, 20)])
    demo = RollerModel.load("demo")
    model = replace(demo, classifier=fitted.classifier)
    model.save(tmp_path / "paper.json")
    forms = {"onnx": tmp_path / "f", "quantized_onnx": tmp_path / "q", "device": tmp_path / "d"}
    export_model(tmp_path / "paper.json", **forms)

    inputs = np.concatenate([one.windows.paper_inputs[0] for one in passes])
    levels = model.predictor.scores(inputs).argmax(axis=1)
    on_board = firmware_scores(load(forms["device"].read_bytes()).network, np.rint(inputs * 16384))
    assert np.mean(on_board.argmax(axis=1) == levels) >= 0.99
    assert np.array_equal(
        onnx_outputs(forms["quantized_onnx"].read_bytes(), inputs)["scores"] * 1024, on_board
    )
    assert np.array_equal(
        onnx_outputs(forms["onnx"].read_bytes(), inputs)["probabilities"].argmax(axis=1), levels
    )


@pytest.mark.parametrize(
    ("method", "hidden", "rows"),
    [
        ("offset", None, 3),
        ("line", None, 5),
        ("linear", None, 60),
        ("ensemble", None, 60),
        ("lm", 30, 120),
        ("br", 5, 60),
        ("scg", 10, 120),
    ],
)
def test_every_gauge_model_stays_within_half_a_kg_m3(method, hidden, rows, gauge_rows, tmp_path):
    model = GaugeModel.fit(gauge_rows[:rows, :3], gauge_rows[:rows, 3], method=method, hidden=hidden)
    model.save(tmp_path / "gauge.json")
    export_model(
        tmp_path / "gauge.json", onnx=tmp_path / "f", quantized_onnx=tmp_path / "q", device=tmp_path / "d"
    )
    inputs = np.vstack([gauge_rows[:, :3], [[1000, -40, 0], [3500, 260, 99]]])
    expected = model.predictor.scores(inputs)[:, 0]
    assert onnx_outputs((tmp_path / "f").read_bytes(), inputs)["scores"][:, 0] == pytest.approx(
        expected, abs=0.01
    )
    assert onnx_outputs((tmp_path / "q").read_bytes(), inputs)["scores"][:, 0] == pytest.approx(
        expected, abs=0.5
    )
    assert on_firmware(tmp_path / "d", inputs) == pytest.approx(expected, abs=0.5)


def test_a_gauge_export_works_in_the_tables_own_units(cli, gauge_rows, tmp_path):
    rows = (gauge_rows * [1 / PCF_KG_M3, 1.8, 1, 1 / PCF_KG_M3] + [0, 32, 0, 0])[:80]
    np.savetxt(tmp_path / "t.csv", rows, delimiter=",", header="pqi,mat_f,water,core", comments="")
    columns = "--reading", "pqi", "--reference", "core", "--temperature", "mat_f", "--moisture", "water"
    cli("train", "gauge", "t.csv", *columns, "--method", "linear", "--out", "g.json", cwd=tmp_path)
    corrected = csv.DictReader(cli("correct", "g.json", "t.csv", cwd=tmp_path).splitlines())
    expected = pytest.approx([float(row["corrected"]) for row in corrected], abs=0.01)

    done = cli.run("export", "g.json", "--onnx", "g.onnx", "--device", "g.bin", cwd=tmp_path)
    assert "reading (pcf), temperature (F), moisture" in done.stderr
    assert metadata(tmp_path / "g.onnx")["input_units"] == ["pcf", "F", None]
    assert onnx_outputs((tmp_path / "g.onnx").read_bytes(), rows[:, :3])["scores"][:, 0] == expected
    assert on_firmware(tmp_path / "g.bin", rows[:, :3]) == expected


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["model.json"], "Name a file to write"),
        (["missing.json", "--device", "out"], "no model file"),
        (["cut.json", "--device", "out"], "damaged"),
        (["model.json", "--device", "out", "--onnx", "./out"], "same name"),
        (["model.json", "--device", "model.json"], "is an input"),
        (["model.json", "--device", "out", "--onnx", "."], "is a folder"),
        (["model.json", "--device", "out", "--onnx", "cut.json/m.onnx"], "Cannot write"),
    ],
)
def test_a_refusal_writes_nothing(arguments, said, cli, tmp_path):
    RollerModel.load("demo").save(tmp_path / "model.json")
    (tmp_path / "cut.json").write_bytes((tmp_path / "model.json").read_bytes()[:-50])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert said in cli.refuses("export", *arguments, cwd=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
