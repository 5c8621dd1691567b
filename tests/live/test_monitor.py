"""`rollwise monitor` as users run it, against the real firmware on the emulated board."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile
from rich.console import Console

from rollwise.device.link import Link
from rollwise.job import receiver
from rollwise.job.live import Emulation, monitor
from rollwise.job.log import read_log
from rollwise.job.settings import JobSettings
from rollwise.job.terminal import panel
from rollwise.roller.model import RollerModel
from rollwise.roller.recordings import Block
from rollwise.sim.board import EmulatedBoard
from rollwise.sim.job import Job, simulate_job
from rollwise.sim.serve import serve
from rollwise_fw.core import measurement
from tests.live.jobs import gga
from tests.live.scripted import Script, Stream, Witness


@pytest.fixture(scope="module")
def job():
    return simulate_job(1, Job(lanes=1, passes=1, length_m=8, lost_fix_s=0))


@pytest.fixture(scope="module")
def recording(job, tmp_path_factory):
    path = tmp_path_factory.mktemp("monitor") / "pass.csv"
    columns = np.column_stack([np.arange(len(job.drum_g)) / 2000, job.drum_g, job.cab_g])
    np.savetxt(path, columns, "%.5f", ",", header="time_s,drum_g,cab_g", comments="")
    return path


@contextmanager
def started(*arguments, **options):
    command = [sys.executable, "-m", "rollwise", "monitor", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_json_lines_equal_the_hosts_results_and_leave_no_log(cli, recording, tmp_path):
    done = cli.run("monitor", "--emulate", recording, "--model", "demo", "--json", cwd=tmp_path)
    seen = [json.loads(line) for line in done.stdout.splitlines()]
    expected = [json.loads(line) for line in cli("classify", "demo", recording, "--json").splitlines()]
    assert (done.returncode, len(seen), list(tmp_path.iterdir())) == (0, len(expected), [])
    assert "SIMULATED" in done.stderr and any(result["level"] for result in seen)
    for result, other in zip(seen, expected, strict=True):
        assert list(result) == list(other)
        assert (result["recording"], result["simulated"]) == (other["recording"], True)
        assert result["time_s"] == pytest.approx(other["time_s"], abs=0.01)
    assert sum(a["level"] != b["level"] for a, b in zip(seen, expected, strict=True)) <= 1


def test_plain_lines_without_a_model_and_a_log_that_keeps_its_settings(cli, recording, tmp_path):
    arguments = "monitor", "--emulate", recording, "--speed", 1000, "--log", tmp_path / "day.rwlog"
    lines = cli(*arguments, "--job", "[red]=1+1", "--drum-width", 1.7).splitlines()
    assert "uncalibrated" in lines[15] and "Hz  CMV" in lines[15] and "\x1b" not in "".join(lines)
    cli(*arguments, "--lift", 2)
    log = read_log(tmp_path / "day.rwlog")
    assert len(log.window_utc_s) == 2 * len(lines)
    assert log.settings == JobSettings("[red]=1+1", drum_width_m=1.7, lift=2)


def test_a_recording_of_unknown_unit_shows_no_amplitude(cli, job, tmp_path):
    soundfile.write(tmp_path / "pass.wav", job.drum_g[4000:10_000] / 20, 2000)
    last = json.loads(cli("monitor", "--emulate", tmp_path / "pass.wav", "--json").splitlines()[-1])
    assert last["amplitude_mm"] is None and last["frequency_hz"] == pytest.approx(50, abs=1.5)


def test_bad_input_gives_one_message_and_touches_nothing(cli, recording, tmp_path):
    before = recording.read_bytes()
    assert "not a Rollwise job log" in cli.refuses("monitor", "--emulate", recording, "--log", recording)
    assert "no serial port" in cli.refuses("monitor", "--port", tmp_path / "absent", cwd=tmp_path)
    assert "--emulate" in cli.refuses("monitor", "--port", tmp_path / "absent", "--model", "demo")
    assert "drum width" in cli.refuses("monitor", "--emulate", recording, "--drum-width", 1700)
    assert (recording.read_bytes(), list(tmp_path.iterdir())) == (before, [])


def test_a_kill_loses_nothing_that_was_shown_and_the_log_reports(cli, job, tmp_path):
    board = EmulatedBoard(job.blocks(), nmea=job.nmea, temperature=job.temperature)
    with (
        serve(board, 1.0, use_socket=True) as port,
        started("--port", port, "--json", cwd=tmp_path) as process,
    ):
        shown = [process.stdout.readline() for _ in range(12)]
        process.kill()
        shown += process.stdout.readlines()
    (path,) = tmp_path.glob("job-*.rwlog")
    log = read_log(path)
    assert len(log.window_utc_s) >= len(shown) and all(shown) and len(log.fixes) and len(log.temperatures)
    cli("report", path, "--out", tmp_path / "report")
    assert (tmp_path / "report" / "report.html").is_file()


@pytest.mark.skipif(os.name == "nt", reason="needs SIGINT")
def test_it_reconnects_and_takes_fixes_from_the_hosts_own_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as board, socket.create_server(("127.0.0.1", 0)) as gnss:
        urls = [f"socket://127.0.0.1:{server.getsockname()[1]}" for server in (board, gnss)]
        with started("--port", urls[0], "--gnss", urls[1], "--json", "--log", tmp_path / "log") as process:
            board.settimeout(30), gnss.settimeout(30)
            antenna = gnss.accept()[0]
            for level in (1, 3):
                script = Script()
                with board.accept()[0] as line:
                    line.recv(1)
                    antenna.sendall(gga(time.time() % 86_400, level).encode() + b"\r\n")
                    line.sendall(script.greeting() + script.window(0.5, level))
                    assert json.loads(process.stdout.readline())["level"] == level
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0 and "Traceback" not in process.stderr.read()
            antenna.close()
    log = read_log(tmp_path / "log")
    assert [event.kind for event in log.events][:3] == ["connect", "disconnect", "connect"]
    assert log.fixes["quality"].tolist() == [4, 4]
    assert log.fixes["utc_s"] == pytest.approx(log.window_utc_s, abs=3)


def test_the_receivers_speed_is_found(monkeypatch):
    class Port:
        in_waiting, baudrate = 0, 0

        def read(self, size):
            time.sleep(0.005)
            return gga(1).encode() + b"\r\n" if self.baudrate == 38_400 else b"\xfe\x00\n"

        def close(self):
            pass

    monkeypatch.setattr(receiver, "open_port", lambda name, timeout_s: Port())
    monkeypatch.setattr(receiver, "SILENCE_S", 0.02)
    with receiver.Receiver("COM7") as listening:
        deadline = time.monotonic() + 10
        while not (lines := listening.lines()) and time.monotonic() < deadline:
            time.sleep(0.01)
    assert lines[0][1].strip() == gga(1)


def test_fixes_and_windows_stay_together_when_the_real_firmware_restarts(tmp_path):
    time_s = np.arange(16_000) / 2000
    drum_g = 4 * np.sin(2 * np.pi * (44 * time_s + time_s**2 / 2))  # the frequency tells the time
    board = EmulatedBoard(
        [Block(drum_g, None, np.zeros(len(drum_g), np.uint8))],
        RollerModel.load(Path("demo")).device_bytes(),
        nmea=lambda time_s: [gga(43_200 + time_s)],
    )
    board.at(3.1, board.restart)
    monitor(Link(board), JobSettings(), [], tmp_path / "log", Emulation("chirp", lambda: board.ended))
    log = read_log(tmp_path / "log")
    assert [event.kind for event in log.events] == ["connect", "restart", "stop"]
    by_frequency_s = log.measurements[:, measurement.FREQUENCY_CHZ] / 100 - 44 + 0.25
    nearest = log.fixes[np.abs(log.fixes["utc_s"] - log.window_utc_s[:, None]).argmin(axis=1)]
    by_receiver_s = nearest["receiver_utc_s"] % 43_200 + log.window_utc_s - nearest["utc_s"]
    assert len(by_receiver_s) > 20 and by_receiver_s == pytest.approx(by_frequency_s, abs=0.1)


def test_the_live_panel():
    stream, witness = (
        Stream(Script().drive(12, lambda time_s: (0, 0), lambda time_s: 1 + int(time_s > 6))),
        Witness(),
    )
    monitor(Link(stream), JobSettings("[/bold]"), [witness], None, Emulation("x", lambda: stream.ended))
    witness.state.result_at = witness.state.fix_at = float("inf")
    console = Console(width=100)
    with console.capture() as captured:
        console.print(panel(witness.state, 100))
    shown = captured.get()
    for words in (
        "[/bold]",
        "SIMULATED",
        "ROLL AGAIN",
        "95-96 %",
        "50.0 Hz",
        "CMV 37.5",
        "Marshall",
        "▃▅",
        "RTK",
    ):
        assert words in shown
