import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from rollwise.device import doctor
from rollwise.device.doctor import Observation, diagnose, examine, judge
from rollwise.device.link import Link
from rollwise.device.messages import SensorStatus, Status
from rollwise.sim.serve import serve
from tests.board.rig import fix, light_board, signal, tone

HEALTHY = SensorStatus(0x47, True, 2000.0, 0, 0, (0.0, 0.0, 1.0), 0.002, 2)


def at_rest(seconds=30, **options):
    random = np.random.default_rng(0)

    def gravity(numbers):
        return random.normal(1, 0.002, len(numbers))

    return light_board(signal(seconds, gravity, gravity), **options)


def failures(findings):
    return {
        finding.check: f"{finding.saw} {finding.advice}" for finding in findings if finding.state == "fail"
    }


@pytest.mark.parametrize("chip", ["esp32", "esp32s3"])
def test_a_sound_board_passes_with_what_was_measured(chip):
    board = at_rest(chip=chip, clock_errors=(0.02, -0.03), nmea=fix, temperature=lambda time_s: 21.5)
    seen = {finding.check: finding for finding in examine(Link(board))}
    assert {check for check, finding in seen.items() if finding.state != "ok"} == {"model"}
    assert "+2.0%" in seen["drum rate"].saw and "-3.0%" in seen["cab rate"].saw
    assert float(seen["drum noise"].saw.split()[0]) == pytest.approx(2, abs=0.3)
    assert "256 of 256" in seen["port"].saw and seen["thermometer"].saw == "21.5 C"


def loosen(board):
    for time_s in (2, 3, 4):
        board.at(time_s, board.drum.slip)


@pytest.mark.parametrize(
    ("spoil", "failed", "words"),
    [
        (lambda board: board.cab.unplug(), ["cab identity", "cab wiring"], '{"cab": null}'),
        (lambda board: setattr(board.drum, "miso_stuck_at", 0), ["drum identity", "drum wiring"], "MISO"),
        (lambda board: setattr(board.drum, "identity", 0x44), ["drum identity", "drum wiring"], "0x44"),
        (loosen, ["drum wiring"], "3 faults"),
        (lambda board: board.at(2.5, board.restart), ["firmware"], "restarted"),
    ],
)
def test_a_fault_fails_its_own_check_and_no_other(spoil, failed, words):
    board = at_rest()
    spoil(board)
    found = failures(examine(Link(board)))
    assert list(found) == failed
    assert words in found[failed[0]]


def test_a_sensor_on_its_side_gets_the_configuration_that_suits_it():
    sideways, mended = at_rest(), at_rest(config=b'{"drum": {"axis": "x"}}')
    sideways.drum.axis = mended.drum.axis = 0
    assert '{"drum": {"axis": "x"}}' in failures(examine(Link(sideways)))["drum orientation"]
    assert not failures(examine(Link(mended)))


def test_a_clock_outside_the_data_sheet_and_a_frozen_output():
    assert list(failures(examine(Link(at_rest(clock_errors=(0.08, 0)))))) == ["drum rate"]
    frozen = light_board(signal(30, lambda numbers: np.ones(len(numbers))))
    assert list(failures(examine(Link(frozen)))) == ["drum noise"]


def test_a_running_roller_is_no_fault():
    assert not failures(examine(Link(light_board(tone(30, hz=43)))))


def test_a_noisy_cable_fails_the_port():
    board = at_rest()
    board.at(2.3, lambda: board.console.to_host.extend(b"noise"))
    assert list(failures(examine(Link(board)))) == ["port"]


def test_a_refused_configuration_is_quoted():
    found = failures(examine(Link(at_rest(seconds=3, config=b'{"drum": {"axis": "up"}}'))))
    assert list(found) == ["firmware", "sensors"] and "drum.axis" in found["firmware"]


@pytest.mark.parametrize(
    ("change", "check"),
    [
        ({"free_heap_bytes": 3000}, "free heap"),
        ({"busiest_hop_ms": 140.0}, "time per hop"),
        ({"drum": replace(HEALTHY, mean_g=(0.0, 0.7, 0.7))}, "drum orientation"),
        ({"drum": replace(HEALTHY, mean_g=(0.0, 0.0, 0.5))}, "drum orientation"),
    ],
)
def test_what_the_emulator_cannot_show(change, check):
    status = replace(Status(1.0, HEALTHY, None, 0, 50_000, 30.0), **change)
    assert list(failures(judge(Observation([status, status])))) == [check]


def test_firmware_that_does_not_start_is_heard_out(monkeypatch):
    said = b"Traceback (most recent call last):\r\nValueError: incompatible .mpy file\r\n>>> "
    prompt = SimpleNamespace(read=lambda size: said, write=len, close=lambda: None)
    monkeypatch.setattr(doctor, "GREETING_PATIENCE_S", 0.05)
    monkeypatch.setattr(doctor, "open_port", lambda name, timeout_s: prompt)
    findings = diagnose("loop://")
    assert "rollwise flash" in failures(findings)["firmware"]
    assert "incompatible .mpy file" in findings[-1].saw


def test_the_command(cli, tmp_path):
    with serve(at_rest(), 3) as port:
        assert cli("doctor", "--port", port).endswith("No faults found.\n")
    done = cli.run("doctor", "--port", tmp_path / "absent", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["checks"][0]["check"]) == (1, False, "port")
