"""The steady loop: drain the sensors, judge each window, tell the host and the operator.

A sensor's FIFO lasts 128 ms, so a step judges one window at most and spends _LINK_MS on the link.
Nothing here allocates or touches a file.
"""

from rollwise_fw.channel import KEPT_SAMPLES, RING_SAMPLES, Channel
from rollwise_fw.console import Console
from rollwise_fw.core import measurement as m
from rollwise_fw.core import protocol
from rollwise_fw.core import verdict as v
from rollwise_fw.core.viper import const
from rollwise_fw.drivers.gnss import KINDS, Gnss
from rollwise_fw.drivers.level_bar import LevelBar
from rollwise_fw.drivers.mlx90614 import Mlx90614

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_LINK_MS = const(30)
_STATUS_MS = const(1000)
_RAW_SAMPLES = const(256)  # divides the ring, so a frame never wraps
_RESULT_BYTES = const(512)  # of the queue, which raw samples and sentences leave free
_RAW_SENTENCE_MS = const(450)  # beside raw samples, the line has room for two fixes a second
_SENTENCES_PER_STEP = const(8)
_SAME_INSTANT_SAMPLES = const(4)


class Loop:
    def __init__(
        self,
        channels: "list[Channel]",
        analyzer: "Any",
        self_test_passed: bool,
        console: Console,
        clock: "Any",
        free_heap_bytes: "Callable[[], int]",
        bar: "LevelBar | None",
        thermometer: "Mlx90614 | None",
        gnss: "Gnss | None",
    ) -> None:
        """`channels` is the drum's, then the cab's if there is one."""
        self._channels = channels
        self._analyzer = analyzer
        self._self_test_passed = self_test_passed
        self._console = console
        self._clock = clock
        self._free_heap_bytes = free_heap_bytes
        self._bar, self._thermometer, self._gnss = bar, thermometer, gnss
        self._frame = protocol.Frame(12 + 2 * _RAW_SAMPLES)
        self._window_end = m.WINDOW
        self._raw_next = [0] * len(channels)
        self._sentence_ms = [-_RAW_SENTENCE_MS] * len(KINDS)
        self._status_ms = 0
        self._busy_us = self._busiest_us = 0

    def start(self) -> None:
        for channel in self._channels:
            channel.prepare()
        for channel in self._channels:
            channel.start()
        self._console.start_clock()

    def step(self) -> None:
        began_us = self._clock.ticks_us()
        for channel in self._channels:
            channel.poll()
        if self._gnss:
            self._forward_sentences(self._gnss)
        judging = self._channels[0].count >= self._window_end
        if judging:
            self._judge_window()
        for number in range(len(self._channels)):
            self._send_raw(number)
        if not 0 <= self._console.time_ms() - self._status_ms < _STATUS_MS:
            self._send_status()
        self._busy_us += self._clock.ticks_diff(self._clock.ticks_us(), began_us)
        if judging:
            self._busiest_us, self._busy_us = max(self._busiest_us, self._busy_us), 0
        self._console.serve(_LINK_MS)

    def _judge_window(self) -> None:
        drum, analyzer, end = self._channels[0], self._analyzer, self._window_end
        self._window_end += m.HOP
        flags = drum.cut(end)
        cab = self._channels[-1]
        if cab is drum or cab.cut(self._cab_end(drum, cab, end)):
            analyzer.process(drum.window, None, flags | m.NO_CAB, drum.rate_dhz, drum.rate_dhz)
        else:
            analyzer.process(drum.window, cab.window, flags, drum.rate_dhz, cab.rate_dhz)
        verdict = analyzer.verdict
        if not self._self_test_passed:
            for cell in range(v.SIZE):
                verdict[cell] = 0
            verdict[v.REASON] = v.SELF_TEST_FAILED
        if self._bar:
            self._bar.show(verdict)
        if self._thermometer:
            self._send_temperature(self._thermometer.read())
        frame = self._frame
        frame.begin(protocol.WINDOW)
        frame.add_number(drum.age_us(end) // 1000)
        frame.add_bytes(analyzer.measurement, 0, 2 * m.SIZE)
        frame.add_bytes(verdict, 0, 2 * v.SIZE)
        self._console.send(frame)

    @staticmethod
    def _cab_end(drum: Channel, cab: Channel, drum_end: int) -> int:
        """The cab's sample at the same instant. Its clock is its own, so the numbers drift apart."""
        end = cab.number_at(drum.age_us(drum_end))
        return min(drum_end if abs(end - drum_end) <= _SAME_INSTANT_SAMPLES else end, cab.count)

    def _send_temperature(self, kelvin_x50: int) -> None:
        if kelvin_x50:
            self._frame.begin(protocol.TEMPERATURE)
            self._frame.add_number(kelvin_x50)
            self._console.send(self._frame)

    def _forward_sentences(self, gnss: Gnss) -> None:
        console = self._console
        for _ in range(_SENTENCES_PER_STEP):
            kind = gnss.next_sentence()
            if kind < 0:
                return
            if console.raw_wanted and 0 <= console.time_ms() - self._sentence_ms[kind] < _RAW_SENTENCE_MS:
                continue
            self._sentence_ms[kind] = console.time_ms()
            self._frame.begin(protocol.SENTENCE)
            self._frame.add_bytes(gnss.sentence, 0, gnss.size)
            console.send(self._frame, _RESULT_BYTES)

    def _send_raw(self, number: int) -> None:
        """Samples wait in their ring while the queue is full, and are dropped only when they leave it."""
        channel, console, frame = self._channels[number], self._console, self._frame
        first = self._raw_next[number]
        if not console.raw_wanted:
            first = channel.count - channel.count % _RAW_SAMPLES
        while first < channel.count - KEPT_SAMPLES:
            console.queue.drop()
            first += _RAW_SAMPLES
        if (
            first + _RAW_SAMPLES <= channel.count
            and console.queue.room() > len(frame.body) + 2 * _RESULT_BYTES
        ):
            frame.begin(protocol.RAW)
            frame.add_number(number)
            frame.add_number(first)
            frame.add_number(channel.age_us(first + _RAW_SAMPLES) // 1000)
            frame.add_bytes(channel.ring, 2 * (first % RING_SAMPLES), 2 * _RAW_SAMPLES)
            console.send(frame)
            first += _RAW_SAMPLES
        self._raw_next[number] = first

    def _send_status(self) -> None:
        now_ms, frame = self._console.time_ms(), self._frame
        self._status_ms = now_ms - now_ms % _STATUS_MS
        frame.begin(protocol.STATUS)
        frame.add_number(self._console.queue.dropped)
        frame.add_number(self._free_heap_bytes())
        frame.add_number(self._busiest_us)
        frame.add_number(self._thermometer.faults if self._thermometer else 0)
        for channel in self._channels:
            frame.add_number(channel.sensor.identity)
            frame.add_number(1 if channel.is_running() else 0)
            frame.add_number(channel.axis)
            frame.add_number(channel.rate_dhz)
            frame.add_number(channel.lost_samples)
            frame.add_number(channel.faults + channel.sensor.odd_counts)
            frame.add_bytes(channel.survey, 0, 4 * len(channel.survey))
            channel.clear_survey()
        self._console.send(frame)
        self._busiest_us = 0
