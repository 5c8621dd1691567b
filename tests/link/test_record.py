import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from rollwise.device.link import Link
from rollwise.device.record import Keyboard, parse_numbers, record_strip
from rollwise.device.strip_folder import PLAUSIBLE, StripFolder
from rollwise.errors import RollwiseError
from rollwise.roller.passes import read_passes
from rollwise.roller.recordings import open_recording
from rollwise.sim.serve import serve
from rollwise_fw.core.measurement import GAP
from tests.board.rig import light_board, tone


def session(folder, answers, board=None, seconds=1):
    """Type the answers in turn, and return all that was shown. An answer may be a function to call."""
    shown, answers = [], iter(answers)

    def ask(question):
        shown.append(question)
        answer = next(answers, None)
        if answer is None:
            raise EOFError
        return (answer() or "") if callable(answer) else answer

    with Link(board or light_board(tone(3000))) as link:
        record_strip(link, StripFolder(folder), Keyboard(ask, shown.append), seconds)
    return "\n".join(shown)


def once_recording(board, folder, after_s, action):
    """The capture's thread runs the board as fast as it can, so only that thread may read its time."""

    def look():
        started = (folder / "lane-1-pass-01.csv").exists()
        board.at(board.time_s + (after_s if started else 0.5), action if started else look)

    board.at(0, look)


def flags(path):
    return np.concatenate([block.flags for block in open_recording(path).blocks()])


def rows(folder):
    passes = read_passes(folder / "passes.csv")
    return [(row.lane, row.number, label) for row, label in zip(passes.rows, passes.percents, strict=True)]


def test_a_strip_in_percent_and_its_continuation(tmp_path):
    shown = session(tmp_path, ["", "", "", "9,4", "94,5 95.1", "../x", "East", "", "93 %", "1", "", "", "q"])
    assert "9,4 is not between 50 and 120" in shown and "Name the lane" in shown
    assert rows(tmp_path) == [("1", 1, 94.5), ("1", 1, 95.1), ("East", 1, 93)]
    before = {path: path.read_bytes() for path in tmp_path.glob("lane-*")}
    assert len(before) == 3

    shown = session(tmp_path, ["95,9", "EAST", "", "94", "q"])
    assert "lane-1-pass-02.csv has no gauge readings yet" in shown
    assert rows(tmp_path)[3:] == [("1", 2, 95.9), ("East", 2, 94)]
    assert all(path.read_bytes() == data for path, data in before.items())
    passes = read_passes(tmp_path / "passes.csv")
    assert passes.simulated and passes.same_sensor
    assert all(flags(row.recording).tolist() == [0] * 2000 for row in passes.rows)


def test_raw_readings_with_their_temperature_and_moisture(tmp_path):
    session(
        tmp_path, ["kg/m³", "", "", "2.310 2295,5", "", "", "", "", "2330 2340", "1 2 3", "88,5", "5,1; 6"]
    )
    session(tmp_path, ["", "", "2,350"])  # the input ends before the temperature
    table = read_passes(tmp_path / "passes.csv").table
    assert table.numbers("reading").tolist() == [2310, 2295.5, 2330, 2340, 2350]
    assert table.text("temperature") == ["", "", "88.5", "88.5", ""]
    assert table.text("moisture") == ["", "", "5.1", "6.0", ""]
    assert not table.find("compaction_percent")


def test_a_table_that_the_user_edited_keeps_its_rows_and_columns(tmp_path):
    (tmp_path / "old.csv").touch()
    edited = "Route 9\r\nRecording;Lane;Pass No.;Compaction (% Gmm);Note;Simulated\r\n"
    edited += "old.csv;1;4;94,2;a, b;yes\r\n# gauge restandardised"
    (tmp_path / "passes.csv").write_bytes(edited.encode())
    session(tmp_path, ["", "", "95.5"])
    assert rows(tmp_path) == [("1", 4, 94.2), ("1", 5, 95.5)]
    assert read_passes(tmp_path / "passes.csv").table.text("note") == ["a, b", ""]
    kept, added = (tmp_path / "passes.csv").read_bytes().decode().rsplit("\r\nlane-1-pass-05.csv", 1)
    assert (kept.replace(";same_sensor", ""), added) == (edited, ";1;5;95,5;;true;true\r\n")


