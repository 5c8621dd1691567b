"""The monitor: read a board until it ends or Ctrl-C, keep the job log, and feed the views."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from rollwise.device.link import Link, PortError
from rollwise.job.log import LogWriter, read_log
from rollwise.job.receiver import Receiver
from rollwise.job.session import Session
from rollwise.job.settings import JobSettings
from rollwise.job.state import State, View

TELL_EVERY_S = 0.1  # also the most that a kill can lose, beyond the read that is under way
RETRY_S = 0.5
SUSPECT_AFTER_S = 5.0
REOPEN_AFTER_S = 20.0  # a USB bridge can hang with its port still there


@dataclass(frozen=True)
class Emulation:
    """Says that the link is to an emulated board."""

    name: str  # of the recording
    ended: Callable[[], bool]
    speed: float = math.inf  # times real time


def monitor(
    link: Link,
    settings: JobSettings,
    views: Sequence[View],
    log_path: Path | None = None,
    emulation: Emulation | None = None,
    reconnect: Callable[[], Link] | None = None,
    receiver: Receiver | None = None,
) -> None:
    """Return when the emulation ends. A lost link is replaced by `reconnect`, or else raises PortError."""
    state = State(settings, emulation.name if emulation else link.name, emulated=emulation is not None)
    with ExitStack() as stack:
        log = (
            stack.enter_context(LogWriter(log_path, settings, emulated=state.emulated)) if log_path else None
        )
        after_utc_s = _restore(log_path, settings.lift, views) if log_path else 0.0
        session = Session(state, log, after_utc_s)
        loop = _Loop(link, session, views, receiver)
        try:
            session.connected(state.source)
            if emulation:
                loop.emulate(emulation)
            else:
                loop.follow(reconnect)
        finally:
            loop.link.close()
            session.release()
            session.event("stop")
            loop.tell()


def _restore(log_path: Path, lift: int, views: Sequence[View]) -> float:
    """Show the views what the log holds of this lift, and return its last time."""
    earlier = read_log(log_path)
    if own := earlier.of_lift(lift):
        for view in views:
            view.restore(own)
    return earlier.end_utc_s


class _Loop:
    def __init__(
        self, link: Link, session: Session, views: Sequence[View], receiver: Receiver | None
    ) -> None:
        self.link, self._session, self._views, self._receiver = link, session, views, receiver
        self._told_at = -math.inf

    def emulate(self, emulation: Emulation) -> None:
        timeline, start = self._session.timeline, None
        while not emulation.ended():
            self._read()
            if timeline.locked:
                start = start or (timeline.latest_utc_s, time.monotonic())
                due_at = start[1] + (timeline.latest_utc_s - start[0]) / emulation.speed
                while (wait_s := due_at - time.monotonic()) > 0:
                    time.sleep(min(wait_s, TELL_EVERY_S))
                    self._tell_if_due()
        self._read()

    def follow(self, reconnect: Callable[[], Link] | None) -> None:
        while True:
            try:
                self._read_until_silent()
            except PortError as error:
                if reconnect is None:
                    raise
                self.link.close()
                self._session.disconnected(str(error))
                self.link = self._wait_for(reconnect)
                self._session.connected(self.link.name)

    def tell(self) -> None:
        self._told_at = time.monotonic()
        if self._receiver:
            self._session.problem("receiver", self._receiver.problem)
            for arrived_at, text in self._receiver.lines():
                self._session.take_host_sentence(arrived_at, text)
        news = self._session.collect()
        for view in self._views:
            view.update(self._session.state, news)

    def _tell_if_due(self) -> None:
        if time.monotonic() - self._told_at >= TELL_EVERY_S:
            self.tell()

    def _read(self) -> float:
        """Return how long the board has been silent."""
        messages = self.link.read()
        health = self.link.health
        self._session.take(messages, health)
        self._tell_if_due()
        return health.silent_s

    def _read_until_silent(self) -> None:
        silent = f"The board on {self.link.name} is silent. Press its reset button, or run `rollwise doctor`."
        while (silent_s := self._read()) < REOPEN_AFTER_S:
            self._session.problem("link", silent if silent_s > SUSPECT_AFTER_S else None)
        raise PortError(silent)

    def _wait_for(self, reconnect: Callable[[], Link]) -> Link:
        while True:
            retry_at = time.monotonic() + RETRY_S
            while time.monotonic() < retry_at:
                self.tell()
                time.sleep(TELL_EVERY_S)
            try:
                return reconnect()
            except PortError:
                continue
