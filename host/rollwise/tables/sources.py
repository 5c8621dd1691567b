"""Opening text files and workbooks, with failures put in the user's terms."""

import csv
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from rollwise.errors import RollwiseError
from rollwise.tables import layout
from rollwise.tables.layout import Row

MAX_LINE_CHARACTERS = 100_000
MAX_COLUMNS = 1000
MAX_WORKBOOK_BYTES = 300_000_000  # unpacked
MAX_CELLS = 10_000_000

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def signature(path: Path) -> bytes:
    """A file's first bytes, which tell its format better than its name does."""
    if path.is_dir():
        raise RollwiseError(f"{path} is a folder. Name a file in it.")
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except FileNotFoundError:
        raise RollwiseError(f"{path} does not exist. Check the name and the folder.") from None
    except OSError as error:
        raise RollwiseError(f"Cannot read {path}: {error.strerror}.") from None
    if not path.is_file():
        raise RollwiseError(f"{path} is a pipe or a device. Save the data to a file first.")
    if not start:
        raise RollwiseError(f"{path} is empty. Save or copy it again.")
    return start


def is_workbook(path: Path) -> bool:
    return signature(path).startswith(_WORKBOOK_SIGNATURES)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise RollwiseError(
            f"{path} is not text in the UTF-8 encoding. Save it as 'CSV UTF-8' or as an Excel workbook."
        ) from None
    except csv.Error as error:
        raise RollwiseError(
            f"{path} is not valid CSV ({error}). Look for a quote that is not closed."
        ) from None


def head_lines(path: Path) -> list[str]:
    with open_text(path) as file:
        lines = list(islice(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), layout.HEAD_ROWS))
    if any(len(line) == MAX_LINE_CHARACTERS or max(map(line.count, ",;\t")) > MAX_COLUMNS for line in lines):
        raise RollwiseError(
            f"{path} has a line of over {MAX_COLUMNS:,} columns or {MAX_LINE_CHARACTERS:,} characters. "
            "Put each reading or sample in a row of its own."
        )
    return lines


def _text(cell: object) -> str:
    # Excel shows 15 digits, and stores the lot number 3 as 3.0.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def sheet_rows(path: Path, wanted: Sequence[str]) -> list[Row]:
    """The rows of the one sheet that holds the table."""
    from python_calamine import CalamineError

    try:
        return _choose_sheet(path, _visible_sheets(path), wanted)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise RollwiseError(
            f"{path} cannot be read as a workbook ({error}). Save the table alone, with no password."
        ) from None


def _visible_sheets(path: Path) -> dict[str, list[Row]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    too_large = RollwiseError(
        f"{path} is over the limit of {MAX_WORKBOOK_BYTES // 10**6} MB unpacked or {MAX_CELLS:,} cells. "
        "Save the one sheet as CSV."
    )
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = max(size, sum(member.file_size for member in archive.infolist()))
    if size > MAX_WORKBOOK_BYTES:
        raise too_large
    sheets, has_merges = {}, path.suffix.lower() != ".ods"
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    for about in book.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
            if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
                raise too_large
            rows = sheet.to_python(skip_empty_area=False)
            # A lane or lot merged down over several rows belongs to each of them.
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            sheets[about.name] = [layout.trimmed([_text(cell) for cell in row]) for row in rows]
    return sheets


def _choose_sheet(path: Path, sheets: dict[str, list[Row]], wanted: Sequence[str]) -> list[Row]:
    def merit(rows: list[Row]) -> tuple[int, bool]:
        head = rows[: layout.HEAD_ROWS]
        return layout.find_header(head, wanted).hits, layout.has_numbers(head)

    merits = {name: merit(rows) for name, rows in sheets.items() if any(rows)}
    best = [name for name in merits if merits[name] == max(merits.values())]
    if len(best) > 1:
        raise RollwiseError(
            f"{path}: the sheets {', '.join(best)} could each be the table. "
            "Hide the others, or save the one you mean as a file of its own."
        )
    return sheets[best[0]] if best else []
