"""From the board's messages to the job log and the monitor's state."""

import math
import time

import numpy as np

from rollwise.device.link import Health
from rollwise.device.messages import Greeting, Message, Sentence, Status, Temperature, Window
from rollwise.job.clock import DRIFT, Timeline
from rollwise.job.log import Event, LogWriter
from rollwise.job.nmea import FixReader
from rollwise.job.state import News, State
from rollwise.roller.card import ModelCard
from rollwise.roller.results import results
from rollwise_fw.core import verdict as v

SETTLE_S = 0.5  # for what queued before we listened to drain, so that fresh messages set the clock
GREETING_PATIENCE_S = 3.0
HOST_RECEIVER_WINS_S = 5.0
TEMPERATURE_FRESH_S = 3.0
COLD_HYSTERESIS_C = 2.0
CLOCK_TOLERANCE_S = 60.0

Timed = Window | Status | Sentence | Temperature


class Session:
    """`take` what arrives, then `collect` it, which also writes it to the log."""

    def __init__(self, state: State, log: LogWriter | None, after_utc_s: float) -> None:
        self.state = state
        self.timeline = Timeline(after_utc_s, drift=0 if state.emulated else DRIFT)
        self._log = log
        self._news = News()
        self._unreported: list[Window] = []
        self._held: list[tuple[float, Timed]] = []  # with their arrival, until the clock and model are known
        self._board_fixes, self._host_fixes = FixReader(), FixReader()
        self._host_fix_utc_s = self._temperature_utc_s = -math.inf
        self._zero_utc_s: float | None = None  # of the results' times
        self._shift_s: float | None = None  # from the board's time to the results'
        self._lost_frames = 0
        self._lost_samples: int | None = None

    def event(self, kind: str, detail: str = "") -> None:
        utc_s = self.timeline.latest_utc_s if self.timeline.locked else self.timeline.now()
        event = Event(utc_s, kind, detail)
        self._news.events.append(event)
        if self._log:
            self._log.add_event(*event)

    def problem(self, subject: str, text: str | None) -> None:
        """Report a problem once, or with None its end."""
        if text is None:
            self.state.problems.pop(subject, None)
        elif self.state.problems.get(subject) != text:
            self.state.problems[subject] = text
            self.event("problem", text)

    def connected(self, name: str) -> None:
        self.problem("link", None)
        self.event("connect", name)
        self._lost_frames = 0

    def disconnected(self, why: str) -> None:
        self.release()
        self._forget_board()
        self.state.greeted = False
        self.state.problems["link"] = why
        self.event("disconnect", why)

    def take(self, messages: list[Message], health: Health) -> None:
        arrival_s = self.timeline.now()
        for message in messages:
            if isinstance(message, Greeting):
                self._greet(message)
            elif isinstance(message, Timed):
                self._admit(arrival_s, message)
        waited_s = arrival_s - self._held[0][0] if self._held else -math.inf
        settle_s = 0 if self.state.emulated else SETTLE_S
        if waited_s >= (settle_s if self.state.greeted else GREETING_PATIENCE_S):
            self.release()
        if lost := health.lost_frames - self._lost_frames:
            self._lost_frames += lost
            self.state.lost_frames += lost
            self.event("lost frames", str(lost))

    def take_host_sentence(self, arrived_at: float, text: str) -> None:
        if self._fix(self._host_fixes, self.timeline.now() - (time.monotonic() - arrived_at), text):
            self._host_fix_utc_s = self._news.fixes[-1].utc_s

    def release(self) -> None:
        """Stop waiting, and use the messages that were held."""
        held, self._held = self._held, []
        if not held:
            return
        if not self.state.greeted:
            self._set_model(None)
            self.problem(
                "board", "The board does not name its model, so levels are withheld. Press its reset."
            )
        self.timeline.lock([(message.time_s, arrival_s) for arrival_s, message in held])
        for arrival_s, message in held:
            self._use(arrival_s, message)

    def collect(self) -> News:
        self._report_windows()
        if self.timeline.latest_utc_s - self._temperature_utc_s > TEMPERATURE_FRESH_S:
            if self.state.surface_c is not None:
                self.problem("thermometer", "The thermometer is silent, so a cold mat goes unseen.")
            self.state.surface_c, self.state.cold = None, False
        if self._log:
            self._log.flush()
            why = self._log.problem
            self.problem(
                "log", why and f"The job log is not being written: {why}. Make room; it will catch up."
            )
        news, self._news = self._news, News()
        return news

    def _admit(self, arrival_s: float, message: Timed) -> None:
        kind = type(message)
        if any(type(held) is kind and message.time_s < held.time_s for _, held in self._held[-64:]):
            self.release()
        if self.timeline.went_back(kind, message.time_s):
            self._forget_board()
            self.state.restarts += 1
            self.event("restart", "the board started again")
            arrival_s = self.timeline.now()
        if self.timeline.locked:
            self._use(arrival_s, message)
        else:
            self._held.append((arrival_s, message))

    def _forget_board(self) -> None:
        self.timeline.unlock()
        self._board_fixes = FixReader()
        self._shift_s = self._lost_samples = None

    def _greet(self, greeting: Greeting) -> None:
        if self._log and greeting.emulated and not self._log.emulated:  # `rollwise emulate`, through a port
            self._log.emulated = True
            self._log.set_model(self.state.card)
        self._set_model(greeting.card)
        self.state.greeted = True
        failed = (
            None if greeting.self_test_passed else "The board failed its self-test. Run `rollwise doctor`."
        )
        self.problem("board", greeting.problem or failed)

    def _set_model(self, card: ModelCard | None) -> None:
        if card == self.state.card:
            return
        if self.state.greeted:
            self.release()
        self._report_windows()
        self.state.card, self.state.result = card, None
        self.state.trend.clear()
        if self._log:
            self._log.set_model(card)

    def _use(self, arrival_s: float, message: Timed) -> None:
        utc_s = self.timeline.place(type(message), message.time_s, arrival_s)
        if isinstance(message, Window):
            self._window(utc_s, message)
        elif isinstance(message, Temperature):
            self._temperature(utc_s, message.surface_c)
        elif isinstance(message, Status):
            self._status(message)
        elif utc_s - self._host_fix_utc_s > HOST_RECEIVER_WINS_S:  # two antennas would make a zigzag
            self._fix(self._board_fixes, utc_s, message.text)

    def _window(self, utc_s: float, window: Window) -> None:
        measurement, verdict = window.measurement, window.verdict
        if not self.state.greeted and verdict[v.LEVEL]:
            # The model could be a simulated one, and we could not say so.
            verdict = np.zeros_like(verdict)
            verdict[v.REASON] = v.UNCALIBRATED
        if self._zero_utc_s is None:
            self._zero_utc_s, self._shift_s = utc_s - window.time_s, 0.0
        if self._shift_s is None:
            self._shift_s = utc_s - window.time_s - self._zero_utc_s
        self._unreported.append(Window(window.time_s + self._shift_s, measurement, verdict))
        self._news.windows.append((utc_s, measurement, verdict))
        if self._log:
            self._log.add_window(utc_s, measurement, verdict)

    def _report_windows(self) -> None:
        windows, self._unreported, state = self._unreported, [], self.state
        if not windows:
            return
        verdicts = np.array([window.verdict for window in windows])
        new = list(
            results(
                state.source if state.emulated else None,
                [window.time_s for window in windows],
                np.array([window.measurement for window in windows]),
                verdicts,
                simulated=bool(state.card and state.card.simulated),
            )
        )
        self._news.results += new
        state.trend.extend(new)
        state.result, state.result_at = new[-1], time.monotonic()
        state.reason, state.band = verdicts[-1, [v.REASON, v.BAND]].tolist()

    def _temperature(self, utc_s: float, surface_c: float) -> None:
        state = self.state
        self.problem("thermometer", None)
        state.surface_c, self._temperature_utc_s = surface_c, utc_s
        state.cold = surface_c < state.settings.cold_limit_c + COLD_HYSTERESIS_C * state.cold
        self._news.temperatures.append((utc_s, surface_c))
        if self._log:
            self._log.add_temperature(utc_s, surface_c)

    def _status(self, status: Status) -> None:
        total = status.drum.lost_samples + (status.cab.lost_samples if status.cab else 0)
        if self._lost_samples is not None and total > self._lost_samples:
            self.state.lost_samples += total - self._lost_samples
            self.event("lost samples", str(total - self._lost_samples))
        self._lost_samples = total

    def _fix(self, reader: FixReader, arrival_utc_s: float, text: str) -> bool:
        fix = reader.feed(arrival_utc_s, text)
        if fix is None:
            return False
        self.state.fix, self.state.fix_at = fix, time.monotonic()
        self._news.fixes.append(fix)
        if self._log:
            self._log.add_fix(fix)
        if not (self.state.emulated or math.isnan(fix.latitude_deg)):
            wrong = abs(fix.utc_s - fix.receiver_utc_s) > CLOCK_TOLERANCE_S
            self.problem("clock", "This computer's clock differs from GNSS time. Set it." if wrong else None)
        return True
