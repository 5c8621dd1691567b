"""The job log: all that the monitor saw, as columns on one timeline of UTC seconds."""

import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.job import log_format as form
from rollwise.job.log_writer import LogWriter
from rollwise.job.settings import JobSettings
from rollwise.roller.card import ModelCard

__all__ = ["Event", "JobLog", "LogWriter", "Part", "read_log"]

MAX_BYTES = 1_000_000_000  # about 300 hours


class Event(NamedTuple):
    utc_s: float
    kind: str  # see docs/monitor.md
    detail: str


class Part(NamedTuple):
    """What held while some of the rows were written."""

    settings: JobSettings
    card: ModelCard | None  # of the model that gave the verdicts
    emulated: bool  # the windows came from an emulated board


@dataclass(frozen=True)
class JobLog:
    """Every table is in order of time."""

    path: Path
    parts: list[Part]  # the one written last is last
    window_utc_s: np.ndarray  # each window's end
    measurements: np.ndarray  # int16 rows in this release's layout, whatever the log's was
    verdicts: np.ndarray
    window_part: np.ndarray  # index into `parts`
    fixes: np.ndarray  # structured, with the fields of nmea.Fix: fixes["latitude_deg"]
    fix_part: np.ndarray
    temperatures: np.ndarray  # structured: utc_s, surface_c
    events: list[Event]
    damaged_bytes: int  # skipped, because they were torn or failed their checksum
    missing_cells: list[str]  # not in the log and zero here, so a model that needs them cannot score it

    @property
    def settings(self) -> JobSettings:
        """The latest."""
        return self.parts[-1].settings if self.parts else JobSettings()

    @property
    def cards(self) -> list[ModelCard]:
        """Each model that judged a window, the latest last."""
        used = (self.parts[index].card for index in np.unique(self.window_part))
        return list({card.id: card for card in used if card}.values())

    @property
    def end_utc_s(self) -> float:
        """The latest time in the log, or 0."""
        columns = (self.window_utc_s, self.fixes["utc_s"], self.temperatures["utc_s"])
        ends = [float(column[-1]) for column in columns if len(column)]
        return max(ends + [event.utc_s for event in self.events[-1:]], default=0.0)

    def of_lift(self, lift: int) -> Self | None:
        """Its windows and fixes alone, or None if there are none."""
        wanted = np.array([part.settings.lift == lift for part in self.parts], bool)
        windows, fixes = wanted[self.window_part], wanted[self.fix_part]
        if not (windows.any() or fixes.any()):
            return None
        if wanted.all():
            return self
        last = self.parts[np.flatnonzero(wanted)[-1]]
        return replace(
            self,
            parts=[part if keep else last for part, keep in zip(self.parts, wanted, strict=True)],
            window_utc_s=self.window_utc_s[windows],
            measurements=self.measurements[windows],
            verdicts=self.verdicts[windows],
            window_part=self.window_part[windows],
            fixes=self.fixes[fixes],
            fix_part=self.fix_part[fixes],
        )


def read_log(path: Path) -> JobLog:
    """Read all that is intact. The log may still be being written."""
    stored, records, events, damaged_bytes = _records(_bytes_of(path))
    # Rows whose part has lost every copy cannot be understood.
    damaged_bytes += sum(len(body) for crc in records.keys() - stored.keys() for body in records[crc])
    found = [_split(records.pop(crc, []), part["tables"]) for crc, part in stored.items()]
    windows, window_part = _table("windows", found)
    fixes, fix_part = _table("fixes", found)
    cells = form.measurement_names(), form.verdict_names()
    used = [found[index]["windows"].dtype.names or () for index in np.unique(window_part)]
    return JobLog(
        path=path,
        parts=[_part(part) for part in stored.values()],
        window_utc_s=windows["utc_s"].copy(),
        measurements=_matrix(windows, cells[0]),
        verdicts=_matrix(windows, cells[1]),
        window_part=window_part,
        fixes=fixes,
        fix_part=fix_part,
        temperatures=_table("temperatures", found)[0],
        events=sorted(events, key=lambda event: event.utc_s),
        damaged_bytes=damaged_bytes,
        missing_cells=[name for name in cells[0] if any(name not in names for names in used)],
    )


