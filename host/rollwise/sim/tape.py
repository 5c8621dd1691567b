"""A recording, played to the emulated accelerometers as each one's own clock would sample it."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from rollwise.roller.recordings import Block, Recording
from rollwise.sim.clock import Clock
from rollwise_fw.core import measurement as m

RAILS = (-32766, 32767)
INVALID = -32768
_PIECE_SAMPLES = 2 * m.RATE_HZ
_LEAD_US = 1_000_000  # longer than a resampler holds samples back


class Track:
    """One sensor's samples, in counts, from the tape's start."""

    def __init__(self, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self.counts = bytearray()  # big-endian int16, not yet taken
        self._resampler = None
        if rate_hz != m.RATE_HZ:
            import soxr

            self._resampler = soxr.ResampleStream(m.RATE_HZ, rate_hz, 1, "float64")
        self._flags = np.zeros(0, np.uint8)  # of the samples inside the resampler
        self._fed = 0

    def add(self, accel_g: np.ndarray, flags: np.ndarray, last: bool = False) -> None:
        if self._resampler:
            accel_g = self._resampler.resample_chunk(np.ascontiguousarray(accel_g, np.float64), last)
            flags = self._resampled_flags(flags, len(accel_g))
        counts = np.clip(np.rint(accel_g * m.COUNTS_PER_G), *RAILS)
        counts = np.where(flags & m.CLIPPED, np.where(counts < 0, *RAILS), counts)
        self.counts += np.where(flags & m.GAP, INVALID, counts).astype(">i2").tobytes()

    def _resampled_flags(self, flags: np.ndarray, count: int) -> np.ndarray:
        """Each output takes the flags of the inputs that it stands for, so that a lone one is not missed."""
        starts = np.floor((self._fed + np.arange(len(flags) + 1)) * self.rate_hz / m.RATE_HZ).astype(int)
        self._fed += len(flags)
        due = np.zeros(starts[-1] - starts[0], np.uint8)
        if len(due):
            np.bitwise_or.at(due, np.minimum(starts[:-1] - starts[0], len(due) - 1), flags)
        waiting = np.concatenate([self._flags, due])
        self._flags = waiting[count:]
        return np.pad(waiting[:count], (0, max(0, count - len(waiting))))


class Tape:
    """Reads the recording a little ahead of the clock, so memory does not grow with its length."""

    def __init__(self, blocks: Iterable[Block], clock: Clock, rates_hz: tuple[float, float]) -> None:
        self._pieces = _pieces(blocks)
        first = next(self._pieces, None)
        self._pieces = chain([first] if first else [], self._pieces)
        self.drum = Track(rates_hz[0])
        self.cab = Track(rates_hz[1]) if first and first.cab_g is not None else None
        self.start_us: int | None = None
        self._clock = clock
        self._loaded_us = 0
        self._exhausted = False

    def start(self) -> None:
        if self.start_us is None:
            self.start_us = self._clock.now_us

    def position_us(self) -> int:
        if self.start_us is None:
            return 0
        while not self._exhausted and self._loaded_us < self._clock.now_us - self.start_us + _LEAD_US:
            self._load(self.start_us)
        return self._clock.running_us() - self.start_us

    def _load(self, start_us: int) -> None:
        block = next(self._pieces, None)
        if block is None:
            self._exhausted = True
            self._clock.end_us = max(start_us + self._loaded_us, self._clock.now_us)
            block = Block(np.zeros(0), np.zeros(0), np.zeros(0, np.uint8))
        self._loaded_us += len(block.flags) * 1_000_000 // m.RATE_HZ
        self.drum.add(block.drum_g, block.flags, self._exhausted)
        if self.cab:
            absent = (block.flags & m.NO_CAB != 0) | (block.cab_g is None)
            cab_g = np.zeros(len(absent)) if block.cab_g is None else block.cab_g
            self.cab.add(cab_g, absent * np.uint8(m.GAP), self._exhausted)


def _pieces(blocks: Iterable[Block]) -> Iterator[Block]:
    for drum_g, cab_g, flags in blocks:
        for start in range(0, len(flags), _PIECE_SAMPLES):
            part = slice(start, start + _PIECE_SAMPLES)
            yield Block(drum_g[part], None if cab_g is None else cab_g[part], flags[part])


def repeated(recording: Recording) -> Iterator[Block]:
    """The recording without end. Each join is a gap, since the signal jumps there."""
    join = Block(np.zeros(1), np.zeros(1) if recording.has_cab else None, np.full(1, m.GAP, np.uint8))
    while True:
        yield from recording.blocks()
        yield join
