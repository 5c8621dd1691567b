"""From a file to a Table."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from rollwise.errors import RollwiseError
from rollwise.tables import cells, layout, names, pqi, sources
from rollwise.tables.layout import Row
from rollwise.tables.summaries import summary_places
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
    _check_size(path)
    lines = sources.head_lines(path)
    if len(lines) > 1 and pqi.is_pqi_380(path, lines[0]):
        own_names = layout.trimmed(lines[1].split(";"))
        return _assemble(
            path, pqi.column_names(path, own_names), _text_rows(path, ";", 2, quoted=False), ";", own_names
        )
    separator = layout.find_separator(lines, wanted)
    header = layout.find_header(layout.split(lines, separator), wanted)
    return _assemble(path, header.names, _text_rows(path, separator, header.first_data_row), separator)


def _check_size(path: Path) -> None:
    if (
        path.stat().st_size <= MAX_TEXT_BYTES
        and path.read_bytes().count(b"\n") <= MAX_ROWS + layout.HEAD_ROWS
    ):
        return
    raise RollwiseError(
        f"{path} is over a table's limit of {MAX_ROWS:,} rows or {MAX_TEXT_BYTES // 10**6} MB. Split it."
    )


def _text_rows(path: Path, separator: str, skipped: int, quoted: bool = True) -> Iterator[tuple[int, Row]]:
    with sources.open_text(path) as file:
        quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        reader = csv.reader(
            islice(file, skipped, None), delimiter=separator, skipinitialspace=True, quoting=quoting
        )
        number = skipped + 1
        for row in reader:
            if skipped + reader.line_num > number and _swallows_rows(row, separator):
                raise RollwiseError(f"{path}, row {number}: a quote is opened and not closed. Remove it.")
            yield number, layout.trimmed(row)
            number = skipped + reader.line_num + 1


def _swallows_rows(row: Row, separator: str) -> bool:
    """A quoted cell may hold a line break. One that holds whole rows comes from a stray quote."""
    inner_lines = (line for cell in row for line in cell.split("\n")[1:])
    return any(
        line.count(separator) >= max(1, len(row) - 1) and any(map(cells.is_number, line.split(separator)))
        for line in inner_lines
    )


def _assemble(
    path: Path, header: Row, body: Iterable[tuple[int, Row]], separator: str, aliases: Sequence[str] = ()
) -> Table:
    if not header:
        raise RollwiseError(f"{path} has no header. Put the names of the columns in a row above the data.")
    width, rows, numbers = len(header), [], []
    for number, row in body:
        if row == header or layout.is_remark(row):
            continue
        layout.check_width(path, number, row, width)
        rows.append(row + [""] * (width - len(row)))
        numbers.append(number)
        if len(rows) > MAX_ROWS or len(rows) * width > sources.MAX_CELLS:
            raise RollwiseError(
                f"{path} is over the limit of {MAX_ROWS:,} rows or {sources.MAX_CELLS:,} cells. Split it."
            )
    summaries = summary_places(rows) | layout.commented_out(rows)
    skipped = [numbers[place] for place in sorted(summaries)]
    if summaries:
        rows = [row for place, row in enumerate(rows) if place not in summaries]
        numbers = [number for place, number in enumerate(numbers) if place not in summaries]
    if not rows:
        raise RollwiseError(
            f"{path} has no rows of data below its header ({names.listed(header)}). Add some."
        )
    kept = [place for place in range(width) if header[place] or any(row[place] for row in rows)]
    if len(kept) < width:
        rows = [[row[place] for place in kept] for row in rows]
    columns = names.distinct([header[place] for place in kept])
    own_names = [aliases[place] for place in kept] if aliases else []
    return Table(path, columns, rows, numbers, separator, own_names, skipped)
