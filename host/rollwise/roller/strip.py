"""A test strip ready for training: each pass with its label and its measured windows."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.gauge import GaugeModel
from rollwise.progress import Progress, silent
from rollwise.roller.gauge_labels import gauge_percents
from rollwise.roller.levels import Levels
from rollwise.roller.passes import Passes, PassRow, read_passes
from rollwise.roller.recordings import Recording, RecordingOptions, open_recording
from rollwise.roller.results import REASONS
from rollwise.roller.slips import find_slips
from rollwise.roller.windows import Windows, measure_blocks
from rollwise_fw.core import verdict as v
from rollwise_fw.core.judge import Guards


@dataclass(frozen=True)
class LabelledPass:
    lane: str
    number: int
    percent: float
    windows: Windows

    @cached_property
    def reasons(self) -> np.ndarray:
        """For each window, why the guards withhold it whatever the model."""
        guards = Guards()
        return np.array([guards.reason(cells) for cells in self.windows.measurements.tolist()])

    @cached_property
    def steady(self) -> np.ndarray:
        """The windows that a model is judged on: all but the starts and stops.

        A "ramp" in the middle of steady running is a lost window, and is not excused.
        """
        idle = np.isin(self.reasons, (v.VIBRATION_OFF, v.RAMPING))
        run = np.cumsum(~idle)
        stopped = self.reasons == v.VIBRATION_OFF
        stopped[:2] = stopped[-1] = True  # the first window has none before it to show a ramp
        return ~(idle & np.isin(run, run[stopped & idle]))

    @property
    def fingerprint(self) -> int:
        return zlib.crc32(self.windows.measurements[:, 1:].tobytes())


@dataclass(frozen=True)
class Strip:
    passes: Sequence[LabelledPass]
    simulated: bool
    recordings: Sequence[Recording]
    levels: Levels  # with the reference that the labels are percent of
    same_sensor: bool
    notes: Sequence[str]  # on doubtful labels and passes


def read_strip(
    path: Path,
    levels: Levels,
    paper: bool,
    gauge: GaugeModel | None = None,
    options: RecordingOptions | None = None,
    progress: Progress = silent,
    same_sensor: bool | None = None,
) -> Strip:
    """Rows that name the same recording are gauged spots of one pass, and their mean is its label.

    `same_sensor` replaces what the table says.
    """
    table = read_passes(path)
    if gauge is None:
        percents, notes = _given_percents(table), []
    else:
        percents, levels, notes = gauge_percents(table.table, gauge, levels)
    slips = set(find_slips(table.rows, percents))
    spots: dict[PassRow, list[float]] = {}
    for place, (row, percent) in enumerate(zip(table.rows, percents, strict=True)):
        if place in slips:
            notes.append(
                f"{path}, row {table.table.row_numbers[place]} is left out: {percent:.4g} % is far from the "
                f"nearest passes of lane {row.lane}, and looks like a slip of the pen."
            )
        else:
            spots.setdefault(row, []).append(percent)
    passes, recordings = [], []
    for row, labels in spots.items():
        recordings.append(recording := open_recording(row.recording, options))
        windows = Windows.join(measure_blocks(recording.blocks(), recording.unit_known, paper))
        passes.append(LabelledPass(row.lane, row.number, round(float(np.mean(labels)), 3), windows))
        progress(len(passes), len(spots))
    notes += _pass_notes(passes, recordings)
    simulated = table.simulated or bool(gauge and gauge.simulated)
    same_sensor = table.same_sensor if same_sensor is None else same_sensor
    return Strip(passes, simulated, recordings, levels, same_sensor, notes)


def _pass_notes(passes: Sequence[LabelledPass], recordings: Sequence[Recording]) -> Iterator[str]:
    first_use: dict[int, Recording] = {}
    for one, recording in zip(passes, recordings, strict=True):
        if not (one.reasons == 0).any():
            reason = REASONS[int(np.bincount(one.reasons).argmax())]
            yield f"{recording.path} has no usable window ({reason}). Check its channels and its sensor."
        elif (first := first_use.setdefault(one.fingerprint, recording)) is not recording:
            yield f"{recording.path} holds the same samples as {first.path}. Check that it is the right file."


def _given_percents(passes: Passes) -> list[float]:
    if passes.percents is None:
        raise RollwiseError(
            f"{passes.table.path} has no column 'compaction_percent'; its columns are "
            f"{', '.join(passes.table.columns)}. "
            "Add it, or give --gauge-model to label from raw gauge readings."
        )
    return passes.percents
