import os
import time
from dataclasses import replace

import numpy as np
import pytest

from rollwise.device.link import Link, PortError
from rollwise.job import advice, live
from rollwise.job.clock import DRIFT, Timeline
from rollwise.job.live import Emulation, monitor
from rollwise.job.log import read_log
from rollwise.job.log_name import default_log_path
from rollwise.job.settings import JobSettings
from rollwise_fw.core import verdict as v
from tests.live.jobs import CARD
from tests.live.scripted import Script, Stream, Witness


def play(pieces, log=None, **settings):
    stream, witness = Stream(pieces), Witness()
    monitor(Link(stream), JobSettings(**settings), [witness], log, Emulation("made up", lambda: stream.ended))
    return witness


def test_at_full_speed_windows_fixes_and_temperatures_keep_the_boards_timing(tmp_path):
    path = tmp_path / "day.rwlog"
    play(Script().drive(60, lambda time_s: (time_s, 0)), path)
    log = read_log(path)
    start_s = log.window_utc_s[0] - 0.25
    assert abs(start_s - time.time()) < 30
    assert log.window_utc_s - start_s == pytest.approx(np.arange(1, 241) / 4, abs=1e-5)
    assert log.temperatures["utc_s"].tolist() == log.window_utc_s.tolist()
    assert log.fixes["utc_s"] - start_s == pytest.approx(np.arange(1, 601) / 10, abs=1e-3)
    assert (log.cards, log.parts[-1].emulated) == ([CARD], True)


def test_a_thermometer_that_falls_silent_is_named():
    script = Script()
    frames = [
        *script.drive(5, lambda time_s: (0, 0)),
        *(script.window(time_s / 4) for time_s in range(21, 41)),
    ]
    assert "thermometer" not in play(frames[:-20]).state.problems
    assert "thermometer" in play(frames).state.problems


def test_a_new_lift_starts_on_an_empty_map(tmp_path):
    def restored(seconds, lift):
        return play(Script().drive(seconds, lambda time_s: (time_s, 0)), tmp_path / "log", lift=lift).restored

    assert restored(5, 1) is None and restored(3, 2) is None
    assert len(restored(1, 2).fixes) == 30


def test_time_runs_on_across_a_restart_and_a_second_run(tmp_path):
    path, other = tmp_path / "day.rwlog", replace(CARD, id="b" * 12, simulated=False)
    here = lambda time_s: (0, 0)  # noqa: E731
    seen = play(
        [b"".join([*Script().drive(20, here), b"boot text", *Script().drive(5, here, card=other)])], path
    )
    play(Script().drive(5, here), path)
    log = read_log(path)
    steps_s = np.diff(log.window_utc_s)
    assert np.flatnonzero(abs(steps_s - 0.25) > 1e-5).tolist() == [79, 99] and steps_s.min() > 0.24
    assert [log.parts[part].card for part in log.window_part] == [CARD] * 80 + [other] * 20 + [CARD] * 20
    assert [event.kind for event in log.events] == ["connect", "restart", "stop", "connect", "stop"]
    assert np.diff([result.time_s for result in seen.results]) == pytest.approx(steps_s[:99], abs=2e-3)
    assert [result.simulated for result in seen.results] == [True] * 80 + [False] * 20


@pytest.mark.parametrize("rate_error", [-50e-6, 50e-6])
def test_the_timeline_follows_a_drifting_board_through_late_messages(rate_error):
    timeline = Timeline(0, DRIFT)
    board_s = np.arange(0, 36_000, 1.0)
    true_s = 1e9 + board_s * (1 + rate_error)
    arrival_s = true_s + np.random.default_rng(0).exponential(0.02, len(board_s))
    arrival_s[1000:1030] = arrival_s[1030]  # the host was busy
    arrival_s[:3] = arrival_s[3]  # these had queued
    pairs = list(zip(board_s.tolist(), arrival_s.tolist(), strict=True))
    timeline.lock(pairs[:8])
    assert np.abs([timeline.place(int, *pair) for pair in pairs] - true_s).max() < 0.02


def test_a_lost_link_is_reopened_and_logged(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "RETRY_S", 0.01)
    first, second, witness = Script(), Script(), Witness()
    before = [
        first.window(7.0),
        first.greeting(),
        first.window(7.25),
        first.window(7.5)[:9],
        first.window(7.75),
    ]
    attempts = iter([None, Link(Stream([second.greeting(), second.window(0.5, 3), KeyboardInterrupt()]))])

    def reconnect():
        assert advice.advise(witness.state).word == "NO DATA"
        if link := next(attempts):
            return link
        raise PortError("still unplugged")

    with pytest.raises(KeyboardInterrupt):
        monitor(
            Link(Stream([*before, OSError()])), JobSettings(), [witness], tmp_path / "log", None, reconnect
        )
    log = read_log(tmp_path / "log")
    assert log.verdicts[:, v.LEVEL].tolist() == [1, 1, 1, 3]
    assert [event.kind for event in log.events] == ["connect", "lost frames", "disconnect", "connect", "stop"]
    assert all(result.simulated for result in witness.results)  # also the one before the greeting


def test_levels_of_an_unnamed_model_are_withheld():
    (result,) = play([Script().window(1.0, 3)]).results
    assert (result.level, result.percent, result.withheld, result.cmv) == (None, None, "uncalibrated", 37.5)


@pytest.mark.parametrize(
    ("level", "reason", "temperatures_c", "word"),
    [
        (2, v.LEVEL_GIVEN, [120], "ROLL AGAIN"),
        (2, v.LEVEL_GIVEN, [], "ROLL AGAIN"),
        (2, v.LEVEL_GIVEN, [78], "TOO COLD"),
        (2, v.LEVEL_GIVEN, [78, 80], "TOO COLD"),
        (2, v.LEVEL_GIVEN, [78, 82], "ROLL AGAIN"),
        (3, v.LEVEL_GIVEN, [60], "DONE"),
        (4, v.LEVEL_GIVEN, [120], "STOP: TOO DENSE"),
        (0, v.DOUBLE_JUMP, [60], "BOUNCING"),
        (0, v.UNCALIBRATED, [60], "TOO COLD"),
        (0, v.VIBRATION_OFF, [20], "NO LEVEL"),
    ],
)
def test_the_word(level, reason, temperatures_c, word):
    script = Script()
    pieces = [script.greeting(), *(script.temperature(1, each) for each in temperatures_c)]
    assert advice.advise(play([*pieces, script.window(1, level, reason)]).state).word == word


def test_an_old_temperature_is_dropped():
    script = Script()
    state = play([script.greeting(), script.temperature(1, 50), script.window(5)]).state
    assert (state.surface_c, advice.advise(state).word) == (None, "ROLL AGAIN")


def test_a_night_shift_keeps_its_log_past_midnight(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert default_log_path("../A 9: <b>", None).name == time.strftime("A-9-b-%Y-%m-%d.rwlog")
    yesterday = tmp_path / time.strftime("job-%Y-%m-%d.rwlog", time.localtime(time.time() - 86_400))
    yesterday.touch()
    assert default_log_path().name == yesterday.name
    os.utime(yesterday, (0, time.time() - 9 * 3600))
    assert default_log_path().name == time.strftime("job-%Y-%m-%d.rwlog")
