"""One accelerometer's stream: its recent samples, its true rate and its losses.

Samples are numbered from the start. A lost one keeps its number and is stored as MISSING, so windows
stay on their grid and a gap is never joined over.
"""

from array import array

from rollwise_fw.core import measurement as m
from rollwise_fw.core.protocol import MISSING
from rollwise_fw.core.viper import const, micropython, ptr16, uint
from rollwise_fw.drivers import icm42688
from rollwise_fw.drivers.icm42688 import BURST_SAMPLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

RING_SAMPLES = const(2048)
_MASK = const(RING_SAMPLES - 1)
# A drain writes up to a whole FIFO over the oldest samples before it knows whether to keep it.
KEPT_SAMPLES = const(RING_SAMPLES - 256)

_NOMINAL_DHZ = 10 * m.RATE_HZ
_NOMINAL_PERIOD_US = 1_000_000 // m.RATE_HZ
_SHORTEST_BASELINE_US = const(400_000)
_BASELINE_US = const(4_000_000)  # the rate is measured over one to two of these
_RETRY_MS = const(250)
_SURVEY_SAMPLES = const(500)

_OFF = const(0)
_RESETTING = const(1)
_WARMING = const(2)
_RUNNING = const(3)

_SAW_MISSING = const(1)
_SAW_RAIL = const(2)


@micropython.viper
def _copy(window: ptr16, v: int, samples: object, left: int) -> int:
    """Copy `left` samples, a multiple of four, from number `v` on. Negative if any needs `_mend`."""
    window = ptr16(window)
    ring = ptr16(samples)
    odd = 0
    while left:
        window[0] = ring[v & _MASK]
        window[1] = ring[v + 1 & _MASK]
        window[2] = ring[v + 2 & _MASK]
        window[3] = ring[v + 3 & _MASK]
        # The rails and MISSING are the four values from 0x7FFF on.
        odd = (window[0] - 0x7FFF & 0xFFFC) - 1 | odd
        odd = (window[1] - 0x7FFF & 0xFFFC) - 1 | odd
        odd = (window[2] - 0x7FFF & 0xFFFC) - 1 | odd
        odd = (window[3] - 0x7FFF & 0xFFFC) - 1 | odd
        window = ptr16(uint(window) + 8)
        v += 4
        left -= 4
    return odd >> 31


@micropython.viper
def _mend(window: ptr16, size: int) -> int:
    """Hold the last value over missing samples. Return the _SAW bits."""
    window = ptr16(window)
    seen = 0
    held = 0
    while size:
        if window[0] ^ 0x8000:
            held = window[0]
            if held - 0x7FFF & 0xFFFC == 0:  # the chip clips at 32767 and -32766
                seen |= _SAW_RAIL
        else:
            seen |= _SAW_MISSING
            window[0] = held
        window = ptr16(uint(window) + 2)
        size -= 1
    return seen


