import json
import shutil

import numpy as np
import pytest
import soundfile
from scipy import signal

import rollwise
from rollwise.roller.recordings import write_recording

RESULT_FIELDS = {
    *("recording", "time_s", "level", "withheld", "percent", "percent_low", "percent_high"),
    *("frequency_hz", "cmv", "ccv", "rmv", "amplitude_mm", "simulated"),
}


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("strip")
    cli("simulate", "--out", folder, "--seed", 3, "--seconds", 8, "--passes", 12)
    return folder


@pytest.fixture(scope="module")
def unseen(new_lanes, tmp_path_factory):
    """One pass after another of a lane that no model here has seen."""
    path = tmp_path_factory.mktemp("unseen") / "lane.csv"
    channels = zip(*((one.drum_g, one.cab_g) for one in new_lanes[:15]), strict=True)
    write_recording(path, *map(np.concatenate, channels))
    return path


@pytest.fixture(scope="module")
def models(cli, folder):
    printed = {}
    for recipe in ("default", "paper"):
        out = folder / f"{recipe}.json"
        printed[recipe] = cli("train", "roller", folder / "passes.csv", "--recipe", recipe, "--out", out)
    return printed


def classify(cli, *arguments):
    return [json.loads(line) for line in cli("classify", *arguments, "--json").splitlines()]


def test_training_prints_held_out_scores_baselines_and_that_it_is_simulated(folder, models):
    for text in ("SIMULATED", "held-out lanes", "pass count baseline", "CMV curve baseline", "Left out"):
        assert text in models["default"]
    assert all(f"\n{name} " in models["paper"] for name in ("40", "20", "40-20", "20-20-10"))
    assert "random split" in models["paper"]
    page = (folder / "paper-training.html").read_text(encoding="utf-8")
    assert page.count("<img") == 2
    assert page.count('class="confusion"') == 5
    assert "SIMULATED" in page


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_the_firmware_gives_the_levels_of_the_float_model(cli, folder, models, unseen, recipe):
    floats = classify(cli, folder / f"{recipe}.json", unseen)
    board = classify(cli, folder / f"{recipe}.json", unseen, "--engine", "firmware")
    assert set(floats[0]) == set(board[0]) == RESULT_FIELDS
    assert [row["time_s"] for row in floats] == [0.5 + 0.25 * index for index in range(599)]
    assert [row["time_s"] for row in board] == pytest.approx([row["time_s"] for row in floats], abs=0.01)
    assert sum(row["level"] is not None for row in floats) > 350
    assert np.mean([a["level"] == b["level"] for a, b in zip(floats, board, strict=True)]) >= 0.99


def test_the_api_trains_the_same_model_as_the_command(folder, models, unseen, tmp_path):
    model = rollwise.RollerModel.fit(folder / "passes.csv")
    model.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (folder / "default.json").read_bytes()
    for result in model.predict(unseen):
        if result.level:
            assert result.percent_low < result.percent < result.percent_high
            assert result.level == 1 + sum(result.percent >= edge for edge in (95, 96, 97))


def test_a_wav_at_another_rate_and_gain_gives_the_same_estimates(cli, folder, models, new_lanes, tmp_path):
    one = new_lanes[6]
    write_recording(tmp_path / "pass.csv", one.drum_g, one.cab_g)
    soundfile.write(tmp_path / "pass.wav", signal.resample_poly(one.drum_g, 64, 25) / 40, 5120, "PCM_24")
    rows = classify(cli, folder / "default.json", tmp_path / "pass.csv", tmp_path / "pass.wav")
    plain, wav = rows[14:30], rows[39 + 14 : 39 + 30]
    assert [row["percent"] for row in wav] == pytest.approx([row["percent"] for row in plain], abs=0.05)
    assert plain[0]["amplitude_mm"] > 0
    assert wav[0]["amplitude_mm"] is None
    assert "5120" in cli.refuses("classify", "demo", tmp_path / "pass.wav", "--rate", 2000)
    soundfile.write(tmp_path / "slow.wav", signal.resample_poly(one.drum_g, 1, 5), 400, "FLOAT")
    assert "lacks harmonics" in cli.refuses("classify", folder / "default.json", tmp_path / "slow.wav")


