"""What a gauge model records besides its weights. Densities are in kg/m3 unless the model has no unit."""

from dataclasses import dataclass, field
from typing import Any, Self

UNNAMED = "reference density"
SIMULATED_NOTICE = (
    "SIMULATED: this model knows only a simulated gauge. Its corrections say nothing about a real one."
)


@dataclass(frozen=True)
class Columns:
    """Where a table keeps each quantity, and in which units. What is left out is found, or not used."""

    readings: list[str] = field(default_factory=list)  # several are repeats on one spot
    reference: str | None = None
    temperature: str | None = None
    moisture: str | None = None
    group: str | None = None
    spot: str | None = None  # rows that share it are repeats on one spot
    offset: str | None = None  # stored in the gauge, and so already part of the reading
    unit: str | None = None
    temperature_unit: str | None = None

    @property
    def names(self) -> list[str]:
        others = self.reference, self.temperature, self.moisture, self.group, self.spot, self.offset
        return [*self.readings, *filter(None, others)]

    @property
    def hints(self) -> list[str]:
        """Names that help to find a table's header."""
        return self.names + [part for name in self.readings if "," in name for part in name.split(",")]


@dataclass(frozen=True)
class ReferenceDensity:
    """What 100 % compaction is: a density in any unit, or the name of a column that holds one."""

    value: float | str
    name: str = UNNAMED


@dataclass(frozen=True)
class Spread:
    """The parts of a 90 % interval's half-width, which add as squares."""

    residual_sd: float
    half_width: float
    outer_half_widths: list[float]  # for each unit that an input lies beyond its calibrated range
    missing_half_widths: list[float]  # when an input is missing; zero for those that the model ignores


@dataclass(frozen=True)
class Card:
    method: str
    input_names: list[str]
    unit: str | None  # of the calibration table; None if its numbers were not densities
    pairs: int
    lots: int | None  # None if single rows were held out
    held_out_rmse: dict[str, float]
    spread: Spread
    simulated: bool = False
    columns: Columns = field(default_factory=Columns)
    reference_density: ReferenceDensity | None = None
    gauge_offset: float | None = None  # what the gauge held during calibration, if that is known
    repeats: float = 1.0  # readings averaged in a typical pair
    repeat_sd: float = 0.0

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        reference = stored["reference_density"]
        parts: dict[str, Any] = {
            "spread": Spread(**stored["spread"]),
            "columns": Columns(**stored["columns"]),
            "reference_density": reference and ReferenceDensity(**reference),
        }
        return cls(**stored | parts)
