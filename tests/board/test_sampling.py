"""Every sample arrives once, or its loss is declared: the real drivers against faulty sensors."""

import numpy as np
import pytest

from rollwise.device.messages import RawSamples, Sentence, Status, Window
from rollwise.roller.recordings import Block
from rollwise.sim.board import EmulatedBoard
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v
from tests.board import rig
from tests.board.rig import Host, counter, counting, light_board, tone


def test_ten_minutes_of_everything_at_once_lose_no_sample():
    board = light_board(counting(600), nmea=rig.fix, nmea_hz=10, temperature=lambda time_s: 140.0)
    host = Host(board, raw=True).listen()
    for channel, sign in enumerate((1, -1)):
        numbers, values = host.raw(channel)
        assert np.array_equal(numbers, np.arange(1_200_000 // 256 * 256))
        assert np.array_equal(values, sign * counter(numbers))
    starts, cells = m.HOP * np.arange(2399), host.cells
    assert not cells[:, m.FLAGS].any()
    assert np.array_equal(cells[:, rig.DRUM_FIRST], counter(starts))
    assert np.array_equal(cells[:, rig.CAB_LAST], -counter(starts + 999))
    assert host.times_s == pytest.approx((starts + 1000) / 2000, abs=0.003)
    assert len(host.all(Sentence)) >= 2 * 1199
    status = host.status
    assert (status.drum.lost_samples, status.cab.lost_samples, status.dropped_frames) == (0, 0, 0)
    assert host.decoder.counters.lost_frames == 0


def assert_only_true_samples_are_used(host):
    """After a loss the numbering is an estimate, so a whole run may be off by a sample or two."""
    cells = host.cells
    good = cells[cells[:, m.FLAGS] & (m.GAP | m.DEAD) == 0]
    assert np.all(good[:, rig.DRUM_LAST] - good[:, rig.DRUM_FIRST] == 999)
    assert np.array_equal(good[:, rig.LEAST], good[:, rig.DRUM_FIRST])
    numbers, values = host.raw(0)
    assert np.abs(values - numbers).max() <= 3
    assert np.all(np.diff(values)[np.diff(numbers) == 1] == 1)
    assert host.times_s == pytest.approx(0.5 + 0.25 * np.arange(len(cells)), abs=0.004)
    assert cells[-1, m.FLAGS] == 0
    assert host.status.drum.running


def test_a_stall_shorter_than_the_fifo_loses_nothing():
    board = light_board(counting(8))
    for time_s in np.arange(0.3, 8, 0.37):
        board.at(time_s, lambda: board.stall(0.04))
    host = Host(board, raw=True).listen()
    assert_only_true_samples_are_used(host)
    assert host.status.drum.lost_samples == 0


@pytest.mark.parametrize("stall_s", [0.13, 0.4, 2.0])
def test_a_longer_stall_is_a_gap_in_exactly_the_windows_it_touches(stall_s):
    board = light_board(counting(8))
    board.at(2.6, lambda: board.stall(stall_s))
    host = Host(board, raw=True).listen()
    assert_only_true_samples_are_used(host)
    assert host.status.drum.lost_samples == pytest.approx(2000 * stall_s + 75, abs=75)
    starts = m.HOP * np.arange(len(host.cells))
    lost = np.setdiff1d(np.arange(5000, 12000), host.raw(0)[0])
    touched = (starts <= lost.max()) & (starts + m.WINDOW > lost.min())
    assert np.array_equal(host.cells[:, m.FLAGS] & m.GAP != 0, touched)


def stick(value):
    def fault(board):
        board.drum.miso_stuck_at = value
        board.at(3.5, lambda: setattr(board.drum, "miso_stuck_at", None))

    return fault


def unplug(seconds):
    def fault(board):
        board.drum.unplug()
        board.at(2 + seconds, board.drum.plug_in)

    return fault


FAULTS = {
    "count inside a packet": lambda board: board.drum.give_odd_counts(2),
    "stray byte": lambda board: board.drum.add_stray_byte(0x12),
    "stray byte like a header": lambda board: board.drum.add_stray_byte(0x40),
    "slipped byte": lambda board: board.drum.slip(),
    "stuck at 00": stick(0x00),
    "stuck at FF": stick(0xFF),
    "unplugged": unplug(2),
    "power lost for an instant": unplug(0),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_on_the_bus_is_reported_and_sampling_recovers(name):
    board = light_board(counting(7))
    board.at(2, lambda: FAULTS[name](board))
    host = Host(board, raw=True).listen()
    assert_only_true_samples_are_used(host)
    assert host.status.drum.faults > 0
    assert host.status.drum.lost_samples == host.raw(0)[0][-1] + 1 - len(host.raw(0)[0]) > 0
    assert (host.status.cab.faults, host.status.cab.lost_samples) == (0, 0)


def test_one_count_inside_a_packet_costs_no_sample():
    board = light_board(counting(3))
    board.at(1, lambda: board.drum.give_odd_counts(1))
    status = Host(board).listen().status.drum
    assert (status.faults, status.lost_samples) == (1, 0)


def test_a_sensor_that_is_absent_at_boot_is_dead_until_it_is_plugged_in():
    board = light_board(counting(5))
    board.drum.unplug()
    board.at(2.1, board.drum.plug_in)
    host = Host(board).listen()
    first = host.all(Status)[0].drum
    assert (first.identity, first.running) == (0xFF, False)
    assert np.all(host.cells[:6, m.FLAGS] == m.DEAD)
    assert np.all(host.cells[-6:, m.FLAGS] == 0)


def test_another_chip_is_not_sampled():
    board = light_board(counting(2))
    board.cab.identity = 0x44
    host = Host(board).listen()
    assert (host.status.cab.identity, host.status.cab.running) == (0x44, False)
    assert np.all(host.cells[:, m.FLAGS] == m.NO_CAB)


def test_a_clock_that_no_working_chip_has_is_a_fault():
    host = Host(light_board(tone(3), clock_errors=(-0.5, 0))).listen()
    assert host.status.drum.faults > 0
    assert np.all(host.cells[:, m.FLAGS] & (m.GAP | m.DEAD))


@pytest.mark.parametrize("errors", [(0.03, -0.03), (-0.03, 0.03)])
def test_true_hertz_are_reported_whatever_the_sensors_clocks(errors):
    host = Host(EmulatedBoard(tone(4), clock_errors=errors)).listen()
    cells = host.cells
    assert cells[:, m.FREQUENCY_CHZ] / 100 == pytest.approx(50, abs=0.2)
    assert cells[1:, m.CAB] / m.LOG_ONE == pytest.approx(np.log2(0.1), abs=0.05)
    assert host.status.drum.rate_hz == pytest.approx(2000 * (1 + errors[0]), abs=1)
    assert host.status.cab.rate_hz == pytest.approx(2000 * (1 + errors[1]), abs=1)


@pytest.mark.parametrize("errors", [(0.06, -0.06), (-0.06, 0.06)])
def test_drifting_channels_stay_side_by_side_and_fit_the_line(errors):
    def ramp(numbers):
        return numbers / 4 / m.COUNTS_PER_G

    host = Host(light_board(rig.signal(60, ramp, ramp), clock_errors=errors), raw=True).listen()
    cells = host.cells[1:-1]
    assert not cells[:, m.FLAGS].any()
    assert np.abs(cells[:, rig.DRUM_LAST] - cells[:, rig.CAB_LAST]).max() <= 5  # a burst may still wait
    assert host.status.dropped_frames == 0
    for run in host.all(RawSamples)[8:-8]:
        assert run.time_s == pytest.approx(run.counts[-1] / 500, abs=0.005)


@pytest.mark.parametrize(
    ("counts", "flags"), [(32767, m.CLIPPED), (-32766, m.CLIPPED), (32766, 0), (-32765, 0), (None, m.GAP)]
)
def test_rails_and_the_invalid_marker(counts, flags):
    """The first packet's header is 43, as a chip's can be."""
    drum_g, marks = np.ones(3000), np.zeros(3000, np.uint8)
    if counts is None:
        marks[1499] = m.GAP
    else:
        drum_g[1499] = counts / m.COUNTS_PER_G
    host = Host(light_board([Block(drum_g, None, marks)])).listen()
    assert list(host.cells[:, m.FLAGS] & ~m.NO_CAB) == [0, flags, flags, 0, 0]
    assert host.cells[:, rig.LEAST].min() > -32768
    assert host.status.drum.faults == 0


def test_the_status_shows_orientation_and_noise():
    rng = np.random.default_rng(0)

    def still(numbers):
        return -1 + 0.004 * rng.standard_normal(len(numbers))

    board = light_board(rig.signal(3, still, still), config=b'{"cab": {"axis": "y"}}')
    board.drum.axis, board.cab.axis = 0, 1
    status = Host(board).listen().status
    assert (status.drum.vertical_axis, status.cab.vertical_axis) == (2, 1)
    assert status.drum.mean_g == pytest.approx((-1, 0, 0), abs=0.001)
    assert status.cab.noise_g == pytest.approx(0.004, rel=0.15)


def test_a_dead_drum_gets_no_level():
    board = EmulatedBoard(tone(1.5))
    board.drum.unplug()
    assert {window.verdict[v.REASON] for window in Host(board).listen().all(Window)} == {v.DEAD_SENSOR}