@pytest.mark.parametrize(("engine", "noise_g"), [("float", 0), ("firmware", 0), ("float", 0.005)])
def test_a_signal_clipped_by_any_recorder_gets_no_level(cli, new_lanes, tmp_path, engine, noise_g):
    clipped_g = np.minimum(new_lanes[6].drum_g[4000:16000], 6)
    write_recording(tmp_path / "clipped.csv", np.random.default_rng(0).normal(clipped_g, noise_g))
    rows = classify(cli, "demo", tmp_path / "clipped.csv", "--engine", engine)
    assert {row["withheld"] for row in rows} == {"clipping"}


def test_evaluate_says_when_it_is_shown_the_training_passes(cli, folder, models):
    done = cli.run("evaluate", folder / "default.json", folder / "passes.csv", "--json")
    scores = json.loads(done.stdout)
    assert scores["passes_trained_on"] == 24
    assert "flatters" in done.stderr
    assert scores["accuracy"] == pytest.approx(np.trace(scores["confusion"]) / scores["windows"])
    assert set(scores["baselines"]) == {"pass_count", "cmv"}


def test_raw_gauge_readings_label_the_passes_and_levels_belong_to_the_model(cli, folder, models, tmp_path):
    columns = ["--reading", "reading_kg_m3", "--reference", "core_kg_m3", "--group", "lot"]
    columns += ["--temperature", "temperature_c", "--moisture", "moisture"]
    cli("train", "gauge", folder / "gauge.csv", *columns, "--out", tmp_path / "gauge.json")
    train = ["train", "roller", folder / "readings.csv", "--out", tmp_path / "roller.json"]
    assert "--gauge-model" in cli.refuses(*train)
    train += ["--gauge-model", tmp_path / "gauge.json"]
    assert "--reference-density" in cli.refuses(*train)
    assert "--edges" in cli.refuses(*train, "--reference-density", 2.4, "--reference", "Gmm")
    levels = ["--edges", "94,5; 96; 97,2", "--target", "96-97.2", "--reference", "<b>Gmm"]
    card = json.loads(cli(*train, "--reference-density", 2.4, *levels, "--json"))
    assert card["edges_percent"] == [94.5, 96, 97.2]
    assert (card["target_low_percent"], card["target_high_percent"]) == (96, 97.2)
    gauged = [
        score.label_percent for score in rollwise.RollerModel.load(folder / "default.json").scores.passes
    ]
    assert [score["label_percent"] for score in card["passes"]] == pytest.approx(gauged, abs=0.8)
    assert "<b>" not in (tmp_path / "roller-training.html").read_text(encoding="utf-8")


def test_labels_are_percent_of_the_reference_that_the_gauge_model_remembers(cli, folder, tmp_path):
    columns = ["--reading", "reading_kg_m3", "--reference", "core_kg_m3", "--method", "line"]
    columns += ["--reference-density", 2.5, "--reference-name", "Gmm"]
    cli("train", "gauge", folder / "gauge.csv", *columns, "--out", tmp_path / "gauge.json")
    train = ["train", "roller", folder / "readings.csv", "--gauge-model", tmp_path / "gauge.json"]
    train += ["--out", tmp_path / "roller.json"]
    assert "--edges" in cli.refuses(*train)
    assert "value of Marshall with --reference-density" in cli.refuses(*train, "--reference", "Marshall")
    card = json.loads(cli(*train, "--edges", "91,92,93", "--json"))
    assert (card["reference"], card["reference_density_kg_m3"]) == ("Gmm", 2500)


