"""The emulated board through real ports."""

import subprocess
import sys
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import serial

from rollwise.device.decode import Decoder
from rollwise.device.messages import Window
from rollwise.sim.serve import serve
from rollwise_fw.core import verdict as v
from tests.board.rig import counting, light_board, tone


def read_windows(name, most):
    """A plain reader: it writes nothing."""
    decoder, windows = Decoder(), []
    with serial.serial_for_url(name, timeout=20) as port, suppress(OSError):
        while len(windows) < most and (data := port.read(max(1, port.in_waiting))):
            windows += [one for one in decoder.feed(data) if isinstance(one, Window)]
    assert decoder.counters.lost_frames == 0
    return windows


@contextmanager
def emulating(*arguments):
    command = [sys.executable, "-m", "rollwise", "emulate", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.fixture
def recording(tmp_path):
    (block,) = tone(3)
    table = np.column_stack([np.arange(6000) / 2000, block.drum_g])
    np.savetxt(tmp_path / "tone.csv", table, "%.5f", ",", header="time_s,drum_g", comments="")
    return tmp_path / "tone.csv"


@pytest.mark.parametrize("use_socket", [False, True])
def test_a_fast_board_waits_for_its_reader(use_socket):
    with serve(light_board(counting(40)), speed=1000, use_socket=use_socket) as name:
        assert name.startswith("socket://127.0.0.1:") == (use_socket or sys.platform == "win32")
        windows = read_windows(name, 159)
    assert [window.time_s for window in windows] == pytest.approx(np.arange(0.5, 40.1, 0.25), abs=0.003)


def test_emulate_plays_a_recording_to_its_end_and_says_that_the_model_is_simulated(recording):
    with emulating(recording, "--model", "demo", "--speed", 20) as (process, name):
        assert len(read_windows(name, 100)) == 11
        assert process.wait(20) == 0
        assert "SIMULATED" in process.stderr.read()


def test_a_loop_has_a_gap_at_each_join(recording):
    with emulating(recording, "--loop", "--socket", "--speed", 20) as (_, name):
        windows = read_windows(name, 16)[:16]
    assert [i for i, window in enumerate(windows) if window.verdict[v.REASON] == v.GAP] == [11, 12]


def test_bad_input_opens_no_port(cli, recording):
    assert "absent.json" in cli.refuses("emulate", recording, "--model", "absent.json")
    recording.write_text(recording.read_text() + "3.00000,NaN\n")
    assert "NaN" in cli.refuses("emulate", recording)
