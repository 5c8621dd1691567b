"""Appending to a job log."""

import errno
import json
import math
import os
import sys
import time
import zlib
from contextlib import suppress
from io import FileIO
from pathlib import Path
from struct import Struct
from typing import Self

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.job import log_format as form
from rollwise.job.nmea import Fix
from rollwise.job.settings import JobSettings
from rollwise.roller.card import ModelCard
from rollwise_fw import __version__

MAX_HELD_BYTES = 64_000_000  # more than a shift, kept in memory while the disk takes nothing
MAX_ROWS = 1000  # of one table in one record
SYNC_EVERY_S = 0.5
PART_EVERY = 256  # records; with the copies, no single damaged record loses the model's identity

_STRUCT_CODES = {"<f8": "d", "u1": "B"}
_FIX = Struct("<" + "".join(_STRUCT_CODES[kind] for _, kind in form.FIX_COLUMNS))
_TEMPERATURE = Struct("<dd")
_TIME = Struct("<d")


class LogWriter:
    """Times are UTC seconds. Nothing reaches the file before `flush`, which never raises.

    While the disk refuses, `problem` says why, and records wait in memory.
    """

    def __init__(
        self, path: Path, settings: JobSettings, card: ModelCard | None = None, emulated: bool = False
    ) -> None:
        self.path = path
        self.problem: str | None = None
        self._settings, self.emulated = settings, emulated
        self._rows: tuple[list[bytes], ...] = ([], [], [])
        self._synced_at = -math.inf
        self._unsynced = False
        self._dropped_since_s: float | None = None
        self._latest_s = 0.0
        try:
            start = _start_of(path)
            form.check_header(path, start)
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = _open_alone(path, "a+b")
        except OSError as error:
            raise RollwiseError(
                f"Cannot write the job log {path}: {error.strerror}. Choose another place with --log."
            ) from None
        self._held = bytearray(form.HEADER[len(start) :])
        self.set_model(card)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def set_model(self, card: ModelCard | None) -> None:
        """Name the model that judges the windows from here on."""
        self._pack_rows()
        part = {
            "release": __version__,
            "settings": json.loads(self._settings.to_json()),
            "card": card and json.loads(card.to_bytes()),
            "emulated": self.emulated,
            "tables": form.tables(),
        }
        self._part = form.PART + json.dumps(part, separators=(",", ":")).encode()
        self._part_crc = zlib.crc32(self._part)
        self._records = 0

    def add_window(self, utc_s: float, measurement: np.ndarray, verdict: np.ndarray) -> None:
        cells = np.concatenate((measurement, verdict), dtype="<i2")
        self._add(0, utc_s, _TIME.pack(utc_s) + cells.tobytes())

    def add_fix(self, fix: Fix) -> None:
        self._add(1, fix.utc_s, _FIX.pack(*fix))

    def add_temperature(self, utc_s: float, surface_c: float) -> None:
        self._add(2, utc_s, _TEMPERATURE.pack(utc_s, surface_c))

    def add_event(self, utc_s: float, kind: str, detail: str = "") -> None:
        self._pack_rows()
        self._hold(form.EVENT + json.dumps({"utc_s": utc_s, "kind": kind, "detail": detail}).encode())

    def flush(self) -> None:
        self._pack_rows()
        try:
            self._write_held()
            if self._unsynced and time.monotonic() - self._synced_at >= SYNC_EVERY_S:
                self._restore_if_deleted()
                os.fsync(self._file.fileno())
                self._synced_at, self._unsynced = time.monotonic(), False
        except OSError as error:
            self.problem = error.strerror or str(error)
            return
        self.problem = None
        if self._dropped_since_s is not None:
            since_s, self._dropped_since_s = self._dropped_since_s, None
            self.add_event(since_s, "log gap", f"{self._latest_s - since_s:.0f} s could not be written")

    def close(self) -> None:
        self._synced_at = -math.inf
        self.flush()
        with suppress(OSError):
            self._file.close()
        if self.problem:
            raise RollwiseError(
                f"The end of the job log {self.path} could not be written: {self.problem}. "
                "What was written before can still be reported."
            )

    def _restore_if_deleted(self) -> None:
        """An open file outlives its name, so nothing is lost yet. One that was only moved is followed."""
        own = os.fstat(self._file.fileno())
        if own.st_nlink or (self.path.exists() and os.path.samestat(own, self.path.stat())):
            return
        self._file.seek(0)
        written = self._file.read()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        restored = _open_alone(self.path, "x+b")
        self._file.close()
        self._file, self._held = restored, bytearray(written)
        self._write_held()

    def _write_held(self) -> None:
        # A short write goes on where it stopped, so a full disk tears no record.
        while self._held:
            del self._held[: self._file.write(self._held)]
            self._unsynced = True

    def _add(self, table: int, utc_s: float, row: bytes) -> None:
        self._latest_s = utc_s
        self._rows[table].append(row)
        if len(self._rows[table]) >= MAX_ROWS:
            self._pack_rows()

    def _pack_rows(self) -> None:
        if not any(self._rows):
            return
        head = form.ROWS_HEAD.pack(form.ROWS, self._part_crc, *map(len, self._rows))
        self._hold(head + b"".join(row for table in self._rows for row in table))
        self._rows = ([], [], [])

    def _hold(self, body: bytes) -> None:
        if self.problem and len(self._held) > MAX_HELD_BYTES:
            self._dropped_since_s = self._dropped_since_s or self._latest_s
            self._records = 0
            return
        if self._records % PART_EVERY == 0 or self._records == 1:
            self._held += form.record(self._part)
        self._held += form.record(body)
        self._records += 1


def _open_alone(path: Path, mode: str) -> FileIO:
    """Two monitors' rows in one log would pass for one roller's."""
    file = FileIO(path, mode)
    try:
        if sys.platform == "win32":
            import msvcrt

            file.seek(2**31 - 2)  # past any row, since a lock there also keeps readers out
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        file.close()
        raise OSError(errno.EBUSY, "another monitor is writing it") from None
    except OSError:
        pass  # some network file systems have no locks
    file.seek(0, os.SEEK_END)
    return file


def _start_of(path: Path) -> bytes:
    if not path.exists():
        return b""
    if not path.is_file():
        raise RollwiseError(f"{path} is not a file. Give --log the name of a file to write.")
    with path.open("rb") as file:
        return file.read(len(form.HEADER) + len(form.MARK))