class Channel:
    def __init__(self, sensor: icm42688.Icm42688, axis: int, clock: "Any") -> None:
        self.sensor = sensor
        self.axis = axis
        self.ring = array("h", range(RING_SAMPLES))  # a range needs no second buffer of this size
        self.window = array("h", range(m.WINDOW))
        self.survey = array("I", bytes(24))  # see icm42688.survey
        self.count = 0  # samples so far, the lost ones included
        self.rate_dhz = _NOMINAL_DHZ
        self.lost_samples = 0
        self.faults = 0
        self._clock = clock
        self._state = _OFF
        self._due_us = self._taken_us = clock.ticks_us()
        self._taken = 0  # how many samples the sensor had taken at _taken_us
        self._restart_baseline()

    def is_running(self) -> bool:
        return self._state == _RUNNING

    def prepare(self) -> None:
        """Bring the sensor up, waiting as long as that takes. Only before sampling starts."""
        self.sensor.reset()
        self._clock.sleep_ms(icm42688.RESET_MS)
        self._state = _WARMING if self.sensor.configure() else _OFF
        self._clock.sleep_ms(icm42688.WARM_UP_MS)

    def start(self) -> None:
        """The next sample is number 0. Quick, so that two channels start together."""
        if self._state == _WARMING:
            self.sensor.flush()
            self._state = _RUNNING
        self._due_us = self._taken_us = self._clock.ticks_us()
        self._restart_baseline()

    def poll(self) -> None:
        """Take what the sensor has, or the next step in bringing it back. Never waits."""
        if self._state != _RUNNING:
            self._skip_to_now()
            self._revive()
        elif not self._drain():
            self.faults += 1
            self.clear_survey()
            if self.sensor.is_sampling() and self._plausible:
                self._resume()
            else:
                self._skip_to_now()
                self._enter(_OFF, 0)

    def cut(self, end: int) -> int:
        """Fill `window` with the samples before number `end`, and return its flags."""
        odd = _copy(self.window, end - m.WINDOW, self.ring, m.WINDOW)
        seen = _mend(self.window, m.WINDOW) if odd else 0
        if seen & _SAW_MISSING or end - m.WINDOW < max(0, self.count - KEPT_SAMPLES):
            return m.GAP if self._state == _RUNNING else m.DEAD
        return m.CLIPPED if seen & _SAW_RAIL else 0

    def age_us(self, number: int) -> int:
        """How long ago the count reached `number`."""
        since_us = self._clock.ticks_diff(self._clock.ticks_us(), self._taken_us)
        return since_us + ((self._taken - number) * self._period_us_x16() >> 4)

    def number_at(self, age_us: int) -> int:
        """What the count was that long ago."""
        return self._taken - ((age_us - self.age_us(self._taken)) << 4) // self._period_us_x16()

    def clear_survey(self) -> None:
        for i in range(len(self.survey)):
            self.survey[i] = 0

    def _period_us_x16(self) -> int:
        return 160_000_000 // self.rate_dhz

    def _drain(self) -> bool:
        """Keep nothing unless every header was right and the chip is still sound afterwards."""
        sensor = self.sensor
        if self._just_flushed:
            self._just_flushed = False
            sensor.waiting()
        waiting = sensor.waiting()
        now_us = self._clock.ticks_us()
        if waiting < 0:
            return False
        end = self.count + waiting - waiting % BURST_SAMPLES
        lost = 0
        for burst in range(waiting // BURST_SAMPLES):
            sensor.read_burst()
            at = self.count + burst * BURST_SAMPLES
            invalid = icm42688.unpack(sensor.burst, self.axis, self.ring, at, _MASK)
            if invalid < 0:
                return False
            lost += invalid
            if self.survey[0] < _SURVEY_SAMPLES:
                icm42688.survey(sensor.burst, self.axis, self.survey)
        if (end > self.count and sensor.waiting() < 0) or not sensor.is_sampling():
            return False
        if not self._measure_rate(self.count + waiting, now_us):
            return False
        self._taken, self._taken_us = self.count + waiting, now_us
        self.count = end
        self.lost_samples += lost
        return True

    def _restart_baseline(self) -> None:
        self._just_flushed = self._plausible = True
        self._old = self._new = self._taken
        self._old_us = self._new_us = self._taken_us

    def _measure_rate(self, taken: int, now_us: int) -> bool:
        """False for a rate over 10 % off, which no working chip has. Every product stays below 2^30."""
        elapsed_us = self._clock.ticks_diff(now_us, self._old_us)
        if elapsed_us < _SHORTEST_BASELINE_US:
            return True
        slow_us = elapsed_us - (taken - self._old) * _NOMINAL_PERIOD_US
        self._plausible = abs(slow_us) < elapsed_us // 10
        if not self._plausible:
            return False
        if abs(slow_us) <= 3 * _NOMINAL_PERIOD_US // 2:  # whole samples cannot show less
            slow_us = 0
        self.rate_dhz = _NOMINAL_DHZ - slow_us * (_NOMINAL_DHZ // 100) // (elapsed_us // 100)
        if self._clock.ticks_diff(now_us, self._new_us) >= _BASELINE_US:
            self._old, self._old_us = self._new, self._new_us
            self._new, self._new_us = taken, now_us
        return True

    def _skip_to_now(self) -> None:
        """Declare lost all that a sensor at the last known rate would have taken by now."""
        clock, period = self._clock, self._period_us_x16()
        more = (clock.ticks_diff(clock.ticks_us(), self._taken_us) << 4) // period
        self._taken += more
        self._taken_us = clock.ticks_add(self._taken_us, more * period >> 4)
        for i in range(min(self._taken - self.count, RING_SAMPLES)):
            self.ring[(self.count + i) & _MASK] = MISSING
        self.lost_samples += self._taken - self.count
        self.count = self._taken

    def _resume(self) -> None:
        self.sensor.flush()
        now_us = self._clock.ticks_us()
        self._taken = max(self._taken, self.count + 1)  # a break always shows, however short
        self._skip_to_now()
        self._taken_us = now_us
        self._restart_baseline()
        self._state = _RUNNING

    def _enter(self, state: int, wait_ms: int) -> None:
        self._state = state
        self._due_us = self._clock.ticks_add(self._clock.ticks_us(), 1000 * wait_ms)

    def _revive(self) -> None:
        if self._clock.ticks_diff(self._clock.ticks_us(), self._due_us) < 0:
            return
        if self._state == _OFF:
            self.sensor.reset()
            self._enter(_RESETTING, icm42688.RESET_MS)
        elif self._state == _WARMING:
            self._resume()
        elif self.sensor.configure():
            self._enter(_WARMING, icm42688.WARM_UP_MS)
        else:
            self._enter(_OFF, _RETRY_MS)
