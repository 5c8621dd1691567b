"""From a file to a Table."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from rollwise.errors import RollwiseError
from rollwise.tables import layout, names, pqi, sources
from rollwise.tables.layout import Row
from rollwise.tables.table import Table

MAX_TEXT_BYTES = 100_000_000
MAX_ROWS = 1_000_000


def read_table(path: Path | str, wanted: Sequence[str] = ()) -> Table:
    """Read a CSV, TSV, Excel or PQI file. `wanted` names columns that help to find the header."""
    path, wanted = Path(path), [name for name in wanted if name]
    if sources.is_workbook(path):
        rows = sources.sheet_rows(path, wanted)
        header = layout.find_header(rows[: layout.HEAD_ROWS], wanted)
        # A cell to the right of the header is a note in the margin, and cannot have shifted the others.
        margin = [""] * (max(map(len, rows), default=0) - len(header.names)) if header.names else []
        body = islice(enumerate(rows, 1), header.first_data_row, None)
        return _assemble(path, header.names + margin, body, "\t")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise RollwiseError(
            f"{path} is over the limit of {MAX_TEXT_BYTES // 10**6} MB for a table. Split it."
        )
    lines = sources.head_lines(path)
    if len(lines) > 1 and pqi.is_pqi_380(path, lines[0]):
        own_names = layout.trimmed(lines[1].split(";"))
        return _assemble(
            path, pqi.column_names(path, own_names), _text_rows(path, ";", 2, quoted=False), ";", own_names
        )
    separator = layout.find_separator(lines, wanted)
    header = layout.find_header(layout.split(lines, separator), wanted)
    return _assemble(path, header.names, _text_rows(path, separator, header.first_data_row), separator)


def _text_rows(path: Path, separator: str, skipped: int, quoted: bool = True) -> Iterator[tuple[int, Row]]:
    with sources.open_text(path) as file:
        quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        reader = csv.reader(
            islice(file, skipped, None), delimiter=separator, skipinitialspace=True, quoting=quoting
        )
        number = skipped + 1
        for row in reader:
            # A quoted cell may hold a line break. One that holds whole rows comes from a stray quote.
            spans_lines = skipped + reader.line_num > number
            if spans_lines and any(
                line.count(separator) >= max(2, len(row) - 1) for cell in row for line in cell.split("\n")[1:]
            ):
                raise RollwiseError(f"{path}, row {number}: a quote is opened and not closed. Remove it.")
            yield number, layout.trimmed(row)
            number = skipped + reader.line_num + 1


def _assemble(
    path: Path, header: Row, body: Iterable[tuple[int, Row]], separator: str, aliases: Sequence[str] = ()
) -> Table:
    if not header:
        raise RollwiseError(f"{path} has no header. Put the names of the columns in a row above the data.")
    width, rows, numbers = len(header), [], []
    for number, row in body:
        if row == header or layout.is_remark(row, width):
            continue
        layout.check_width(path, number, row, width)
        rows.append(row + [""] * (width - len(row)))
        numbers.append(number)
        if len(rows) > MAX_ROWS or len(rows) * width > sources.MAX_CELLS:
            raise RollwiseError(
                f"{path} is over the limit of {MAX_ROWS:,} rows or {sources.MAX_CELLS:,} cells. Split it."
            )
    while rows and layout.is_summary(rows[-1]):
        del rows[-1], numbers[-1]
    if not rows:
        raise RollwiseError(
            f"{path} has no rows of data below its header ({names.listed(header)}). Add some."
        )
    kept = [place for place in range(width) if header[place] or any(row[place] for row in rows)]
    if len(kept) < width:
        rows = [[row[place] for place in kept] for row in rows]
    columns = names.distinct([header[place] for place in kept])
    return Table(
        path, columns, rows, numbers, separator, [aliases[place] for place in kept] if aliases else []
    )
