"""How the report writes quantities, in metric or US units."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from rollwise.units import FOOT_M, KG_M3_PER_UNIT

NOTHING = "\N{EN DASH}"


@dataclass(frozen=True)
class Unit:
    name: str
    per_metric: float = 1.0
    decimals: int = 0
    zero: float = 0.0

    def of(self, metric: Any) -> Any:
        """Convert a number or an array."""
        return metric * self.per_metric + self.zero

    def number(self, metric: float) -> str:
        return number(self.of(metric), self.decimals)

    def __call__(self, metric: float) -> str:
        return f"{self.number(metric)}\N{NO-BREAK SPACE}{self.name}" if math.isfinite(metric) else NOTHING


@dataclass(frozen=True)
class PageUnits:
    length: Unit  # from m
    area: Unit  # from m2
    temperature: Unit  # from C
    speed: Unit  # from m/s
    amplitude: Unit  # from mm
    frequency: Unit  # from Hz
    density: Unit  # from kg/m3


SYSTEMS = {
    "metric": PageUnits(
        Unit("m", 1, 2),
        Unit("m²", 1, 1),
        Unit("°C"),
        Unit("km/h", 3.6, 1),
        Unit("mm", 1, 2),
        Unit("Hz", 1, 1),
        Unit("kg/m³"),
    ),
    "us": PageUnits(
        Unit("ft", 1 / FOOT_M, 1),
        Unit("ft²", FOOT_M**-2),
        Unit("°F", 1.8, zero=32),
        Unit("mph", 3600 / (5280 * FOOT_M), 1),
        Unit("in", 1 / 25.4, 3),
        Unit("vpm", 60),
        Unit("pcf", 1 / KG_M3_PER_UNIT["pcf"], 1),
    ),
}


def number(value: float | None, decimals: int = 1) -> str:
    return f"{value:,.{decimals}f}" if value is not None and math.isfinite(value) else NOTHING


def share(fraction: float) -> str:
    """Rounded down, so that a target that was just missed never reads as met."""
    return (
        f"{math.floor(round(1000 * fraction, 6)) / 10:.1f}\N{NO-BREAK SPACE}%" if fraction >= 0 else NOTHING
    )


def duration(seconds: float) -> str:
    minutes, rest_s = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{minutes} min {rest_s:02} s" if minutes else f"{seconds:.1f} s"


def clock(utc_s: float, pattern: str = "%H:%M:%S") -> str:
    return datetime.fromtimestamp(utc_s, UTC).strftime(pattern)
