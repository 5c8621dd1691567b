"""What the levels of a model mean."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from rollwise.errors import RollwiseError
from rollwise.gauge import ReferenceDensity, scales
from rollwise.gauge.card import UNNAMED
from rollwise.roller.passes import PLAUSIBLE_PERCENT
from rollwise.tables import names

MAX_EDGES = 24
MAX_NAME_LENGTH = 40
PAPER_EDGES_PERCENT = (95.0, 96.0, 97.0)
_MAXIMUM_DENSITY = re.compile(r"gmm|(?<![a-z])(rice|max|mtd|tmd)|theoretical", re.IGNORECASE)


def reference_kg_m3(density: float | None) -> float | None:
    """A reference density as typed, in whichever unit makes it asphalt's."""
    if density is None:
        return None
    unit = scales.unit_of(np.array([density]), None, "")
    if not scales.is_density(unit):
        raise RollwiseError(
            f"A reference density of {density:g} is not asphalt's in kg/m3, g/cm3 or pcf. "
            "Give one such as 2480, 2.48 or 154.8."
        )
    return density * scales.kg_m3_per(unit)


def check_same_reference(name: str, remembered: ReferenceDensity | None) -> None:
    """Refuse to take percentages of a gauge model's reference density for percentages of another."""
    both = name, remembered.name if remembered else UNNAMED
    if any(each.startswith(UNNAMED) for each in both) or all(map(_MAXIMUM_DENSITY.search, both)):
        return
    shorter, longer = sorted(map(names.key, both), key=len)
    if shorter not in longer:
        raise RollwiseError(
            f"The levels are percent of {name}, but the gauge model's reference density is {both[1]}. "
            f"Give the value of {name} with --reference-density."
        )


@dataclass(frozen=True)
class Levels:
    """Level n runs from edge n-1 up to edge n. The defaults are the roller paper's."""

    edges_percent: tuple[float, ...] = PAPER_EDGES_PERCENT
    target_low_percent: float | None = None  # the highest edge, unless given
    target_high_percent: float | None = None  # from here up the mat is over-compacted
    reference: str = UNNAMED  # what 100 % is: Marshall, Gmm, a control strip
    reference_density_kg_m3: float | None = None

    def __post_init__(self) -> None:
        edges = self.edges_percent
        if edges is not PAPER_EDGES_PERCENT:  # by identity: a user may choose the same three
            object.__setattr__(self, "edges_percent", edges := _rounded(edges))
        elif _MAXIMUM_DENSITY.search(self.reference):
            raise RollwiseError(
                f"The default level edges suit Marshall density, and a good mat never reaches 97 % of "
                f"{self.reference}. Give your own, such as --edges 91,92,93,96.5 --target 93-96.5."
            )
        if not 1 <= len(edges) <= MAX_EDGES or any(low >= high for low, high in pairwise(edges)):
            raise RollwiseError(f"Give 1 to {MAX_EDGES} level edges in rising order, such as 95,96,97.")
        for percent in (*edges, self.target_low_percent, self.target_high_percent):
            if percent is not None and not PLAUSIBLE_PERCENT[0] <= percent <= PLAUSIBLE_PERCENT[1]:
                raise RollwiseError(
                    f"{percent:g} cannot be a level edge or a target. Give percent compaction, such as 95.5."
                )
        if self.target_high_percent is not None and self.target_high_percent <= self.target_percent:
            raise RollwiseError("The target band must run from low to high, such as 93-96.5.")
        if not 0 < len(self.reference) <= MAX_NAME_LENGTH or not self.reference.isprintable():
            raise RollwiseError(f"Name the reference in 1 to {MAX_NAME_LENGTH} characters, such as Marshall.")

    @property
    def count(self) -> int:
        return len(self.edges_percent) + 1

    @property
    def target_percent(self) -> float:
        return self.target_low_percent or self.edges_percent[-1]

    def of(self, percent: ArrayLike) -> np.ndarray:
        return np.digitize(np.round(np.asarray(percent), 6), self.edges_percent) + 1


def _rounded(edges_percent: tuple[float, ...]) -> tuple[float, ...]:
    try:
        return tuple(round(float(edge), 2) for edge in edges_percent)
    except (TypeError, ValueError):
        raise RollwiseError(f"The level edges {edges_percent!r} are not a list of numbers.") from None
