import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollwise.errors import RollwiseError
from rollwise.job import log_format
from rollwise.job.log import LogWriter, read_log
from rollwise.job.nmea import Fix
from rollwise.job.settings import JobSettings
from rollwise_fw.core import measurement as m
from tests.conftest import ROOT
from tests.live.jobs import CARD, T0, cells

SETTINGS = JobSettings(job_name="Rue de l'Église <b>", drum_width_m=1.7)
FIX = Fix(T0, 41.574965909833334, -93.75057190133333, 278.161, 4, 10, 0.9, T0 - 0.1)


def write(path, count, start_s=T0, settings=SETTINGS, card=CARD):
    with LogWriter(path, settings, card) as log:
        for index in range(count):
            log.add_window(start_s + index, np.arange(m.SIZE, dtype=np.int16) + index, cells()[1])
            log.add_fix(FIX._replace(utc_s=start_s + index))
            log.add_temperature(start_s + index, 131.26)
            log.flush()
    return path


@pytest.fixture(scope="module")
def twenty(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("log") / "day.rwlog", 20)
    return path, path.read_bytes()


def test_everything_comes_back_exactly(tmp_path):
    path = write(tmp_path / "new folder" / "day.rwlog", 3)
    with LogWriter(path, SETTINGS, CARD) as writer:
        writer.add_event(T0 + 9, "restart", "why")
    log = read_log(path)
    assert log.window_utc_s.tolist() == [T0, T0 + 1, T0 + 2]
    assert log.measurements[2].tolist() == list(range(2, m.SIZE + 2))
    assert log.verdicts[2].tolist() == cells()[1].tolist()
    assert log.fixes[0].tolist() == FIX
    assert log.temperatures[1].tolist() == (T0 + 1, 131.26)
    assert (log.settings, log.cards, log.events) == (SETTINGS, [CARD], [(T0 + 9, "restart", "why")])
    assert (log.damaged_bytes, log.missing_cells, log.end_utc_s) == (0, [], T0 + 9)


def test_a_second_writer_is_refused_while_the_first_lives(tmp_path):
    with LogWriter(tmp_path / "day.rwlog", SETTINGS), pytest.raises(RollwiseError, match="another monitor"):
        write(tmp_path / "day.rwlog", 1)
    assert len(read_log(write(tmp_path / "day.rwlog", 1)).window_utc_s) == 1


def test_a_log_that_is_deleted_while_it_is_written_comes_back_whole(tmp_path):
    path = write(tmp_path / "day.rwlog", 2)
    with LogWriter(path, SETTINGS, CARD) as log:
        path.unlink()
        log.add_window(T0 + 2, *cells())
        log.flush()
        log.add_window(T0 + 3, *cells())
    assert (read_log(path).window_utc_s - T0).tolist() == [0, 1, 2, 3]


def test_appending_keeps_each_windows_model_and_settings(tmp_path):
    path, other = write(tmp_path / "day.rwlog", 2), replace(CARD, id="b" * 12)
    log = read_log(write(path, 1, T0 + 10, JobSettings(), other))
    assert [log.parts[index][:2] for index in log.window_part] == [(SETTINGS, CARD)] * 2 + [
        (JobSettings(), other)
    ]


@given(st.floats(0, 1) | st.floats(0, 0.003))
def test_a_log_cut_anywhere_keeps_its_whole_records_and_can_be_appended_to(twenty, share):
    path, data = twenty
    cut = data[: int(share * len(data))]
    path.write_bytes(cut)
    kept = len(read_log(path).window_utc_s)
    assert cut.count(log_format.MARK) - 3 <= kept
    times = read_log(write(path, 2, T0 + 100)).window_utc_s - T0
    assert times.tolist() == [*range(kept), 100, 101]


@given(st.floats(0, 0.999) | st.floats(0, 0.002), st.integers(0, 7))
def test_a_damaged_bit_loses_one_record_at_most(twenty, share, bit):
    path, data = twenty
    damaged = bytearray(data)
    damaged[at := int(share * len(data))] ^= 1 << bit
    if data[at : at + 1].isdigit() and at < len(log_format.HEADER):
        return  # another version, which is refused
    path.write_bytes(damaged)
    log = read_log(path)
    assert len(log.window_utc_s) >= 19 and log.cards == [CARD]
    assert (log.measurements[:, 0] == log.window_utc_s - T0).all()
    assert log.damaged_bytes > 0 or at < len(log_format.HEADER)


def test_cells_are_found_by_name_when_the_layout_changes(tmp_path, monkeypatch):
    names = log_format.measurement_names()
    with monkeypatch.context() as earlier:
        earlier.setattr(log_format, "measurement_names", lambda: [*names[:0:-1], "since removed"])
        path = write(tmp_path / "old.rwlog", 1)
    log = read_log(path)
    assert log.measurements[0].tolist() == [0, *range(m.SIZE - 2, -1, -1)]
    assert log.missing_cells == [names[0]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"time_s,drum_g\n0,1\n", "not a Rollwise job log"), (b"ROLLWISE-LOG 02\n", "Upgrade")],
)
def test_other_files_are_refused_and_left_alone(tmp_path, content, cause):
    path = tmp_path / "pass1.csv"
    path.write_bytes(content)
    for use in (read_log, lambda path: LogWriter(path, SETTINGS)):
        with pytest.raises(RollwiseError, match=cause):
            use(path)
    assert path.read_bytes() == content


FULL_DISK = """
import resource, sys
from pathlib import Path
from rollwise.job import log_writer
from rollwise.job.settings import JobSettings
from rollwise.roller.results import quantities
from tests.live.jobs import T0, cells

log_writer.MAX_HELD_BYTES = int(sys.argv[2])
_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
with log_writer.LogWriter(Path(sys.argv[1]), JobSettings()) as log:
    for index in range(300):
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000 if index < 200 else most, most))
        log.add_window(T0 + index, *cells())
        log.flush()
        print(int(log.problem is not None), end="")
"""


@pytest.mark.parametrize("memory_bytes", [1_000_000, 2000])
def test_a_full_disk_is_reported_and_writing_resumes(tmp_path, memory_bytes):
    pytest.importorskip("resource")
    path = tmp_path / "day.rwlog"
    command = [sys.executable, "-c", FULL_DISK, str(path), str(memory_bytes)]
    troubled = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT).stdout
    assert troubled.startswith("0") and troubled.endswith("1" * 100 + "0" * 100)
    log = read_log(path)
    assert log.damaged_bytes == 0 and log.window_utc_s[-99] == T0 + 201
    if memory_bytes > 2000:
        assert len(log.window_utc_s) == 300
    else:
        assert [event.kind for event in log.events] == ["log gap"]


def test_the_monitor_goes_on_with_a_full_disk_and_says_so(cli, tmp_path):
    resource = pytest.importorskip("resource")
    path, recording = tmp_path / "day.rwlog", tmp_path / "still.csv"
    recording.write_text("time_s,drum_g\n" + "".join(f"{i / 2000},{i % 7 / 100}\n" for i in range(6000)))
    done = cli.run(
        *("monitor", "--emulate", recording, "--json", "--log", path),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert len(done.stdout.splitlines()) == 11 and done.returncode == 1
    assert "not being written" in done.stderr and "could not be written" in done.stderr
    assert read_log(path).events[0].kind == "connect"
