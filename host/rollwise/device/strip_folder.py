"""A test strip's folder as `record` fills it: one recording for each pass, and the PASSES table."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.files import write_atomically
from rollwise.roller.passes import COLUMNS, PLAUSIBLE_PERCENT, read_passes
from rollwise.tables import Table, cells, csv_text, read_table
from rollwise.tables.appending import with_rows_added
from rollwise.units import PERCENT

# The three units of density do not overlap, so a table's readings tell which one it is in.
PLAUSIBLE = {PERCENT: PLAUSIBLE_PERCENT, "kg/m3": (1200, 3500), "g/cm3": (1.2, 3.5), "pcf": (75, 220)}

_LANE = r"[^\W_](?:[\w -]{0,38}\w)?"  # safe in a file's name on every system
_RECORDING = re.compile(rf"lane-({_LANE})-pass-(\d+)\.csv")


@dataclass(frozen=True)
class Pass:
    lane: str
    number: int

    @property
    def file_name(self) -> str:
        return f"lane-{self.lane}-pass-{self.number:02d}.csv"


def is_lane_name(text: str) -> bool:
    return re.fullmatch(_LANE, text) is not None and not cells.is_missing(text)


class StripFolder:
    """The table is read anew each time, so that what the user edits meanwhile is kept."""

    def __init__(self, folder: Path) -> None:
        if folder.is_file():
            raise RollwiseError(f"{folder} is a file. Give the name of a folder for the recordings.")
        self.folder = folder
        self.table_path = folder / "passes.csv"

    def prepare(self, simulated: bool) -> None:
        """Find out now, and not once the roller is moving, whether these recordings can go here."""
        if self.table_path.exists() and read_passes(self.table_path).simulated != simulated:
            held, coming = ("real", "an emulated") if simulated else ("simulated", "a real")
            raise RollwiseError(
                f"{self.table_path} lists {held} passes, and this is {coming} board. "
                "Give another folder with --out."
            )
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise RollwiseError(
                f"Cannot write in {self.folder}: {error.strerror}. Give another --out."
            ) from None

    def gauge_unit(self) -> str | None:
        """The unit of the readings so far."""
        table = self._table()
        if table is None:
            return None
        if table.find("compaction_percent"):
            return PERCENT
        usual = np.nanmedian(table.numbers("reading"))
        units = (unit for unit, (low, high) in PLAUSIBLE.items() if unit != PERCENT and low <= usual <= high)
        return next(units, None)

    def last_lane(self) -> str:
        passes = self._recorded()
        return passes[-1].lane if passes else "1"

    def next_pass(self, lane: str) -> Pass:
        """Passes without a reading count too: the roller made them."""
        passes = self._recorded()
        if table := self._table():
            listed = zip(table.labels("lane"), np.nan_to_num(table.numbers("pass")), strict=True)
            passes += [Pass(name, int(number)) for name, number in listed]
        alike = [each for each in passes if each.lane.casefold() == lane.casefold()]
        return Pass(alike[0].lane if alike else lane, 1 + max((each.number for each in alike), default=0))

    def unread_passes(self) -> list[Pass]:
        """Those that were recorded, but are not in the table."""
        table = self._table()
        listed = {PureWindowsPath(text).name for text in table.text("recording")} if table else set()
        return [made for made in self._recorded() if made.file_name not in listed]

    def add_rows(self, made: Pass, spots: list[dict[str, object]]) -> None:
        rows = [
            {"recording": made.file_name, "lane": made.lane, "pass": made.number, **spot} for spot in spots
        ]
        if table := self._table():
            text = with_rows_added(table, COLUMNS, rows)
        else:
            columns = list(dict.fromkeys(name for row in rows for name in row))
            text = csv_text(columns, ([row.get(name, "") for name in columns] for row in rows))
        write_atomically(self.table_path, text)

    def _table(self) -> Table | None:
        return read_table(self.table_path, COLUMNS) if self.table_path.exists() else None

    def _recorded(self) -> list[Pass]:
        """Oldest first."""
        paths = sorted(self.folder.glob("lane-*.csv"), key=lambda path: (path.stat().st_mtime_ns, path.name))
        return [Pass(named[1], int(named[2])) for path in paths if (named := _RECORDING.fullmatch(path.name))]
