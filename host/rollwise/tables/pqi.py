"""The `.pqidat` file of TransTech's PQI 380. (A PQI 301 log is ordinary CSV.)"""

import re
from collections.abc import Sequence
from pathlib import Path

from rollwise.errors import RollwiseError
from rollwise.tables import names

_FIRST_LINE = re.compile(r"\d+(\.\d+)+;PQI\w*;*\s*", re.I)
_WIDTH = 21
# The gauge writes its header in the operator's language, so columns are known by their place.
_NAMES = {
    0: "project",
    4: "mix",
    5: "stone_size",
    6: "depth",
    7: "maximum_density",
    8: "offset",
    10: "location",
    14: "density",
    15: "compaction_percent",
    16: "temperature",
    17: "position",
    18: "gps_time",
    19: "date_time",
    20: "voids",
}


def is_pqi_380(path: Path, first_line: str) -> bool:
    return path.suffix.lower() == ".pqidat" or bool(_FIRST_LINE.fullmatch(first_line))


def column_names(path: Path, header: Sequence[str]) -> list[str]:
    if len(header) != _WIDTH:
        raise RollwiseError(
            f"{path}, row 2: a PQI 380 file has {_WIDTH} columns, and this has {len(header)}. "
            "Save it as CSV without its first line, and name the columns."
        )
    taken = {names.key(name) for name in _NAMES.values()}
    return [_NAMES.get(place, "" if names.key(name) in taken else name) for place, name in enumerate(header)]
