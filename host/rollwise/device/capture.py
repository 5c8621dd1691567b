"""Raw samples from the board into recordings, while the user is at the keyboard."""

import math
import os
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from rollwise.device.link import Link
from rollwise.device.messages import Message, RawSamples, Status, Window
from rollwise.device.timeline import RAILS, Timeline
from rollwise.errors import RollwiseError
from rollwise_fw.core import verdict
from rollwise_fw.core.measurement import COUNTS_PER_G, RATE_HZ

MAX_PASS_S = 3600
SILENCE_S = 10.0  # then the board counts as gone


class PassFile:
    """One recording, in the plain CSV. It grows by whole lines, and is on the disk within a second."""

    def __init__(self, path: Path, status: Status, limit_s: float = MAX_PASS_S) -> None:
        self.path = path
        self.samples = self.clipped = self.without_cab = self.ticks = 0
        self.reasons: Counter[int] = Counter()  # of the board's verdicts meanwhile
        self.has_cab = status.cab is not None and status.cab.running
        self._rates_hz = self._measured(status)
        self._timeline = Timeline(self._rates_hz)
        self._limit_ticks = round(limit_s * RATE_HZ)
        self._file = path.open("xb", buffering=0)
        self._synced_ticks = self._statuses = 0
        self._append("time_s,drum_g,cab_g\n" if self.has_cab else "time_s,drum_g\n")

    @property
    def is_full(self) -> bool:
        overdue = (self._statuses - 3) * RATE_HZ > self._limit_ticks  # a dead sensor never fills it
        return overdue or self._timeline.next_tick >= self._limit_ticks

    def add(self, message: Message) -> None:
        match message:
            case Status():
                self._statuses += 1
                self._rates_hz = self._measured(message)
                self._timeline.set_rates(self._rates_hz)
            case Window():
                self.reasons[int(message.verdict[verdict.REASON])] += 1
            case RawSamples():
                self._timeline.add(message)
                self._write_rows()

    def skip(self, seconds: float) -> None:
        """The board restarted, so its clock and its indexes start again, about this much later."""
        self._timeline = Timeline(self._rates_hz, self._timeline.next_tick + round(seconds * RATE_HZ))

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())

    def _measured(self, status: Status) -> list[float]:
        return [status.drum.rate_hz, *([status.cab.rate_hz] if self.has_cab and status.cab else [])]

    def _write_rows(self) -> None:
        rows = self._timeline.rows()
        count = int(np.searchsorted(rows.ticks, self._limit_ticks))
        if not count:
            return
        ticks, drum, cab = rows.ticks[:count], rows.drum_counts[:count], rows.cab_counts[:count]
        lines = []
        for time_s, drum_g, cab_g in np.column_stack(
            [ticks / RATE_HZ, drum / COUNTS_PER_G, cab / COUNTS_PER_G]
        ).tolist():
            cab_cell = "" if not self.has_cab else "," if math.isnan(cab_g) else f",{cab_g:.4f}"
            lines.append(f"{time_s:.4f},{drum_g:.4f}{cab_cell}\n")
        self._append("".join(lines))
        self.samples += count
        self.clipped += int(np.isin(drum, RAILS).sum())
        self.without_cab += int(np.isnan(cab).sum()) if self.has_cab else 0
        self.ticks = int(ticks[-1]) + 1
        if self.ticks - self._synced_ticks >= RATE_HZ:
            self._synced_ticks = self.ticks
            os.fsync(self._file.fileno())

    def _append(self, text: str) -> None:
        data, size = text.encode(), self._file.tell()
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            self._file.truncate(size)
            raise RollwiseError(
                f"Cannot write {self.path}: {error.strerror}. Make room on the disk."
            ) from None


class Capture:
    """Reads the link in a thread, so that the board is acknowledged whatever the user is doing."""

    def __init__(self, link: Link, note: Callable[[str], None]) -> None:
        self._link, self._note = link, note
        self._changed = threading.Condition()
        self._status: Status | None = None
        self._file: PassFile | None = None
        self._failure: Exception | None = None
        self._finished = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._finished = True
        self._thread.join()
        self.stop()

    def check(self) -> Status:
        """Return the board's latest status, or raise what keeps it from recording."""
        with self._changed:
            self._changed.wait_for(lambda: self._status or self._failure, SILENCE_S)
            if self._failure:
                raise self._failure
            if self._status is None or not self._status.drum.running:
                raise RollwiseError("The drum's sensor gives no samples. `rollwise doctor` says what to try.")
            return self._status

    def start(self, path: Path, limit_s: float) -> PassFile:
        with self._changed:
            self._file = PassFile(path, self.check(), limit_s)
            return self._file

    def wait_until_full(self) -> None:
        with self._changed:
            while self._file:
                self._changed.wait(0.2)  # Ctrl-C does not end a long wait on Windows

    def stop(self) -> None:
        with self._changed:
            file, self._file = self._file, None
            self._changed.notify_all()
        if file:
            file.close()

    def _run(self) -> None:
        try:
            self._pump()
        except Exception as error:  # raised again by `check`, in the user's thread
            with self._changed:
                self._failure = error
                if self._file:
                    self._note(f"\nThe recording has stopped, and is kept. {error}")
            with suppress(OSError):
                self.stop()

    def _pump(self) -> None:
        link, streaming = self._link, False
        restarts, heard_at = link.health.restarts, time.monotonic()
        while not self._finished:
            if streaming != (self._file is not None):
                streaming = not streaming
                link.stream_raw(streaming)
            messages = link.read()
            silent_s = time.monotonic() - heard_at
            if not messages:
                if silent_s > SILENCE_S:
                    raise RollwiseError(f"The board on {link.name} has gone silent. Check its power.")
                continue
            heard_at, restarted = heard_at + silent_s, restarts != link.health.restarts
            restarts = link.health.restarts
            with self._changed:
                if restarted and self._file:
                    self._file.skip(max(silent_s, 1))
                for message in messages:
                    self._deliver(message)

    def _deliver(self, message: Message) -> None:
        if isinstance(message, Status):
            self._status = message
            self._changed.notify_all()
        if self._file:
            self._file.add(message)
            if self._file.is_full:
                self.stop()
