"""The PASSES table: which recording belongs to which pass of a test strip, and how dense the mat was."""

import math
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.gauge import scales
from rollwise.tables import Table, read_table
from rollwise.tables.names import folded

COLUMNS = ("recording", "lane", "pass", "compaction_percent")
PLAUSIBLE_PERCENT = (50, 120)


@dataclass(frozen=True)
class PassRow:
    recording: Path
    lane: str
    number: int


@dataclass(frozen=True)
class Passes:
    table: Table  # for raw gauge columns; its rows match `rows` one to one
    rows: list[PassRow]  # several may name one recording: one for each gauge spot
    percents: list[float] | None  # for each row, if the table has that column
    simulated: bool
    same_sensor: bool  # the sensor that recorded the strip is the one that will run the model


def read_passes(path: Path | str) -> Passes:
    table = read_table(path, COLUMNS)
    for name in COLUMNS[:3]:
        table.require(name)
    rows = [PassRow(*cells) for cells in zip(_recordings(table), _lanes(table), _numbers(table), strict=True)]
    first_use: dict[Path, tuple[PassRow, int]] = {}
    for row, row_number in zip(rows, table.row_numbers, strict=True):
        first, first_number = first_use.setdefault(row.recording, (row, row_number))
        if first != row:
            raise RollwiseError(
                f"{table.path}, row {row_number}: {row.recording.name} is lane {row.lane}, "
                f"pass {row.number} here, but lane {first.lane}, pass {first.number} in row "
                f"{first_number}. Give each pass its own recording."
            )
    return Passes(table, rows, _percents(table), table.any_true("simulated"), table.any_true("same_sensor"))


def _recordings(table: Table) -> list[Path]:
    paths, by_target = [], {}
    for index, text in enumerate(table.text("recording")):
        if not text:
            raise RollwiseError(f"{table.where(index, 'recording')} is blank. Name the pass's recording.")
        path = _locate(table.path.parent, text)
        if path is None:
            raise RollwiseError(
                f"{table.where(index, 'recording')}: the file {text} does not exist. "
                "Give its path from the table's folder."
            )
        paths.append(
            by_target.setdefault(path.resolve(), path)
        )  # two spellings of one file are one recording
    return paths


def _locate(folder: Path, text: str) -> Path | None:
    """Follow a path that may have been typed on another system, or before the folder was copied here."""
    written = PureWindowsPath(text.strip('"'))
    try:
        if (direct := folder / written.as_posix()).is_file():
            return direct
        if not written.anchor:
            return _follow(folder, written.parts)
        # The longest end of the path that exists here.
        tails = (written.parts[start:] for start in range(1, len(written.parts)))
        found = [path for tail in tails if (path := _follow(folder, tail))]
    except (OSError, ValueError):  # not a possible file name
        return None
    return found[0] if found else None


def _follow(folder: Path, parts: tuple[str, ...]) -> Path | None:
    for part in parts:
        if (folder / part).exists():
            folder /= part
            continue
        alike = [path for path in folder.iterdir() if folded(path.name) == folded(part)]
        if len(alike) != 1:
            return None
        folder = alike[0]
    return folder if folder.is_file() else None


def _lanes(table: Table) -> list[str]:
    lanes = table.labels("lane")
    if "" in lanes:
        raise RollwiseError(
            f"{table.where(lanes.index(''), 'lane')} has no value. Name the lane in every row."
        )
    return lanes


def _filled(table: Table, name: str) -> list[float]:
    values, reasons = table.numbers_or_reasons(name)
    for index, reason in enumerate(reasons):
        if reason:
            raise RollwiseError(f"{table.where(index, name)}: {reason}. Enter the number, or remove the row.")
    return values.tolist()


def _numbers(table: Table) -> list[int]:
    numbers = _filled(table, "pass")
    for index, number in enumerate(numbers):
        if not (0 <= number <= 10_000 and number == math.floor(number)):
            raise RollwiseError(
                f"{table.where(index, 'pass')}: {number:g} is not a count of passes. Use 1, 2, 3..."
            )
    return [int(number) for number in numbers]


def _percents(table: Table) -> list[float] | None:
    if not table.find("compaction_percent"):
        return None
    percents = scales.as_percent(np.array(_filled(table, "compaction_percent"))).tolist()
    low, high = PLAUSIBLE_PERCENT
    for index, percent in enumerate(percents):
        if not low <= percent <= high:
            raise RollwiseError(
                f"{table.where(index, 'compaction_percent')}: {percent:g} is not between {low} and {high}. "
                "Write percent of the reference density, such as 95.4, in every row."
            )
    return percents
