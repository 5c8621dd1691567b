import errno
import sys
from types import SimpleNamespace

import pytest
import serial

from rollwise.device import ports
from rollwise.device.link import Link, PortError, find_port
from rollwise.device.messages import RawSamples, Window
from rollwise.errors import RollwiseError
from rollwise.sim.serve import open_line, serve
from rollwise_fw.core import protocol
from tests.board.rig import light_board, tone

needs_terminals = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def read_all(link, board):
    messages = []
    while not board.ended:
        messages += link.read()
    return messages


@pytest.mark.parametrize("chip", ["esp32", "esp32s3"])
def test_a_board_that_is_already_running_is_greeted_and_loses_nothing(chip):
    board = light_board(tone(6), chip=chip)
    board.run_for(1.9)
    board.console.to_host.clear()
    link = Link(board)
    windows = [message for message in read_all(link, board) if isinstance(message, Window)]
    assert link.greeting.runtime == f"emulated {chip}"
    assert [round(window.time_s * 4) for window in windows] == list(range(8, 25))
    assert (link.health.lost_frames, link.health.damaged_frames) == (0, 0)


def test_a_restart_is_counted_and_raw_samples_resume():
    board = light_board(tone(8))
    board.at(3, board.restart)
    link = Link(board)
    link.wait_for_greeting()
    link.stream_raw(True)
    while not link.health.restarts:
        link.read()
    assert sum(isinstance(message, RawSamples) for message in read_all(link, board)) > 30
    assert link.health.restarts == 1 and link.health.skipped_bytes > 0 and link.greeting


def test_another_protocol_is_refused(monkeypatch):
    board = light_board(tone(2))
    with monkeypatch.context() as patch:
        patch.setattr(protocol, "VERSION", 99)
        board.step()
    with pytest.raises(RollwiseError, match=r"protocol 99.*rollwise flash"):
        Link(board).wait_for_greeting()


def test_a_silent_port_is_told_from_a_talking_one():
    quiet = SimpleNamespace(read=lambda size: b"", write=len)
    with pytest.raises(RollwiseError, match="is silent"):
        Link(quiet).wait_for_greeting(0.01)
    with Link("loop://") as link, pytest.raises(RollwiseError, match="no Rollwise frames"):
        link.wait_for_greeting(0.05)


@pytest.mark.parametrize("use_socket", [pytest.param(False, marks=needs_terminals), True])
def test_a_port_that_vanishes_is_named_after_all_was_read(use_socket):
    with serve(light_board(tone(3), chip="esp32s3"), 3, use_socket) as name:
        link = Link(name)
        link.wait_for_greeting()
    with link, pytest.raises(PortError, match=f"{name} is gone"):
        for _ in range(100):
            link.read()


def test_a_missing_port_and_a_file_that_is_no_port(tmp_path):
    with pytest.raises(PortError, match="There is no serial port"):
        Link(str(tmp_path / "ttyUSB9"))
    with pytest.raises(PortError, match="Cannot open"):
        Link("nonsense://")


@needs_terminals
def test_a_busy_port():
    line = open_line()
    with Link(line.name), pytest.raises(PortError, match="in use by another program"):
        Link(line.name)
    line.close()


class Lines:
    """A port that records each state of its two control lines."""

    def __init__(self, failure=None):
        self.__dict__.update(failure=failure, states=[], dtr=True, rts=True, is_open=False)

    def __setattr__(self, name, value):
        self.__dict__[name] = value
        if self.is_open:
            self.states.append((self.dtr, self.rts))

    def open(self):
        if self.failure:
            raise self.failure
        self.is_open = True

    def close(self):
        self.dtr = False  # Windows drops DTR first
        self.rts = False


@pytest.mark.parametrize("system", ["posix", "nt"])
def test_rts_is_never_on_without_dtr(system, monkeypatch):
    port = Lines()
    monkeypatch.setattr(serial, "serial_for_url", lambda *arguments, **options: port)
    monkeypatch.setattr(ports, "os", SimpleNamespace(name=system))
    with Link("COM3"):
        assert port.states[-1] == (True, True)
    assert (False, True) not in port.states


@pytest.mark.parametrize(
    ("failure", "cure"),
    [
        (serial.SerialException(errno.EACCES, "could not open port"), "dialout"),
        (
            serial.SerialException("could not open port 'COM3': PermissionError(13, 'Denied', None, 5)"),
            "in use",
        ),
        (
            serial.SerialException("could not open port 'COM3': FileNotFoundError(2, 'No', None, 2)"),
            "no serial",
        ),
    ],
)
def test_each_refusal_of_the_system_has_its_cure(failure, cure, monkeypatch):
    monkeypatch.setattr(serial, "serial_for_url", lambda *arguments, **options: Lines(failure))
    monkeypatch.setattr(ports.list_ports, "comports", list)
    with pytest.raises(PortError, match=cure):
        Link("COM3")


def test_the_board_is_found_only_when_there_is_no_doubt(monkeypatch):
    def port(device, vid):
        return SimpleNamespace(device=device, vid=vid, description="USB")

    attached = [port("COM1", None), port("COM2", 0x1546)]  # a built-in port and a u-blox receiver
    monkeypatch.setattr(ports.list_ports, "comports", lambda: attached)
    with pytest.raises(PortError, match="No ESP32"):
        find_port()
    attached.append(port("COM3", 0x10C4))
    assert find_port() == "COM3"
    attached.append(port("COM4", 0x303A))
    with pytest.raises(PortError, match=r"COM3.*COM4.*--port"):
        find_port()
