"""What the levels of a model mean."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from rollwise.errors import RollwiseError
from rollwise.gauge import scales
from rollwise.roller.passes import PLAUSIBLE_PERCENT

MAX_EDGES = 24
MAX_NAME_LENGTH = 40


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


@dataclass(frozen=True)
class Levels:
    """Level n runs from edge n-1 up to edge n. The defaults are the roller paper's."""

    edges_percent: tuple[float, ...] = (95.0, 96.0, 97.0)
    target_low_percent: float | None = None  # the highest edge, unless given
    target_high_percent: float | None = None  # from here up the mat is over-compacted
    reference: str = "reference density"  # what 100 % is: Marshall, Gmm, a control strip
    reference_density_kg_m3: float | None = None

    def __post_init__(self) -> None:
        edges = tuple(round(float(edge), 2) for edge in self.edges_percent)
        object.__setattr__(self, "edges_percent", edges)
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
