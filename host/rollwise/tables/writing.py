"""CSV that a spreadsheet opens without running anything in it."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from typing import TextIO

from rollwise.tables import cells


def safe_cell(cell: object) -> object:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe. NaN is left blank."""
    if isinstance(cell, str):
        risky = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
        return f"'{cell}" if risky and not cells.is_number(cell) and not cells.is_missing(cell) else cell
    return "" if isinstance(cell, float) and math.isnan(cell) else cell


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(safe_cell, columns))
    writer.writerows(map(safe_cell, row) for row in rows)


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    write_csv(text, columns, rows)
    return text.getvalue()
