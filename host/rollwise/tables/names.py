"""Matching the name that a user types with a column's header."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from rollwise import units

_BRACKET = re.compile(r"\s*[(\[][^()\[\]]*[)\]]\s*$")
# "Lot No." is the lot, but "Core No." is not the core's density.
_COUNTED, _NUMBER_WORDS = ("lot", "sublot", "lane", "pass"), ("no", "nr", "num", "number", "id", "name")


def folded(text: str) -> str:
    """Without letter case, surplus spaces or typographic variants."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(4096)
def key(name: str) -> str:
    """Letters and digits alone, so that `Compaction (%)` is `compaction_percent`."""
    return re.sub(r"[\W_]", "", folded(name).replace("%", "percent"))


@lru_cache(4096)
def stem(name: str) -> str:
    """The key without a closing bracket or unit: `Density(Lb/CuFt)` and `Density pcf` are `density`."""
    rest, _, last = folded(name).rpartition(" ")
    return key(rest if rest and len(last) > 1 and units.is_unit(last) else _BRACKET.sub("", folded(name)))


def matches(name: str, columns: Sequence[str]) -> list[int]:
    """The places of the columns that fit `name` best."""
    tests = (
        lambda column: column == name,
        lambda column: folded(column) == folded(name),
        lambda column: key(column) == key(name) != "",
        lambda column: stem(column) == key(name) != "" or key(column) == stem(name) != "",
        lambda column: (
            key(name) == "compactionpercent" and stem(column).replace("percent", "") == "compaction"
        ),
        lambda column: key(name) in _COUNTED and key(column) in (key(name) + end for end in _NUMBER_WORDS),
    )
    for test in tests:
        if found := [place for place, column in enumerate(columns) if test(column)]:
            return found
    return []


def distinct(header: Sequence[str]) -> list[str]:
    """Give every column a name of its own: `column 3` for a blank, `Depth [1]` and `Depth [2]` for twins."""
    names = [name or f"column {place + 1}" for place, name in enumerate(header)]
    return [
        f"{name} [{names[: place + 1].count(name)}]" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]


def listed(names: Sequence[str], most: int = 30) -> str:
    return ", ".join(name[:60] for name in names[:most]) + (", ..." if len(names) > most else "")
