"""From a stream of samples to measured windows, a batch at a time so that memory stays flat."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rollwise.roller import features
from rollwise.roller.recordings import Block
from rollwise_fw.core import measurement as m

BATCH = 128  # windows; more would leave the processor's cache


@dataclass(frozen=True)
class Windows:
    """Consecutive windows of one recording."""

    measurements: np.ndarray
    paper_inputs: tuple[np.ndarray, ...] = ()  # when asked for: the drum's, then the cab's if there is one

    def __len__(self) -> int:
        return len(self.measurements)

    @classmethod
    def join(cls, batches: Iterable[Self]) -> Self:
        columns = zip(*((batch.measurements, *batch.paper_inputs) for batch in batches), strict=True)
        measurements, *paper_inputs = map(np.concatenate, columns)
        return cls(measurements, tuple(paper_inputs))


def end_times_s(first: int, count: int) -> np.ndarray:
    return (m.WINDOW + m.HOP * np.arange(first, first + count)) / m.RATE_HZ


def measure_blocks(
    blocks: Iterable[Block], unit_known: bool = True, paper: bool = False
) -> Iterator[Windows]:
    rest: list[np.ndarray] = []
    for block in blocks:
        columns = [block.flags, block.drum_g, *([] if block.cab_g is None else [block.cab_g])]
        if rest:
            columns = [np.concatenate(pair) for pair in zip(rest, columns, strict=True)]
        count = max((len(columns[0]) - m.WINDOW) // m.HOP + 1, 0)
        for first in range(0, count, BATCH):
            span = slice(first * m.HOP, (first + BATCH - 1) * m.HOP + m.WINDOW)
            flags, *channels = (sliding_window_view(column[span], m.WINDOW)[:: m.HOP] for column in columns)
            yield _measure(np.bitwise_or.reduce(flags, axis=1), channels, unit_known, paper)
        rest = [column[count * m.HOP :] for column in columns]


def _measure(flags: np.ndarray, channels: list[np.ndarray], unit_known: bool, paper: bool) -> Windows:
    still = [np.ptp(windows_g, axis=1) == 0 for windows_g in channels]
    flags[still[0] & (flags & m.GAP == 0)] |= m.DEAD
    flags[still[1] if len(channels) > 1 else slice(None)] |= m.NO_CAB
    if not unit_known:
        flags |= m.NO_UNIT
    powers = [features.power_spectrum(windows_g) for windows_g in channels]
    measurements = features.measure(powers[0], powers[1] if len(powers) > 1 else None, flags)
    return Windows(measurements, tuple(map(features.paper_inputs, powers)) if paper else ())
