"""A table's cells, by column name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.tables import cells, names

_TRUE = {"true", "yes", "y", "1", "x"}
_FALSE = {"false", "no", "n", "0", ""}
_SAMPLE_ROWS = 1000  # enough to tell which decimal mark a table uses


def usual_marks(rows: Sequence[Sequence[str]], separator: str) -> set[str]:
    """The decimal marks of a table: those that its cells prove, else what its separator implies."""
    sample = {cell for row in rows[:_SAMPLE_ROWS] for cell in row}
    marks = cells.decimal_marks(sample)
    if separator == ";" and any("," in cell and cells.is_number(cell) for cell in sample):
        return marks | {","}
    return marks or ({"."} if separator == "," else set())


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]  # no two alike
    rows: list[list[str]]  # as written, each as wide as `columns`
    row_numbers: list[int]  # as an editor or a spreadsheet shows them
    separator: str = ","
    aliases: list[str] = field(default_factory=list)  # a gauge's own names for the columns
    skipped_rows: list[int] = field(default_factory=list)  # summaries and comments that hold numbers

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def notes(self) -> list[str]:
        skipped = names.listed([str(number) for number in self.skipped_rows], most=10)
        return [f"Skipped as summaries or comments: row {skipped}."] if skipped else []

    def find(self, name: str) -> str | None:
        """The column of that name, whatever its letter case, spacing or unit in brackets."""
        found = names.matches(name, self.columns) or names.matches(name, self.aliases)
        if len(found) > 1:
            choices = " or ".join(f"'{self.columns[place]}'" for place in found)
            raise RollwiseError(
                f"{self.path}: the column '{name}' could be {choices}. Name one, or rename one."
            )
        return self.columns[found[0]] if found else None

    def require(self, name: str) -> str:
        """As `find`, but a missing column is an error."""
        if column := self.find(name):
            return column
        raise RollwiseError(
            f"{self.path} has no column '{name}'. Its columns are: {names.listed(self.columns)}."
        )

    def where(self, index: int, name: str) -> str:
        """The start of a message about one cell."""
        return f"{self.path}, row {self.row_numbers[index]}, column '{self.require(name)}'"

    def text(self, name: str) -> list[str]:
        place = self.columns.index(self.require(name))
        return [row[place] for row in self.rows]

    def labels(self, name: str) -> list[str]:
        """A column that groups rows. `East`, `EAST` and `east.` take the first spelling, and `3.0` is `3`."""
        first: dict[str, str] = {}
        texts = [
            "" if cells.is_missing(text) else cells.without_zero_fraction(text) for text in self.text(name)
        ]
        return [first.setdefault(names.folded(text).rstrip("."), text) for text in texts]

    def any_true(self, name: str) -> bool:
        """Whether there is such a column, and it says yes in any row."""
        answers = [names.folded(label) for label in self.labels(name)] if self.find(name) else []
        for index, answer in enumerate(answers):
            if answer not in _TRUE and answer not in _FALSE:
                raise RollwiseError(
                    f"{self.where(index, name)}: '{answer}' is neither true nor false. Write one."
                )
        return not _TRUE.isdisjoint(answers)

    def numbers(self, name: str) -> np.ndarray:
        """NaN for a blank or `NA`. Any other text is an error."""
        values, reasons = self.numbers_or_reasons(name)
        for index, (reason, text) in enumerate(zip(reasons, self.text(name), strict=True)):
            if reason and not cells.is_missing(text):
                raise RollwiseError(
                    f"{self.where(index, name)}: {reason}. Correct the cell or leave it blank."
                )
        return values

    def numbers_or_reasons(self, name: str) -> tuple[np.ndarray, list[str | None]]:
        """The values, and for each NaN among them the reason: `no value`, or what is wrong with the text."""
        texts = self.text(name)
        unique = set(texts)
        marks = cells.decimal_marks(unique) or self.decimal_marks
        values, reasons = {}, {}
        for text in unique:
            try:
                values[text] = cells.number(text, marks)
                reasons[text] = "no value" if math.isnan(values[text]) else None
            except ValueError as error:
                values[text], reasons[text] = math.nan, f"'{text[:40]}' {error}"
        return np.array([values[text] for text in texts], float), [reasons[text] for text in texts]

    def plain_rows(self) -> list[list[str]]:
        """The rows for a comma-separated copy: numbers with commas in them are written plainly."""
        rows = [row.copy() for row in self.rows]
        for place, name in enumerate(self.columns):
            if any("," in row[place] for row in rows):
                for row, value in zip(rows, self.numbers_or_reasons(name)[0].tolist(), strict=True):
                    if "," in row[place] and not math.isnan(value):
                        row[place] = f"{value:.15g}"
        return rows

    @cached_property
    def decimal_marks(self) -> set[str]:
        return usual_marks(self.rows, self.separator)
