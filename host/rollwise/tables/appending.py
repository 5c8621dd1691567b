"""Adding rows to a text table that is its user's, in the user's own form."""

import csv
import io
from collections.abc import Mapping, Sequence

from rollwise.tables import layout, names, sources
from rollwise.tables.table import Table
from rollwise.tables.writing import safe_cell


def with_rows_added(table: Table, wanted: Sequence[str], rows: Sequence[Mapping[str, object]]) -> str:
    """The file's text with the rows at its end. Only the header changes, and only if it lacks a column."""
    header = layout.find_header(layout.split(sources.head_lines(table.path), table.separator), wanted)
    with table.path.open(encoding="utf-8", newline="") as file:
        lines = file.readlines()
    ending = "\r\n" if lines[0].endswith("\r\n") else "\n"
    columns, places = list(header.names), {}
    for name in dict.fromkeys(name for row in rows for name in row):
        if not names.matches(name, columns):
            columns.append(name)
            lines[header.row] = (
                lines[header.row].rstrip(f"\r\n {table.separator}") + table.separator + name + ending
            )
        places[names.matches(name, columns)[0]] = name

    def written(cell: object) -> object:
        with_comma = isinstance(cell := safe_cell(cell), float) and table.decimal_marks == {","}
        return str(cell).replace(".", ",") if with_comma else cell

    added = io.StringIO()
    csv.writer(added, delimiter=table.separator, lineterminator=ending).writerows(
        [written(row.get(places.get(place, ""), "")) for place in range(len(columns))] for row in rows
    )
    return "".join(lines).rstrip("\r\n") + ending + added.getvalue()
