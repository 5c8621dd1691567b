"""The bytes of a job log: a header, then records that can each be found and checked alone."""

import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rollwise.errors import RollwiseError
from rollwise_fw.core import measurement, verdict

VERSION = 1
HEADER = b"ROLLWISE-LOG %02d\n" % VERSION

MARK = b"\xf7RW\x1e"
HEAD = struct.Struct("<4sII")  # mark, length of the body, CRC-32 of the body
MAX_BODY_BYTES = 1 << 20

# A body's first byte. Readers skip kinds that they do not know.
PART = b"P"  # JSON: the settings, model and columns that rows refer to
EVENT = b"E"  # JSON
ROWS = b"R"
ROWS_HEAD = struct.Struct("<cIHHH")  # kind, CRC-32 of the part's body, counts of the three tables

FIX_COLUMNS = [
    ("utc_s", "<f8"),
    ("latitude_deg", "<f8"),
    ("longitude_deg", "<f8"),
    ("altitude_m", "<f8"),
    ("quality", "u1"),
    ("satellites", "u1"),
    ("hdop", "<f8"),
    ("receiver_utc_s", "<f8"),
]
TEMPERATURE_COLUMNS = [("utc_s", "<f8"), ("surface_c", "<f8")]


def measurement_names() -> list[str]:
    """A name for each cell, which keeps its meaning when cells are added or moved."""
    m = measurement
    names = {m.FLAGS: "flags", m.FREQUENCY_CHZ: "frequency_chz", m.AMPLITUDE: "amplitude", m.TONE: "tone"}
    names |= {m.DRUM + i: f"drum_{half / 2:g}" for i, half in enumerate(m.DRUM_HALF_ORDERS)}
    names |= {m.FLOOR + i: f"floor_{low:g}_{high:g}" for i, (low, high) in enumerate(m.FLOOR_ORDERS)}
    names |= {m.CAB + i: f"cab_{half / 2:g}" for i, half in enumerate(m.CAB_HALF_ORDERS)}
    return [names[cell] for cell in range(m.SIZE)]


def verdict_names() -> list[str]:
    cells = ("REASON", "LEVEL", "PERCENT_X100", "LOW_X100", "HIGH_X100", "SMOOTHED", "BAND")
    names = {getattr(verdict, name): name.lower() for name in cells}
    return [names[cell] for cell in range(verdict.SIZE)]


def tables() -> dict[str, list[tuple[str, str]]]:
    """The columns that this release writes, in the order of a rows record."""
    cells = [(name, "<i2") for name in measurement_names() + verdict_names()]
    return {"windows": [("utc_s", "<f8"), *cells], "fixes": FIX_COLUMNS, "temperatures": TEMPERATURE_COLUMNS}


def row_type(columns: list) -> np.dtype:
    return np.dtype([tuple(column) for column in columns])


def record(body: bytes) -> bytes:
    return HEAD.pack(MARK, len(body), zlib.crc32(body)) + body


def bodies(data: bytes) -> Iterator[bytes]:
    """Every intact record's body. After damage, go on from the next mark."""
    at, last = 0, len(data) - HEAD.size
    while 0 <= (at := data.find(MARK, at)) <= last:
        _, length, crc = HEAD.unpack_from(data, at)
        start = at + HEAD.size
        if 0 < length <= MAX_BODY_BYTES and zlib.crc32(body := data[start : start + length]) == crc:
            yield body
            at = start + length
        else:
            at += 1


def check_header(path: Path, start: bytes) -> None:
    """Refuse anything but a log of this version. A kill may have left only a part of the header."""
    if HEADER.startswith(start[: len(HEADER)]):
        return
    stated = re.match(rb"ROLLWISE-LOG (\d\d)\n", start)
    if stated and int(stated[1]) > VERSION:
        raise RollwiseError(
            f"{path} has log format {int(stated[1])}, and this release reads up to {VERSION}. "
            "Upgrade Rollwise."
        )
    # A record where the first one belongs shows a log whose header alone is damaged.
    if stated or not start.startswith(MARK, len(HEADER)):
        raise RollwiseError(
            f"{path} is not a Rollwise job log, and was left as it is. "
            "Logs are written by `rollwise monitor --log FILE`; check the name."
        )
