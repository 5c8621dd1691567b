"""From samples at the file's rate, some of them missing, to an unbroken 2 kHz stream."""

from collections.abc import Iterable, Iterator

import numpy as np

from rollwise.roller.intake.source import CHUNK_SAMPLES
from rollwise_fw.core.measurement import CLIPPED, GAP, NO_CAB, RATE_HZ

Piece = tuple[np.ndarray, np.ndarray]
"""Signals as (channels, samples), and each sample's flags."""

_RINGING_SAMPLES = 4  # how far the filter spreads the worst of a fault, at the slower of the two rates


def with_gaps(signals: np.ndarray, flags: np.ndarray, missing: np.ndarray) -> Iterator[Piece]:
    """Put flagged filler in the place of missing samples, in pieces of bounded size."""
    if not missing.any():
        yield signals, flags
        return
    places = np.cumsum(missing + 1) - 1
    for start in range(0, places[-1] + 1, CHUNK_SAMPLES):
        wanted = np.arange(start, min(start + CHUNK_SAMPLES, places[-1] + 1))
        following = np.searchsorted(places, wanted)
        yield signals[:, following], np.where(places[following] == wanted, flags[following], np.uint8(GAP))


def at_standard_rate(pieces: Iterable[Piece], rate_hz: float, channels: int) -> Iterator[Piece]:
    if rate_hz == RATE_HZ:
        yield from pieces
        return
    import soxr

    streams = [soxr.ResampleStream(rate_hz, RATE_HZ, 1) for _ in range(channels)]
    flags = _Flags(RATE_HZ / rate_hz)
    offsets = None  # the filter starts from zero, and gravity would be a step

    def resampled(signals: np.ndarray, offsets: np.ndarray, last: bool) -> Piece:
        centred = np.subtract(signals, offsets, dtype=np.float32, order="C")
        parts = [stream.resample_chunk(one, last) for stream, one in zip(streams, centred, strict=True)]
        return np.array(parts) + offsets, flags.take(len(parts[0]))

    for signals, native_flags in pieces:
        offsets = signals.mean(axis=1, keepdims=True) if offsets is None else offsets
        flags.add(native_flags)
        yield resampled(signals, offsets, last=False)
    if offsets is not None:
        yield resampled(np.empty((channels, 0)), offsets, last=True)


class _Flags:
    """Holds flags, at the new rate, until the filter gives out their samples."""

    def __init__(self, ratio: float) -> None:
        self._ratio = ratio
        self._margin = _RINGING_SAMPLES * max(1, ratio)
        self._added = self._taken = 0
        self._waiting = np.zeros(0, np.uint8)

    def add(self, flags: np.ndarray) -> None:
        origin = self._added * self._ratio - self._taken
        self._added += len(flags)
        size = int(origin + len(flags) * self._ratio + self._margin) + 2
        self._waiting = np.pad(self._waiting, (0, max(0, size - len(self._waiting))))
        for bit in (GAP, CLIPPED, NO_CAB) if flags.any() else ():
            centres = origin + np.flatnonzero(flags & bit) * self._ratio
            starts = np.bincount(np.maximum(centres - self._margin, 0).astype(int), minlength=size)
            stops = np.bincount((centres + self._margin + 1).astype(int), minlength=size)
            self._waiting[:size][np.cumsum(starts - stops) > 0] |= bit

    def take(self, count: int) -> np.ndarray:
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        self._taken += count
        return taken
