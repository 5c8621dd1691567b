"""Recordings that are tables. A library parses clean stretches; the table reader's rules take the rest."""

import csv
import io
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
from rollwise.tables.summaries import is_summary
from rollwise.tables.table import usual_marks

_WANTED = ("time_s", "drum_g", "cab_g", "time", "drum", "cab")
_FIRST_CHARACTERS = 1 << 18  # parsed twice: on opening, to learn the rate, and then in earnest
_CHUNK_CHARACTERS = 1 << 20
_LARGE_BYTES = 2_000_000  # pandas parses four times as fast as NumPy, but takes long to import
_CLOCK = re.compile(r"(?:(\d\d?):)?(\d\d?):(\d\d(?:[.,]\d+)?)\s*([AP]M)?", re.I)


def _time_of_day_s(cell: str) -> float:
    """Seconds in `12:30:01.25`, with or without a date around it."""
    if not (clock := _CLOCK.search(cell)):
        raise ValueError("is not a time of day")
    hours, minutes, seconds, half = clock.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half.upper() == "PM")
    return hour * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))


def _own_mark(cell: str) -> set[str]:
    """Samples have no thousands marks: `1,234` is a decimal."""
    return {"," if "," in cell else "."}


@dataclass(frozen=True)
class _Sheet:
    """What the top of the file says about the rest."""

    path: Path
    header: Row
    names: list[str]
    first_data_row: int
    marks: set[str]  # decimal marks, where commas also separate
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
            if row == self.header or layout.is_remark(row) or is_summary(row):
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
            return (
                _time_of_day_s(text)
                if column in self.clocks
                else cells.number(text, self.marks or _own_mark(text))
            )
        except ValueError as error:
            raise RollwiseError(
                f"{self.path}, row {number}, column '{self.names[column]}': '{text[:40]}' {error}. "
                "Correct it, or delete the row to leave a gap."
            ) from None


def _is_value(cell: str) -> bool:
    return cells.is_number(cell) or bool(_CLOCK.search(cell))


def _is_samples(row: Row) -> bool:
    return sum(map(_is_value, row)) > sum(map(layout.is_name, row))


def _find_names(head: list[Row]) -> tuple[Row, int]:
    """The header and the first row of samples. Loggers put settings above the header, and units below."""
    numeric = [place for place, row in enumerate(head) if _is_samples(row)]
    if not numeric:
        header = layout.find_header(head, _WANTED)
        return header.names, header.first_data_row
    # A setting with a value for each channel starts with its name.
    samples = (
        numeric[0]
        if layout.is_name(head[numeric[-1]][0])
        else next(place for place in numeric if not layout.is_name(head[place][0]))
    )
    worded = [
        place
        for place, row in enumerate(head[:samples])
        if any(map(layout.is_name, row)) and not any(map(_is_value, row))
    ]
    # Nearest to the samples, but a row of units or a short remark gives way to the row above it.
    width = len(head[samples])

    def merit(at: int) -> tuple[bool, bool, bool, int]:
        row = head[at]
        return not layout.is_units(row), len(row) >= width, bool(row[0]) and _names_a_part(row), at

    top = max(worded, default=None, key=merit)
    if top is None:
        return [], samples
    header = layout.find_header(head[top : top + 1 + layout.is_units(head[top + 1])], _WANTED)
    if len(header.names) == 1 < width and not header.hits:  # a title
        return [], samples
    below = range(top + header.first_data_row, samples)
    return header.names, next((at for at in below if any(map(_is_value, head[at]))), samples)


def _names_a_part(row: Row) -> bool:
    return len(row) > 1 and any(names.stem(cell) in ("drum", "cab") for cell in row)


def _survey(path: Path, head: list[Row], separator: str) -> _Sheet:
    header, first = _find_names(head)
    body = {number: row for number, row in enumerate(head[first:], first + 1) if not layout.is_remark(row)}
    if not body:
        raise RollwiseError(
            f"{path} holds no samples. A recording has rows of numbers under time_s and drum_g."
        )
    rows = list(body.values())
    width = len(header) or max(map(len, rows))
    for number, row in body.items():
        layout.check_width(path, number, row, width)
    columns = [[row[place] for row in rows if place < len(row)] for place in range(width)]
    clocks = {
        place for place in range(width) if 2 * sum(map(bool, map(_CLOCK.search, columns[place]))) > len(rows)
    }
    titles = names.distinct(header or _made_up_names(path, columns, clocks, separator))
    usable = [
        place
        for place in range(width)
        if any(map(_is_value, columns[place])) or re.match("drum|cab|time", titles[place], re.I)
    ]
    return _Sheet(
        path, header, titles, first, usual_marks(rows, ",") if separator == "," else set(), clocks, usable
    )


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
    first = np.array([cells.number(cell, _own_mark(cell)) for cell in columns[0] if cells.is_number(cell)])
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

    load = _load_large if path.stat().st_size > _LARGE_BYTES and not sheet.clocks else _load_small

    def parse(text: str, number: int, columns: list[int]) -> Chunk:
        def slowly() -> Chunk:
            # pandas writes a lone column's NaN as two quotes, which is not a blank row.
            lines = ["NaN" if line == '""' else line for line in text.split("\n")]
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            return sheet.parse([layout.trimmed(row) for row in reader], number, columns)

        try:
            values, blank = load(
                text if separator == "," else text.replace(",", "."), separator, columns, sheet
            )
        except ValueError:
            return slowly()
        # Both libraries overlook surplus cells, such as those of two rows that have run together.
        even = separator == " " or text.count(separator) == len(values) * text.count(
            separator, 0, text.find("\n")
        )
        if not even or np.isnan(values[:, 0]).any():
            return slowly()
        values = np.array(values.T, order="C")
        return Chunk(values, lambda index: slowly().place(index), np.isnan(values) if blank else None)

    def read(columns: list[int]) -> Iterator[Chunk]:
        with sources.open_text(path) as file:
            number = len(list(islice(file, sheet.first_data_row))) + 1
            size = _FIRST_CHARACTERS
            while text := file.read(size) + file.readline(sources.MAX_LINE_CHARACTERS):
                whole = _without_cut_line(text, separator, len(sheet.names))
                if whole.strip():
                    yield parse(whole, number, columns)
                number, size = number + text.count("\n"), _CHUNK_CHARACTERS

    return sheet.source(read)


def _without_cut_line(text: str, separator: str, width: int) -> str:
    """A logger that loses power leaves a part of its last line."""
    start = text.rfind("\n") + 1
    last = text[start:]
    is_cut = last.count(separator) < width - 1 or last.endswith((separator, "-"))
    return text[:start] if is_cut and len(last) < sources.MAX_LINE_CHARACTERS else text


def _load_small(text: str, separator: str, columns: list[int], sheet: _Sheet) -> tuple[np.ndarray, bool]:
    """The values, and whether a NaN among them stands for a blank."""
    values = np.loadtxt(
        text.split("\n"),
        delimiter=None if separator == " " else separator,
        usecols=columns,
        converters=dict.fromkeys(sheet.clocks & set(columns), _time_of_day_s) or None,
        comments=None,
        quotechar='"',
        ndmin=2,
    )
    return values, False


def _load_large(text: str, separator: str, columns: list[int], sheet: _Sheet) -> tuple[np.ndarray, bool]:
    import pandas as pd

    frame = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=r"\s+" if separator == " " else separator,
        header=None,
        usecols=pd.Index(columns),
        dtype=float,
        keep_default_na=False,
        na_values=[""],
    )
    return frame[columns].to_numpy(), True
