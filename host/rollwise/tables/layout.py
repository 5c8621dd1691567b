"""Finding a table in a page of cells: its separator, its header, and its remarks."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rollwise import units
from rollwise.errors import RollwiseError
from rollwise.tables import cells, names

HEAD_ROWS = 200  # the header is looked for in this many rows

Row = list[str]

_UNIT = re.compile(r"[(\[].*[)\]]|%|-|[mµμun]?s|sec(onds?)?|m?v|volts?|hz|[cmk]?m|in|ft|percent|units?", re.I)
_HASHED = re.compile(r"#(?!N/A|[A-Z/0_]+[!?]$|#+$|\d\S*$)")  # but not a spreadsheet's error, or core #12
_WORD = re.compile(r"[^\W\d_]")
_TIME_OF_DAY = re.compile(r"\d:\d\d")


@dataclass(frozen=True)
class Header:
    names: Row  # empty if the table has no header
    first_data_row: int  # counted from 0
    hits: int  # how many of the wanted names it holds
    row: int = 0


def trimmed(row: Sequence[str]) -> Row:
    """Without the spaces around cells, and the empty cells at the end."""
    kept = [cell.strip(" \t\r\n\0\u00a0\ufeff") for cell in row]
    while kept and not kept[-1]:
        kept.pop()
    return kept


def is_remark(row: Row) -> bool:
    """A blank line or a comment. `#12` beside numbers may be a core's label."""
    if not row or row[0].startswith(("```", "# ")):
        return not any(map(cells.is_number, row[1:]))
    return row[0].startswith("#") and len(row) == 1 and not row[0].isupper()  # nor is #DIV/0! a comment


def commented_out(rows: Sequence[Row]) -> set[int]:
    """Rows of data behind a hash. Where half the labels have one, it is a number sign."""
    places = {place for place, row in enumerate(rows) if _HASHED.match(row[0])}
    return places if 2 * len(places) < sum(bool(row[0]) for row in rows) else set()


def is_name(cell: str) -> bool:
    worded = _WORD.search(cell) and not _TIME_OF_DAY.search(cell)
    return bool(worded) and not cells.is_missing(cell) and not cells.is_number(cell)


def is_units(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    known = [cell for cell in filled if _UNIT.fullmatch(cell) or units.is_unit(cell)]
    return 2 * len(known) > len(filled) and not any(map(cells.is_number, filled))


def find_header(rows: Sequence[Row], wanted: Sequence[str]) -> Header:
    """The row with most of the wanted names, else with most words, and then the one with numbers below it."""
    filled = [place for place, row in enumerate(rows) if row]
    keys = {form(name) for name in wanted for form in (names.key, names.stem)} - {""}
    best, best_score = None, (0, 0, True)
    for place, below in zip(filled, [*filled[1:], None], strict=False):
        words = [cell for cell in rows[place] if is_name(cell)]
        hits = len({names.key(word) for word in words if keys & {names.key(word), names.stem(word)}})
        if (hits, len(words)) < best_score[:2] or not words or (best is not None and is_units(rows[place])):
            continue
        next_row = [] if below is None else rows[below]
        score = (hits, len(words), is_units(next_row) or any(map(cells.is_number, next_row)))
        if score > best_score:
            best, best_score = place, score
    if best is None:
        return Header([], 0, 0)
    header, first = [" ".join(name.split()) for name in rows[best]], best + 1
    if first < len(rows) and is_units(rows[first]):
        for place, cell in enumerate(rows[first][: len(header)]):
            if unit := cell.strip("()[]- "):
                header[place] += f" ({unit})"
        first += 1
    return Header(header, first, best_score[0], best)


def split(lines: Sequence[str], separator: str) -> list[Row]:
    """One row a line, so that a stray quote in a title cannot swallow the table."""
    if separator == " ":  # NumPy writes its header after a hash
        lines = [line.removeprefix("#") for line in lines]
    return [trimmed(next(csv.reader([line], delimiter=separator, skipinitialspace=True))) for line in lines]


def find_separator(lines: Sequence[str], wanted: Sequence[str]) -> str:
    """The separator that shows most wanted names, else the first that gives rows as wide as their header."""

    def merit(separator: str) -> tuple[int, bool, int]:
        rows = split(lines, separator)
        header = find_header(rows, wanted)
        body = [row for row in rows[header.first_data_row :] if row]
        width = len(header.names) or max(map(len, body), default=0)
        even = width > 1 and 2 * sum(len(row) == width for row in body) > len(body)
        if separator == " " and not (even and all(map(cells.is_number, body[len(body) // 2]))):
            return (-1, False, 0)
        return (header.hits, even, 0 if even else width)

    # A lone column counts as separated by semicolons, which leaves its decimal commas whole.
    present = [mark for mark in "\t;,| " if mark == ";" or any(mark in line for line in lines)]
    return max(present, key=merit)


def has_numbers(rows: Sequence[Row]) -> bool:
    """Whether this is data rather than a page of notes."""
    return sum(any(map(cells.is_number, row)) for row in rows) >= 3


def check_width(path: Path, number: int, row: Row, width: int) -> None:
    if len(row) > width:
        raise RollwiseError(
            f"{path}, row {number}: {len(row)} cells under a header of {width}. Name every column, and if "
            "numbers or text hold commas, quote them or separate the columns with semicolons."
        )
