"""Numbers as people type them: decimal commas, thousands marks, and the ways to say "no value"."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "-", "--", "\u2013", "\u2014", "?"}
)

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 2,345 is about two, or about two thousand
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    return cell.removesuffix("%").strip()


def _value(text: str) -> float | None:
    """The number in a text that can be read only one way."""
    if not _PLAIN.fullmatch(text):
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        text = text.replace(",", ".")
        if not _PLAIN.fullmatch(text):
            return None
    return value if math.isfinite(value := float(text)) else None


def likely_value(cell: str) -> float | None:
    """For comparing the cells of one column: `2,345` may be read a thousand times off."""
    return _value(_tidy(cell))


def is_number(cell: str) -> bool:
    return likely_value(cell) is not None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove to be in use."""
    marks = set()
    for cell in cells:
        mark = "," if cell.rfind(",") > cell.rfind(".") else "."
        if mark in marks or cell.count(mark) != 1:
            continue
        if is_number(cell) and not _EITHER_WAY.fullmatch(_tidy(cell)):
            marks.add(mark)
    return marks


def number(cell: str, marks: set[str]) -> float:
    """The cell's value, NaN if it has none, or a ValueError whose text follows the cell in a message.

    `marks` are the decimal marks in use around the cell. They settle `2,345`.
    """
    text = _tidy(cell)
    if _EITHER_WAY.fullmatch(text):
        mark = text[-4]
        if marks == {mark} or (mark == "." and not marks):
            return float(text.replace(",", "."))
        if mark == "," and marks == {"."}:
            return float(text.replace(",", ""))
        raise ValueError(
            f"could be {text.replace(mark, '')} or a decimal; save numbers without thousands marks"
        )
    if (value := _value(text)) is not None:
        return value
    if is_missing(cell):
        return math.nan
    raise ValueError("is not a number")


def without_zero_fraction(cell: str) -> str:
    """`3.0` as `3`. Other fractions stay: lots 3.1 and 3.10 differ."""
    whole = re.fullmatch(r"(\d+)[.,]0{1,2}", cell)
    return whole[1] if whole else cell