@pytest.mark.parametrize(
    ("text", "unit", "numbers"),
    [
        ("95.2, 95.8,", "percent", [95.2, 95.8]),
        ("95.2,95.8", "percent", [95.2, 95.8]),
        ("95,2;96", "percent", [95.2, 96]),
        ("2,345 2.35", "g/cm3", [2.345, 2.35]),
        ("2,345 2.345,5 2,345.5", "kg/m3", [2345, 2345.5, 2345.5]),
    ],
)
def test_readings_as_people_type_them(text, unit, numbers):
    assert parse_numbers(text, *PLAUSIBLE[unit]) == numbers


@pytest.mark.parametrize("text", ["95,96,97", "nan", "0.95", "2310", "ninety"])
def test_what_is_no_percent_is_asked_for_again(text):
    with pytest.raises(ValueError, match="is not"):
        parse_numbers(text, *PLAUSIBLE["percent"])


def test_a_usb_board_is_acknowledged_while_the_user_waits_and_a_restart_is_a_gap(tmp_path):
    board, rolled = light_board(tone(3000), chip="esp32s3"), threading.Event()
    once_recording(board, tmp_path, 5, board.restart)
    once_recording(board, tmp_path, 12, rolled.set)

    def roll():
        assert rolled.wait(60)

    session(tmp_path, ["", "", "", roll, "95"], board, seconds=None)
    gaps = flags(tmp_path / "lane-1-pass-01.csv") & GAP
    assert np.count_nonzero(np.diff(gaps)) == 2
    assert np.count_nonzero(gaps == 0) > 8 * 2000


def test_a_dead_drum_sensor_is_refused_before_any_question(tmp_path):
    board = light_board(tone(3000))
    board.drum.unplug()
    with pytest.raises(RollwiseError, match="rollwise doctor"):
        session(tmp_path / "strip", [pytest.fail], board)
    assert not (tmp_path / "strip").exists()


def test_emulated_passes_never_join_real_ones(tmp_path):
    (tmp_path / "old.csv").touch()
    (tmp_path / "passes.csv").write_text("recording,lane,pass,compaction_percent\nold.csv,1,1,94\n")
    with pytest.raises(RollwiseError, match="lists real passes"):
        session(tmp_path, [pytest.fail])


def test_a_timed_pass_ends_even_if_the_sensors_die(tmp_path):
    board = light_board(tone(3000))
    once_recording(board, tmp_path, 20, lambda: (board.drum.unplug(), board.cab.unplug()))
    with pytest.raises(RollwiseError, match="gives no samples"):
        session(tmp_path, ["", "", "", "95"], board, seconds=40)
    assert rows(tmp_path) == [("1", 1, 95)]


def test_a_board_that_vanishes_keeps_the_pass_and_its_readings(tmp_path):
    board = light_board(tone(3000))

    def vanish():
        raise OSError

    once_recording(board, tmp_path, 20, vanish)
    with pytest.raises(RollwiseError, match="is gone"):
        session(tmp_path, ["", "", "", "95"], board, seconds=100)
    assert rows(tmp_path) == [("1", 1, 95)]


def test_the_command_keeps_what_was_recorded_when_killed_and_resumes(cli, tmp_path):
    first = tmp_path / "lane-1-pass-01.csv"
    with serve(light_board(tone(600)), 2) as port:
        command = [sys.executable, "-m", "rollwise", "record", "--port", port, "--out", tmp_path]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            process.stdin.write(b"\n\n\n")
            process.stdin.flush()
            while process.poll() is None and not (first.exists() and first.stat().st_size > 60_000):
                time.sleep(0.05)
            process.kill()
        assert len(flags(first)) > 2500
        said = cli(*command[3:], "--seconds", 1, input="percent\n94\n\n\n95\nq\n")
    assert said.strip() == str(tmp_path / "passes.csv")
    assert rows(tmp_path) == [("1", 1, 94), ("1", 2, 95)]