def test_a_mistyped_label_is_left_out_and_named(cli, folder, models, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    edit(copy / "passes.csv", lambda rows: [*rows[:7], "lane1-pass07.csv,1,7,69.5,true", *rows[8:]])
    done = cli.run("train", "roller", copy / "passes.csv", "--out", tmp_path / "roller.json", "--json")
    assert "row 8 is left out: 69.5 %" in done.stderr
    clean = rollwise.RollerModel.load(folder / "default.json")
    assert json.loads(done.stdout)["rmse_percent"] == pytest.approx(clean.scores.rmse_percent, abs=0.05)


def test_a_strip_from_the_boards_own_sensor_guards_the_amplitude(cli, folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    edit(copy / "passes.csv", lambda rows: [f"{rows[0]},same_sensor", *(f"{row},true" for row in rows[1:])])
    cli("train", "roller", copy / "passes.csv", "--out", tmp_path / "roller.json")
    _, drum_g, cab_g = np.loadtxt(copy / "lane1-pass05.csv", delimiter=",", skiprows=1).T
    write_recording(tmp_path / "louder.csv", 1.5 * drum_g, 1.5 * cab_g)
    for engine in ("float", "firmware"):
        printed = cli("classify", tmp_path / "roller.json", tmp_path / "louder.csv", "--engine", engine)
        assert "amplitude outside calibration" in printed and " level " not in printed


def test_passes_that_cannot_be_used_are_named_and_not_counted(cli, folder, models, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    edit(copy / "lane1-pass02.csv", lambda rows: ["time_s,cab_g,drum_g", *rows[1:]])
    shutil.copy(copy / "lane1-pass03.csv", copy / "lane1-pass04.csv")
    done = cli.run("evaluate", copy / "default.json", copy / "passes.csv")
    assert "lane1-pass02.csv has no usable window" in done.stderr
    assert "lane1-pass04.csv holds the same samples" in done.stderr
    assert "on 23 simulated passes" in done.stdout


def edit(path, change):
    path.write_text("\n".join(change(path.read_text().splitlines())) + "\n")


@pytest.mark.parametrize(
    ("name", "change", "expected"),
    [
        ("passes.csv", lambda rows: [*rows, "gone.csv,1,13,97,true"], "gone.csv"),
        ("passes.csv", lambda rows: [rows[0].replace("lane", "side"), *rows[1:]], "'lane'"),
        (
            "passes.csv",
            lambda rows: [rows[0], *(row.rsplit(",", 2)[0] + ",96.5,true" for row in rows[1:])],
            "one level",
        ),
        ("lane1-pass02.csv", lambda rows: [*rows[:900], "0.4495,nan,1", *rows[901:]], "901"),
        ("lane1-pass02.csv", lambda rows: rows[:900], "too short"),
    ],
)
def test_a_bad_strip_gives_one_message_and_writes_nothing(cli, folder, tmp_path, name, change, expected):
    copy = shutil.copytree(folder, tmp_path / "copy")
    edit(copy / name, change)
    message = cli.refuses("train", "roller", copy / "passes.csv", "--out", tmp_path / "new" / "model.json")
    assert expected in message
    assert len(message.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


def test_a_fault_late_in_the_last_recording_leaves_no_partial_output(cli, unseen, tmp_path):
    edit(shutil.copy(unseen, tmp_path / "late.csv"), lambda rows: [*rows, "150,nan,1"])
    assert "late.csv" in cli.refuses("classify", "demo", unseen, tmp_path / "late.csv")


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda text: text[:-200], "damaged"),
        (lambda text: text.replace("95.0", "94.0", 1), "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "Upgrade"),
        (lambda text: "[]", "damaged"),
    ],
)
def test_a_damaged_model_is_refused(cli, folder, models, unseen, tmp_path, damage, expected):
    (tmp_path / "model.json").write_text(damage((folder / "default.json").read_text()))
    assert expected in cli.refuses("classify", tmp_path / "model.json", unseen)


def test_users_files_are_never_overwritten(cli, folder, tmp_path):
    assert "is an input" in cli.refuses(
        "train", "roller", folder / "passes.csv", "--out", folder / "passes.csv"
    )
    (tmp_path / "passes.csv").write_text("recording,lane,pass,compaction_percent\na.csv,1,1,94\n")
    assert "not simulated" in cli.refuses("simulate", "--out", tmp_path)