def _bytes_of(path: Path) -> bytes:
    if path.is_dir():
        raise RollwiseError(f"{path} is a folder. Name the job logs themselves, which end in .rwlog.")
    if not path.is_file():
        raise RollwiseError(f"There is no job log {path}. Check the path; `rollwise monitor` writes logs.")
    with path.open("rb") as file:
        form.check_header(path, file.read(len(form.HEADER) + len(form.MARK)))
    if path.stat().st_size > MAX_BYTES:
        raise RollwiseError(
            f"{path} is larger than {MAX_BYTES / 1e9:g} GB, the limit of a job log. Start a new log each day."
        )
    return path.read_bytes()


def _records(data: bytes) -> tuple[dict[int, Any], dict[int, list[bytes]], list[Event], int]:
    """The parts and their rows records by the part's CRC, the events, and the count of damaged bytes."""
    parts, rows, events = {}, defaultdict(list), []
    intact_bytes = len(form.HEADER)
    for body in form.bodies(data):
        intact_bytes += form.HEAD.size + len(body)
        kind = body[:1]
        if kind == form.ROWS:
            rows[int.from_bytes(body[1:5], "little")].append(body)
        elif kind == form.PART:
            crc = zlib.crc32(body)
            parts[crc] = parts.pop(crc, None) or json.loads(body[1:])
        elif kind == form.EVENT:
            event = json.loads(body[1:])
            events.append(Event(*(event[name] for name in Event._fields)))
    return parts, rows, events, max(len(data) - intact_bytes, 0)


def _part(stored: dict[str, Any]) -> Part:
    card = stored["card"] and ModelCard.from_bytes(json.dumps(stored["card"]).encode())
    return Part(JobSettings.from_json(json.dumps(stored["settings"])), card, stored["emulated"])


def _split(bodies: list[bytes], tables: dict[str, list]) -> dict[str, np.ndarray]:
    """The three tables of one part's rows records, with the columns that the part states."""
    types = {name: form.row_type(tables[name]) for name in form.tables()}
    window_bytes, fix_bytes, temperature_bytes = (kind.itemsize for kind in types.values())
    buffers = windows, fixes, temperatures = bytearray(), bytearray(), bytearray()
    start = form.ROWS_HEAD.size
    for body in bodies:
        _, _, window_count, fix_count, temperature_count = form.ROWS_HEAD.unpack_from(body)
        first = start + window_count * window_bytes
        second = first + fix_count * fix_bytes
        windows += body[start:first]
        fixes += body[first:second]
        temperatures += body[second : second + temperature_count * temperature_bytes]
    return {
        name: np.frombuffer(rows, kind) for (name, kind), rows in zip(types.items(), buffers, strict=True)
    }


def _table(name: str, found: list[dict[str, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """One table of all parts, in this release's columns and in order of time, and each row's part."""
    kind = form.row_type(form.tables()[name])
    pieces = [_by_name(tables[name], kind) for tables in found]
    rows = np.concatenate([np.empty(0, kind), *pieces])
    part = np.repeat(np.arange(len(pieces), dtype=np.int32), [len(piece) for piece in pieces])
    if (np.diff(rows["utc_s"]) >= 0).all():
        return rows, part
    order = np.argsort(rows["utc_s"], kind="stable")
    return rows[order], part[order]


def _by_name(rows: np.ndarray, kind: np.dtype) -> np.ndarray:
    if rows.dtype == kind:
        return rows
    converted = np.zeros(len(rows), kind)
    for name in set(kind.names or ()) & set(rows.dtype.names or ()):
        converted[name] = rows[name]
    return converted


def _matrix(rows: np.ndarray, names: Sequence[str]) -> np.ndarray:
    return np.column_stack([rows[name] for name in names])
