"""The whole firmware with its real analyzer: greeting, levels and the bar."""

import zlib

import numpy as np
import pytest

from rollwise.device.messages import Greeting, Window
from rollwise.export.device_file import device_bytes
from rollwise.roller.model import RollerModel
from rollwise.roller.recordings import Block
from rollwise.roller.windows import Windows, measure_blocks
from rollwise.sim.board import EmulatedBoard
from rollwise.sim.strip import StripPlan, simulate_strip
from rollwise_fw.core import measurement as m
from rollwise_fw.core import self_test
from rollwise_fw.core import verdict as v
from rollwise_fw.drivers.level_bar import LevelBar
from tests.board.rig import Host, counting, light_board, tone
from tests.export.models import gauge_like


@pytest.fixture(scope="module")
def model():
    return RollerModel.load("demo")


@pytest.fixture(scope="module")
def block():
    *_, one = simulate_strip(3, StripPlan(lanes=1, passes=3, pass_s=10))
    return Block(one.drum_g, one.cab_g, np.zeros(len(one.drum_g), np.uint8))


def verdicts(host):
    return np.array([window.verdict for window in host.all(Window)])


@pytest.mark.parametrize("unit_known", [True, False])
def test_the_board_agrees_with_the_host_on_a_recording_with_faults(model, block, unit_known):
    flags = block.flags.copy()
    flags[4300:5600], flags[9000], flags[12000:12100] = m.GAP, m.CLIPPED, m.NO_CAB
    blocks, data = [block._replace(flags=flags)], model.device_bytes()
    host = Host(EmulatedBoard(blocks, data, unit_known=unit_known)).listen()
    expected = Windows.join(measure_blocks(blocks, unit_known)).measurements
    assert np.array_equal(host.cells[:, m.FLAGS], expected[:, m.FLAGS])
    assert np.array_equal(verdicts(host)[:, : v.LEVEL + 1], model.score(expected)[:, : v.LEVEL + 1])
    assert np.count_nonzero(verdicts(host)[:, v.LEVEL]) > 10
    greeting = host.messages[0]
    assert (greeting.card, greeting.model_crc32) == (model.card, zlib.crc32(data[:-4]))
    assert greeting.self_test_passed
    assert greeting.problem is None


@pytest.mark.parametrize(("samples", "windows"), [(999, 0), (1000, 1), (1499, 1), (1500, 2), (4001, 7)])
def test_the_last_whole_window_comes_and_none_after_it(samples, windows):
    assert len(Host(light_board(counting(samples / m.RATE_HZ))).listen().all(Window)) == windows


@pytest.mark.parametrize("case", ["none", "damaged", "gauge"])
def test_without_a_usable_model_it_measures_and_withholds(model, case):
    data, cause = {
        "none": (None, None),
        "damaged": (model.device_bytes()[:-1] + b"?", "model.bin was refused: model file fails its checksum"),
        "gauge": (device_bytes(gauge_like(np.random.default_rng(0)), "gauge"), "gauge model"),
    }[case]
    host = Host(EmulatedBoard(tone(1), data)).listen()
    greeting = host.messages[0]
    assert (greeting.card, greeting.model_crc32) == (None, None)
    assert cause in greeting.problem if cause else greeting.problem is None
    assert set(verdicts(host)[:, v.REASON]) == {v.UNCALIBRATED}
    assert set(host.cells[:, m.FREQUENCY_CHZ]) == {5000}


def test_a_refused_configuration_is_reported_and_nothing_is_driven():
    board = light_board(tone(2), config=b'{"drum": {"cs": 6}}')
    (greeting,) = Host(board).listen().messages
    assert isinstance(greeting, Greeting)
    assert "config.json was refused: drum.cs is pin 6" in greeting.problem
    assert board.machine.lit == []


def test_a_failed_self_test_withholds_every_level(model, block, monkeypatch):
    monkeypatch.setattr(self_test, "KNOWN_ANSWERS", ())
    host = Host(EmulatedBoard([block], model.device_bytes())).listen(4)
    assert not host.messages[0].self_test_passed
    assert np.all(verdicts(host) == [v.SELF_TEST_FAILED] + [0] * (v.SIZE - 1))


def test_the_bar_shows_the_level_and_that_the_model_is_simulated(model, block):
    board = EmulatedBoard([block], model.device_bytes())
    assert verdicts(Host(board).listen(5))[-1, v.LEVEL] == 1
    orange, dark, magenta = (64, 25, 0), (0, 0, 0), (64, 0, 64)
    assert board.machine.lit == [orange] * 2 + [dark] * 5 + [magenta]


def test_every_level_and_withholding_look_different():
    class Pixels(list):
        def write(self):
            shown.add(tuple(self))

    shown = set()
    bar = LevelBar(Pixels([None] * 8), 1, levels=5, simulated=False)
    for level, band in enumerate([v.UNDER_TARGET] * 3 + [v.ON_TARGET, v.OVER_TARGET], 1):
        bar.show([v.LEVEL_GIVEN, level, 0, 0, 0, 1, band])
    for _ in range(4):
        bar.show([v.GAP] + [0] * 6)
    assert len(shown) == 5 + 2
    assert {pixels[-1] for pixels in shown} == {(0, 0, 0)}
