"""Raw samples from two free-running sensor clocks, put on one true 2 kHz timeline."""

from dataclasses import dataclass

import numpy as np

from rollwise.device.messages import RawSamples
from rollwise_fw.core.measurement import RATE_HZ

RAILS = (-32766, 32767)  # where the sensor clips
REACH = 12  # samples on each side of an interpolated one: within 0.01 % up to 750 Hz
PHASES = 4096
PATIENCE_S = 1.0  # how long one channel waits for the other
SLIP_S = 0.5  # an index that is this far from its time stamp has started again


def _kernels() -> np.ndarray:
    """A Kaiser-windowed sinc for each fraction of a sample."""
    distance = np.arange(1 - REACH, REACH + 1) - np.linspace(0, 1, PHASES + 1)[:, None]
    kernels = np.sinc(distance) * np.i0(9 * np.sqrt(1 - (distance / REACH) ** 2))
    return kernels / kernels.sum(axis=1, keepdims=True)


_KERNELS = _kernels()


@dataclass(frozen=True)
class Rows:
    """Ticks of 1/2000 s, which jump where the drum's samples are missing. The cab's missing ones are NaN."""

    ticks: np.ndarray
    drum_counts: np.ndarray
    cab_counts: np.ndarray


class _Channel:
    """The samples that are still needed, with NaN for lost ones. The first was taken at `start_s`."""

    def __init__(self, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self.start_s = -np.inf
        self._first_index = 0
        self._counts = np.empty(0)

    @property
    def known_until_s(self) -> float:
        return self.start_s + (len(self._counts) - REACH - 1) / self.rate_hz

    def add(self, raw: RawSamples) -> None:
        lost = raw.first_index - self._first_index - len(self._counts)
        stamped_s = raw.time_s - (len(raw.counts) - 1) / self.rate_hz
        counted_s = self.start_s + (raw.first_index - self._first_index) / self.rate_hz
        if lost < 0 or lost > RATE_HZ or abs(stamped_s - counted_s) > SLIP_S:
            self.start_s, self._first_index, self._counts = stamped_s, raw.first_index, raw.counts * 1.0
        else:
            self._counts = np.concatenate([self._counts, np.full(lost, np.nan), raw.counts])

    def take(self, times_s: np.ndarray) -> np.ndarray:
        """Interpolate at rising times, and forget what lies before the last."""
        values = np.full(len(times_s), np.nan)
        if not len(self._counts):
            return values
        positions = (times_s - self.start_s) * self.rate_hz
        inside = (positions >= REACH - 1) & (positions < len(self._counts) - REACH)
        whole, fraction = np.divmod(positions[inside], 1)
        near = self._counts[whole.astype(int)[:, None] + np.arange(1 - REACH, REACH + 1)]
        smooth = np.einsum("ij,ij->i", near, _KERNELS[np.rint(fraction * PHASES).astype(int)])
        # Interpolation must neither round a clipped sample off nor make one up.
        smooth = np.clip(smooth, RAILS[0] + 32, RAILS[1] - 32)
        pair = near[:, REACH - 1 : REACH + 1]
        smooth[(pair <= RAILS[0]).any(axis=1)] = RAILS[0]
        smooth[(pair >= RAILS[1]).any(axis=1)] = RAILS[1]
        values[inside] = smooth
        spent = int(np.clip(positions[-1] - REACH, 0, len(self._counts)))
        self.start_s += spent / self.rate_hz
        self._first_index += spent
        self._counts = self._counts[spent:]
        return values


class Timeline:
    """Give it samples and measured rates as they come; it gives back rows as they become known."""

    def __init__(self, rates_hz: list[float], first_tick: int = 0) -> None:
        """The rates are the drum's and, if there is one, the cab's."""
        self._channels = [_Channel(rate_hz) for rate_hz in rates_hz]
        self.next_tick = first_tick
        self._zero_s: float | None = None  # the board's time at tick 0

    def set_rates(self, rates_hz: list[float]) -> None:
        for channel, rate_hz in zip(self._channels, rates_hz, strict=False):
            channel.rate_hz = rate_hz

    def add(self, raw: RawSamples) -> None:
        if raw.channel < len(self._channels):
            self._channels[raw.channel].add(raw)

    def rows(self) -> Rows:
        known_s = [channel.known_until_s for channel in self._channels]
        until_s = max(min(known_s), max(known_s) - PATIENCE_S)
        starts_s = [channel.start_s for channel in self._channels if channel.start_s > -np.inf]
        if self._zero_s is None and starts_s and until_s > max(starts_s):
            self._zero_s = max(starts_s) + 2 * REACH / RATE_HZ - self.next_tick / RATE_HZ
        if self._zero_s is None or (end := int((until_s - self._zero_s) * RATE_HZ)) <= self.next_tick:
            return Rows(np.empty(0, int), np.empty(0), np.empty(0))
        ticks, self.next_tick = np.arange(self.next_tick, end), end
        drum, *cab = (channel.take(self._zero_s + ticks / RATE_HZ) for channel in self._channels)
        there = ~np.isnan(drum)
        return Rows(ticks[there], drum[there], cab[0][there] if cab else np.full(there.sum(), np.nan))
