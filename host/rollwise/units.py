"""Units of density, temperature and acceleration, as people and instruments spell them."""

import re
import unicodedata
from typing import TYPE_CHECKING, TypeVar

from rollwise.errors import RollwiseError

if TYPE_CHECKING:
    import numpy as np

Amount = TypeVar("Amount", float, "np.ndarray")

GRAVITY_M_S2 = 9.80665
FOOT_M = 0.3048
PERCENT = "percent"
USUAL_RANGES = {"kg/m3": (1400, 3300), "g/cm3": (1.4, 3.3), "pcf": (106, 206), PERCENT: (70, 106)}
KG_M3_PER_UNIT = {"kg/m3": 1.0, "g/cm3": 1000.0, "pcf": 0.45359237 / FOOT_M**3}
G_PER_UNIT = {"g": 1.0, "m/s2": 1 / GRAVITY_M_S2, "mg": 0.001}

# Spellings, without case, spaces or punctuation.
_DENSITY = {
    "kg/m3": "kgm3 kgperm3 kgcum",
    "g/cm3": "gcm3 gcc tm3 gml kgdm3",
    "pcf": "pcf lbft3 lbsft3 lbcuft lbscuft lbcf",
}
_TEMPERATURE = {
    "C": "c degc celsius degreesc degreescelsius",
    "F": "f degf fahrenheit degreesf degreesfahrenheit",
}
_ACCELERATION = {"g": "g gs gn", "m/s2": "ms2 mss mps2 msec2", "mg": "mg"}


def _spelled(text: str, spellings: dict[str, str]) -> str | None:
    plain = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text.replace("º", "")).casefold())
    return next((unit for unit, known in spellings.items() if plain in known.split()), None)


def _required(text: str, spellings: dict[str, str], quantity: str) -> str:
    if unit := _spelled(text, spellings):
        return unit
    raise RollwiseError(f"'{text}' is not a unit of {quantity}. Use {' or '.join(spellings)}.")


def _ending(name: str, spellings: dict[str, str]) -> str | None:
    """The unit with which a column's name ends, after a space, bracket or underscore."""
    tails = (name[mark.end() :] for mark in re.finditer(r"^|[\s_(\[\uff08,°]", name))
    return next(filter(None, (_spelled(tail, spellings) for tail in tails)), None)


def density_unit(text: str) -> str:
    """`kg/m3`, `g/cm3` or `pcf`, from any usual spelling."""
    return _required(text, _DENSITY, "density")


def temperature_unit(text: str) -> str:
    """`C` or `F`, from any usual spelling."""
    return _required(text, _TEMPERATURE, "temperature")


def acceleration_unit(text: str) -> str:
    return _required(text, _ACCELERATION, "acceleration")


def density_unit_in(name: str) -> str | None:
    """The unit that a column's name states, as in `core_pcf` or `Density(Lb/CuFt)`."""
    return _ending(name, _DENSITY)


def temperature_unit_in(name: str) -> str | None:
    return _ending(name, _TEMPERATURE)


def acceleration_unit_in(name: str) -> str | None:
    return _ending(name, _ACCELERATION)


def usual_unit(value: float) -> str | None:
    """The unit in which this is asphalt's density or compaction, if any."""
    return next((unit for unit, (low, high) in USUAL_RANGES.items() if low <= value < high), None)


def is_unit(text: str) -> bool:
    return any(_spelled(text, spellings) for spellings in (_DENSITY, _TEMPERATURE, _ACCELERATION))


def convert_temperature(temperature: Amount, source: str, target: str) -> Amount:
    if temperature_unit(source) == temperature_unit(target):
        return temperature
    return temperature * 1.8 + 32 if temperature_unit(target) == "F" else (temperature - 32) / 1.8
