"""The loop against hosts that are slow, absent or rude."""

import numpy as np
import pytest

from rollwise.device.messages import Echo, Greeting, RawSamples, Window
from rollwise_fw import board as firmware
from rollwise_fw.core import measurement as m
from rollwise_fw.core import protocol
from tests.board import rig
from tests.board.rig import Host, counter, counting, light_board


def test_raw_samples_fit_native_usb_too():
    board = light_board(counting(20), chip="esp32s3", nmea=rig.fix, nmea_hz=10)
    host = Host(board, raw=True).listen()
    assert np.array_equal(host.raw(1)[1], -counter(np.arange(40_000 // 256 * 256)))
    assert (len(host.all(Window)), host.status.dropped_frames) == (79, 0)


def test_a_host_too_slow_for_raw_samples_loses_counted_frames_and_no_window():
    board = light_board(counting(20), chip="esp32s3")
    host = Host(board, raw=True)
    while not board.ended:
        board.run_for(0.06)
        host.read()
    numbers, values = host.raw(0)
    assert np.array_equal(values, counter(numbers))
    assert len(host.all(Window)) == 79
    assert host.status.dropped_frames == pytest.approx(host.decoder.counters.lost_frames, abs=12)
    assert host.status.dropped_frames > 100
    assert host.status.drum.lost_samples == 0


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("chip", ["esp32", "esp32s3"])
def test_the_host_stops_reading_unplugs_and_returns(chip, raw):
    board = light_board(counting(42), chip=chip)
    host = Host(board, raw).listen(2)
    shown = set()
    for _ in range(120):
        board.run_for(0.24)
        shown.add(board.machine.lit[0])
    board.console.connected = False
    board.console.to_host.clear()
    board.run_for(38 - board.time_s)
    board.console.connected = True
    host.listen()
    assert len(shown) == 2  # the bar went on blinking
    assert (host.status.drum.lost_samples, host.status.cab.lost_samples) == (0, 0)
    assert host.decoder.counters.lost_frames > 150
    assert host.times_s[-15:] == pytest.approx(np.arange(38.5, 42.1, 0.25), abs=0.003)
    assert not host.cells[:, m.FLAGS].any()
    if chip == "esp32s3":
        assert host.status.dropped_frames == pytest.approx(host.decoder.counters.lost_frames, abs=4)


def test_a_reader_that_never_acknowledges_gets_everything_from_a_uart():
    assert len(Host(light_board(counting(10)), acknowledges=False).listen().all(Window)) == 39


def test_a_late_host_on_usb_hears_the_greeting_first_and_nothing_stale():
    board = light_board(counting(8), chip="esp32s3")
    board.run_for(5)
    host = Host(board).listen()
    assert isinstance(host.messages[0], Greeting)
    assert host.times_s[0] >= 5
    assert (host.status.dropped_frames, host.decoder.counters.lost_frames) == (0, 0)


def test_all_byte_values_survive_both_ways():
    board = light_board(counting(3))
    host = Host(board)
    for start in range(0, 256, 64):
        board.write(protocol.command(protocol.REPEAT, bytes(range(start, start + 64))))
        host.listen(board.time_s + 0.3)
    assert b"".join(one.payload for one in host.all(Echo)) == bytes(range(256))


def test_greeting_and_raw_samples_on_request():
    board = light_board(counting(4))
    host = Host(board).listen(1)
    board.write(protocol.command(protocol.GREET) + protocol.command(protocol.RAW_ON))
    host.listen(2)
    board.write(protocol.command(protocol.RAW_OFF))
    host.listen()
    assert len(host.all(Greeting)) == 2
    assert all(0.9 < run.time_s < 2.2 for run in host.all(RawSamples))
    assert len(host.raw(0)[0]) == pytest.approx(2000, abs=300)


def test_ctrl_c_reaches_the_prompt_with_the_bar_dark_and_time_to_copy_files():
    board = light_board(counting(30))
    Host(board, raw=True).listen(0.9)
    assert any(map(any, board.machine.lit))
    board.write(b"\r\x03")
    board.run_for(20)
    assert board.read(4096).endswith(b">>> ")
    assert not any(map(any, board.machine.lit))
    board.write(b"\x04")
    assert Host(board).listen().all(Window)


def test_the_watchdog_restarts_a_board_that_hangs():
    board = light_board(counting(10))
    board.at(2, lambda: board.stall(firmware.WATCHDOG_MS / 1000))
    host = Host(board).listen()
    assert (len(host.all(Greeting)), host.decoder.counters.restarts) == (2, 1)
    assert host.times_s[-1] < 4.5
    assert not host.cells[:, m.FLAGS].any()


def test_a_crash_is_printed_and_leaves_time_for_ctrl_c_before_the_reset():
    def broken(time_s):
        raise ZeroDivisionError

    board, seen = light_board(counting(10), temperature=broken), []
    board.port.print_exception = lambda error: seen.append(type(error))
    board.machine.reset = lambda: seen.append((board.time_s > 3, board.machine.watchdog_ms))
    firmware.main(board.port)
    assert seen == [ZeroDivisionError, (True, firmware.PROMPT_WATCHDOG_MS)]
