"""Recordings that are tables. NumPy parses clean stretches; the table reader's rules take the rest."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.roller.intake.source import CHUNK_SAMPLES, Chunk, Source, counts_up
from rollwise.tables import cells, layout, names, sources
from rollwise.tables.layout import Row
from rollwise.tables.table import usual_marks

_WANTED = ("time_s", "drum_g", "cab_g", "time", "drum", "cab")
_FIRST_CHARACTERS = 1 << 18  # parsed twice: on opening, to learn the rate, and then in earnest
_CHUNK_CHARACTERS = 1 << 20
_CLOCK = re.compile(r"(?:(\d\d?):)?(\d\d?):(\d\d(?:[.,]\d+)?)\s*([AP]M)?", re.I)


def _time_of_day_s(cell: str) -> float:
    """Seconds in `12:30:01.25`, with or without a date around it."""
    if not (clock := _CLOCK.search(cell)):
        raise ValueError("is not a time of day")
    hours, minutes, seconds, half = clock.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half.upper() == "PM")
    return hour * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))


@dataclass(frozen=True)
class _Sheet:
    """What the top of the file says about the rest."""

    path: Path
    header: Row
    names: list[str]
    first_data_row: int
    marks: set[str]
    clocks: set[int]  # columns that hold times of day
    usable: list[int]  # columns that hold numbers or times

    def source(self, read: Callable[[list[int]], Iterator[Chunk]]) -> Source:
        def read_usable(columns: Sequence[int]) -> Iterator[Chunk]:
            return read([self.usable[column] for column in columns])

        titles = [self.names[column] for column in self.usable]
        return Source(self.path, titles, read_usable, only_signals=not self.header)

    def parse(self, rows: Sequence[Row], first_number: int, columns: list[int]) -> Chunk:
        """Cell by cell: slow, but it knows every spelling and can name the row."""
        width, numbers, values, blank = len(self.names), [], [], []
        for number, row in enumerate(rows, first_number):
            if row == self.header or layout.is_remark(row, width) or layout.is_summary(row):
                continue
            layout.check_width(self.path, number, row, width)
            texts = [row[column] if column < len(row) else "" for column in columns]
            values.append(
                [self._value(text, number, column) for text, column in zip(texts, columns, strict=True)]
            )
            blank.append([not text for text in texts])
            numbers.append(number)
        shape = (len(numbers), len(columns))
        return Chunk(
            np.reshape(values, shape).T, lambda index: f"row {numbers[index]}", np.reshape(blank, shape).T > 0
        )

    def _value(self, text: str, number: int, column: int) -> float:
        try:
            if not text:
                return math.nan
            return _time_of_day_s(text) if column in self.clocks else cells.number(text, self.marks)
        except ValueError as error:
            raise RollwiseError(
                f"{self.path}, row {number}, column '{self.names[column]}': '{text[:40]}' {error}. "
                "Correct it, or delete the row to leave a gap."
            ) from None


def _survey(path: Path, head: list[Row], separator: str) -> _Sheet:
    header = layout.find_header(head, _WANTED)
    titles, first = header.names, header.first_data_row
    while (
        first < len(head)
        and not any(map(cells.is_number, head[first]))
        and not any(map(_CLOCK.search, head[first]))
    ):
        first += 1
    body = [row for row in head[first:] if not layout.is_remark(row, len(titles))]
    if not body:
        raise RollwiseError(
            f"{path} holds no samples. A recording has rows of numbers under time_s and drum_g."
        )
    width = max(map(len, body))
    if len(titles) == 1 < width and not header.hits:  # a title, and no header
        titles = []
    for number, row in enumerate(head[first:], first + 1):
        if titles and not layout.is_remark(row, len(titles)):
            layout.check_width(path, number, row, len(titles))
    columns = [[row[place] for row in body if place < len(row)] for place in range(len(titles) or width)]
    clocks = {
        place
        for place, column in enumerate(columns)
        if 2 * sum(map(bool, map(_CLOCK.search, column))) > len(body)
    }
    marks = usual_marks(body, separator)
    named = names.distinct(titles or _made_up_names(path, columns, clocks, separator))
    usable = [
        place
        for place, column in enumerate(columns)
        if place in clocks or any(map(cells.is_number, column)) or re.search("drum|cab", named[place], re.I)
    ]
    return _Sheet(path, titles, named, first, marks, clocks, usable)


def _made_up_names(path: Path, columns: list[list[str]], clocks: set[int], separator: str) -> Row:
    if (
        separator == ","
        and len(columns) == 2
        and all(map(str.isdigit, columns[1]))
        and "." not in "".join(columns[0])
    ):
        raise RollwiseError(
            f"{path} could hold two columns, or one with decimal commas. Add a header, such as drum_g."
        )
    first = np.array(
        [
            cells.number(cell, cells.decimal_marks([cell]) or {","} & set(cell))
            for cell in columns[0]
            if cells.is_number(cell)
        ]
    )
    timed = 0 in clocks or (len(columns) > 1 and counts_up(first))
    return ["time"] * timed + [f"channel {number + 1}" for number in range(len(columns) - timed)]


def open_workbook(path: Path) -> Source:
    rows = sources.sheet_rows(path, _WANTED)
    sheet = _survey(path, rows[: layout.HEAD_ROWS], "\t")

    def read(columns: list[int]) -> Iterator[Chunk]:
        for start in range(sheet.first_data_row, len(rows), CHUNK_SAMPLES):
            part = [row[: len(sheet.names)] for row in rows[start : start + CHUNK_SAMPLES]]
            yield sheet.parse(part, start + 1, columns)

    return sheet.source(read)


def open_delimited(path: Path) -> Source:
    head = sources.head_lines(path)
    separator = layout.find_separator(head, _WANTED)
    sheet = _survey(path, layout.split(head, separator), separator)

    def read(columns: list[int]) -> Iterator[Chunk]:
        with sources.open_text(path) as file:
            number = len(list(islice(file, sheet.first_data_row))) + 1
            size = _FIRST_CHARACTERS
            while text := file.read(size) + file.readline(sources.MAX_LINE_CHARACTERS):
                yield _parse_text(sheet, text, separator, number, columns)
                number, size = number + text.count("\n"), _CHUNK_CHARACTERS

    return sheet.source(read)


def _parse_text(sheet: _Sheet, text: str, separator: str, number: int, columns: list[int]) -> Chunk:
    def slowly() -> Chunk:
        reader = csv.reader(text.split("\n"), delimiter=separator, skipinitialspace=True)
        return sheet.parse([layout.trimmed(row) for row in reader], number, columns)

    decimal_commas = sheet.marks == {","} and separator != ","
    lines = (text.replace(",", ".") if decimal_commas else text).split("\n")
    if not text.strip() or ("," in sheet.marks and not decimal_commas):
        return slowly()
    try:
        values = np.loadtxt(
            lines,
            delimiter=None if separator == " " else separator,
            usecols=columns,
            converters={column: _time_of_day_s for column in sheet.clocks & set(columns)} or None,
            comments=None,
            quotechar='"',
            ndmin=2,
        )
    except ValueError:
        return slowly()
    # NumPy overlooks surplus cells, such as those of two rows that have run together.
    if separator != " " and text.count(separator) != len(values) * lines[0].count(separator):
        return slowly()
    return Chunk(np.ascontiguousarray(values.T), lambda index: slowly().place(index))
