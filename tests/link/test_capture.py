"""From the emulated board's two clocks to a recording at true times."""

import numpy as np
import pandas as pd
import pytest

from rollwise.device.capture import PassFile
from rollwise.device.link import Link
from rollwise.device.messages import RawSamples, Status
from rollwise.device.timeline import Timeline
from rollwise.errors import RollwiseError
from rollwise.roller.recordings import open_recording
from rollwise_fw.core.measurement import CLIPPED, GAP, NO_CAB
from tests.board.rig import light_board, signal, tone


def started(board, path):
    link = Link(board)
    while not (statuses := [message for message in link.read() if isinstance(message, Status)]):
        pass
    link.stream_raw(True)
    return link, PassFile(path, statuses[0])


def record(board, path):
    link, file = started(board, path)
    while not board.ended:
        for message in link.read():
            file.add(message)
    file.close()
    return pd.read_csv(path)


def flags(path):
    return np.concatenate([block.flags for block in open_recording(path).blocks()])


def frequency_hz(table, column):
    """From the drift of the phase against 50 Hz, in whole cycles of it."""
    mixed = (table[column] * np.exp(-2j * np.pi * 50 * table.time_s)).to_numpy()
    phases = np.unwrap(np.angle(mixed[: len(mixed) // 400 * 400].reshape(-1, 400).mean(axis=1)))
    return 50 + np.polyfit(0.2 * np.arange(len(phases)), phases, 1)[0] / (2 * np.pi)


@pytest.mark.parametrize("rate_hz", [1880.0, 2000.0, 2120.0])
def test_interpolation_matches_the_signal_itself(rate_hz):
    def wave(times_s):
        return 8000 * np.sin(2 * np.pi * 50 * times_s) + 8000 * np.sin(2 * np.pi * 700 * times_s)

    timeline, parts = Timeline([rate_hz]), []
    for first in range(0, 5120, 256):
        times_s = (first + np.arange(256)) / rate_hz
        timeline.add(RawSamples(0, first, np.rint(wave(times_s)).astype(np.int16), times_s[-1]))
        parts.append(timeline.rows())
    ticks, counts = np.concatenate([p.ticks for p in parts]), np.concatenate([p.drum_counts for p in parts])
    assert ticks.tolist() == list(range(len(ticks)))
    assert np.abs(counts - wave(0.012 + ticks / 2000)).max() < 4  # the first row is 12 ms in


@pytest.mark.parametrize(("chip", "errors"), [("esp32", (0.03, -0.03)), ("esp32s3", (-0.03, 0.03))])
def test_a_tone_keeps_its_true_frequency_on_both_channels(chip, errors, tmp_path):
    table = record(light_board(tone(12), chip=chip, clock_errors=errors), tmp_path / "pass.csv")
    assert len(table) > 21_000 and np.allclose(np.diff(table.time_s), 0.0005)
    assert frequency_hz(table, "drum_g") == pytest.approx(50, abs=0.02)
    assert frequency_hz(table, "cab_g") == pytest.approx(50, abs=0.02)
    assert table.drum_g.std() == pytest.approx(5 * np.sqrt(1.01 / 2), rel=0.002)
    assert not (flags(tmp_path / "pass.csv") & (GAP | CLIPPED)).any() and table.cab_g.notna().all()


def test_a_knock_is_at_the_same_time_in_both_channels(tmp_path):
    def knocks(numbers):
        return np.exp(-(((numbers % 16_000 - 6000) / 20) ** 2))

    table = record(light_board(signal(14, knocks, knocks), clock_errors=(0.03, -0.03)), tmp_path / "pass.csv")
    halves = table[table.time_s < 6], table[table.time_s > 6]
    times_s = np.array(
        [[half.time_s[half[name].idxmax()] for name in ("drum_g", "cab_g")] for half in halves]
    )
    assert times_s[1] - times_s[0] == pytest.approx([8, 8], abs=0.005)
    assert times_s[:, 0] == pytest.approx(times_s[:, 1], abs=0.05)


def test_lost_samples_are_a_jump_in_time_and_a_lost_cab_is_blank(tmp_path):
    board = light_board(tone(14), clock_errors=(0.01, -0.02))
    board.at(3, lambda: board.stall(0.4))
    board.at(6, board.cab.unplug)
    board.at(9, board.cab.plug_in)
    table = record(board, tmp_path / "pass.csv")
    steps_s = np.diff(table.time_s)
    assert steps_s[steps_s > 0.0006] == pytest.approx([0.44], abs=0.05)
    assert table.cab_g.isna().sum() / 2000 == pytest.approx(3.15, abs=0.25)
    assert table.cab_g[-4000:].notna().all()
    seen = flags(tmp_path / "pass.csv")
    assert np.count_nonzero(seen & GAP) / 2000 == pytest.approx(0.44, abs=0.05)
    assert np.count_nonzero(seen & NO_CAB) > 5800


@pytest.mark.parametrize(("peak_g", "clips"), [(16.2, True), (-16.2, True), (15.9, False)])
def test_clipping_stays_visible_and_none_is_made_up(peak_g, clips, tmp_path):
    def drum(numbers):
        return peak_g * np.exp(-(((numbers % 3000 - 1500) / 8) ** 2)) + 0.05 * np.sin(numbers)

    record(light_board(signal(6, drum), clock_errors=(0.021, 0)), tmp_path / "pass.csv")
    marked = np.flatnonzero(flags(tmp_path / "pass.csv") & CLIPPED)
    assert np.count_nonzero(np.diff(marked, prepend=-1000) > 100) == (3 if clips else 0)


def test_a_full_disk_keeps_whole_lines(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    link, file = started(light_board(tone(8)), tmp_path / "pass.csv")
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(RollwiseError, match="Make room"):
            for _ in range(5000):
                for message in link.read():
                    file.add(message)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    file.close()
    assert len(flags(file.path)) == file.samples > 3000
