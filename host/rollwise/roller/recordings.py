"""A vibration recording in any form, as blocks of 2 kHz samples in g."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.roller.intake import binary, channels, clock, text
from rollwise.roller.intake.clipping import clipped
from rollwise.roller.intake.resampling import Piece, at_standard_rate, with_gaps
from rollwise.roller.intake.source import Chunk, Source
from rollwise.roller.intake.writing import write_recording
from rollwise.tables import sources
from rollwise_fw.core.measurement import CLIPPED, NO_CAB, RATE_HZ, WINDOW

__all__ = ["Block", "Recording", "RecordingOptions", "open_recording", "write_recording"]

MAX_BYTES = 20 * 10**9
_LARGEST_VALUE = 1e19  # past any count of nanoseconds; loggers write 9.9e37 for an overload


@dataclass(frozen=True)
class RecordingOptions:
    """What a file may not say about itself."""

    unit: str | None = None
    rate_hz: float | None = None
    drum: str | int | None = None  # a channel's name, or its number from 1
    cab: str | int | None = None  # the same, or "none"


class Block(NamedTuple):
    """Consecutive samples at 2 kHz, of any length."""

    drum_g: np.ndarray
    cab_g: np.ndarray | None
    flags: np.ndarray  # uint8 for each sample: GAP, CLIPPED, and NO_CAB where the cab is absent or unusable


def open_recording(path: Path | str, options: RecordingOptions | None = None) -> "Recording":
    """Check a recording's start. A fault further in is raised by `blocks`."""
    return Recording(_open_source(Path(path)), options or RecordingOptions())


def _open_source(path: Path) -> Source:
    start, suffix = sources.signature(path), path.suffix.lower()
    if path.stat().st_size > MAX_BYTES:
        raise RollwiseError(f"{path} is over the limit of {MAX_BYTES // 10**9} GB for a recording. Split it.")
    if start.startswith(b"ROLLWISE-LOG"):
        raise RollwiseError(
            f"{path} is a job log, which holds no raw vibration. Give it to `rollwise report`."
        )
    if start.startswith((b"RIFF", b"RIFX", b"RF64", b"riff")) or suffix == ".wav":
        return binary.open_wav(path)
    if start.startswith(b"MATLAB") or suffix == ".mat":
        return binary.open_mat(path)
    if start.startswith(b"TDSm") or suffix == ".tdms":
        return binary.open_tdms(path)
    return text.open_workbook(path) if sources.is_workbook(path) else text.open_delimited(path)


class Recording:
    def __init__(self, source: Source, options: RecordingOptions) -> None:
        drum, cab = (str(choice) if choice else None for choice in (options.drum, options.cab))
        chosen = channels.choose(source, drum, cab)
        self._source = source
        self._g_per_unit = [channels.g_per_unit(source, column, options.unit) for column in chosen.signals]
        self._columns = chosen.signals + ([] if chosen.time is None else [chosen.time])
        self.path = source.path
        self.name = source.path.name
        self.has_cab = len(chosen.signals) == 2
        self.unit_known = self._g_per_unit[0] is not None
        first = next(self._chunks(), None)
        if first is None or first.values.shape[1] < 3:
            raise RollwiseError(
                f"{self.path} is too short: it holds under three samples. Use a longer recording."
            )
        given_hz = source.rate_hz or options.rate_hz
        if chosen.time is not None:
            self.rate_hz, self._period = clock.measure(self.path, source.names[chosen.time], first, given_hz)
        elif given_hz is not None:
            self.rate_hz, self._period = clock.check_rate(self.path, given_hz), None
        else:
            raise RollwiseError(
                f"{self.path} holds no time_s column and no sample rate. Give the rate with --rate."
            )
        tolerance = 1e-3 if chosen.time is None else 0.05  # times show a clock's error, which --rate does not
        if options.rate_hz and not math.isclose(self.rate_hz, options.rate_hz, rel_tol=tolerance):
            raise RollwiseError(
                f"{self.path} says that it has {self.rate_hz:g} samples a second, but --rate says "
                f"{options.rate_hz:g}. Leave --rate out."
            )
        clock.check_length(self.path, source.samples, self.rate_hz)
        if first.values.shape[1] < WINDOW * self.rate_hz / RATE_HZ:
            list(islice(self.blocks(), 2))  # perhaps shorter than a window: say so now

    def blocks(self) -> Iterator[Block]:
        """Read the file from its start, in memory that does not grow with it."""
        count = 0
        for signals, flags in at_standard_rate(self._pieces(), self.rate_hz, len(self._g_per_unit)):
            count += len(flags)
            clock.check_length(self.path, count, RATE_HZ)
            if len(flags):
                signals = signals.astype(float, copy=False)
                yield Block(signals[0], signals[1] if self.has_cab else None, flags)
        if count < WINDOW:
            raise RollwiseError(
                f"{self.path} is too short: it lasts {count / RATE_HZ:g} s, and one window takes "
                f"{WINDOW / RATE_HZ:g} s. Use a longer recording."
            )

    def _pieces(self) -> Iterator[Piece]:
        gains = self._gains()
        gaps = clock.GapFinder(self.path, self._period, self.rate_hz) if self._period else None
        for chunk in self._chunks():
            signals = chunk.values[: len(gains)]
            flags = clipped(signals[0], self.rate_hz, self._g_per_unit[0]) * np.uint8(CLIPPED)
            if self.has_cab:
                unusable = np.isnan(signals[1])
                signals[1, unusable] = 0
                flags |= (unusable | clipped(signals[1], self.rate_hz, self._g_per_unit[1])) * np.uint8(
                    NO_CAB
                )
            else:
                flags |= NO_CAB
            signals *= gains[:, None].astype(signals.dtype)
            if gaps:
                yield from with_gaps(signals, flags, gaps.missing_before(chunk.values[-1], chunk.place))
            else:
                yield signals, flags

    def _gains(self) -> np.ndarray:
        """Factors to g. Channels of unknown unit share a power of two that suits the sensor's 16 g range."""
        unknown = [place for place, factor in enumerate(self._g_per_unit) if factor is None]
        rows = (chunk.values[place] for chunk in (self._chunks() if unknown else ()) for place in unknown)
        peak = max((np.fmax.reduce(np.abs(row), initial=0) for row in rows), default=0)
        shift = 0 if 1 <= peak < 16 or peak < 1e-30 else 3 - math.ceil(math.log2(peak))
        return np.array([factor or 2.0**shift for factor in self._g_per_unit])

    def _chunks(self) -> Iterator[Chunk]:
        for chunk in self._source.read(self._columns):
            if chunk.values.size:
                self._check_values(chunk)
                yield chunk

    def _check_values(self, chunk: Chunk) -> None:
        if chunk.values.min() > -_LARGEST_VALUE and chunk.values.max() < _LARGEST_VALUE:
            return
        bad = ~(np.abs(chunk.values) < _LARGEST_VALUE)
        if self.has_cab and chunk.blank is not None:
            bad[1] &= ~chunk.blank[1]  # a cab sensor that dropped out
        if bad.any():
            index = int(bad.any(axis=0).argmax())
            column = int(bad[:, index].argmax())
            value = chunk.values[column, index]
            raise RollwiseError(
                f"{self.path}, {chunk.place(index)}, column '{self._source.names[self._columns[column]]}': "
                f"{'a blank or NaN' if math.isnan(value) else value} is not a measurement. "
                "Correct it, or delete its row from a table with times to leave a gap."
            )
