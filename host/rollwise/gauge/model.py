"""A gauge correction: fitting, using and storing one."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from rollwise import units
from rollwise.errors import RollwiseError
from rollwise.gauge import scales
from rollwise.gauge.card import Card
from rollwise.gauge.pairs import Pairs
from rollwise.model_store import read_model, write_model
from rollwise.nn import Predictor
from rollwise.progress import Progress, silent

MIN_PAIRS = 3
MAX_INPUTS = 64

Inputs = ArrayLike | Mapping[str, ArrayLike]


class Estimate(NamedTuple):
    """Corrected values with their 90 % intervals. All three are NaN where there is no usable reading."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    outside: np.ndarray  # rows by inputs: true beyond the calibrated range


@dataclass(frozen=True)
class GaugeModel:
    """`predictor` takes `input_names` in order, in kg/m3 and C, and gives kg/m3."""

    predictor: Predictor
    card: Card

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        reference: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        method: str = "auto",
        hidden: int | None = None,
        seed: int = 0,
        progress: Progress = silent,
    ) -> Self:
        """Fit a correction, judged on held-out `groups` (lots), or else on held-out rows.

        `inputs` holds the gauge's readings, alone or followed by any further inputs: rows by inputs, a dict
        of columns, or a DataFrame. Densities may be in kg/m3, g/cm3 or pcf; other numbers are used as they
        are. A further input may be NaN in some rows.
        """
        _check_same_order(inputs, reference, groups)
        matrix = _matrix(inputs, None)
        numbered = (f"input_{place}" for place in range(2, matrix.shape[1] + 1))
        names = list(_named(inputs)) or ["reading", *numbered]
        wanted = _matrix(reference, None).ravel()
        labels = np.arange(len(matrix)) if groups is None else np.asarray(groups).astype(str)
        if not len(matrix) == len(wanted) == len(labels):
            raise RollwiseError("The inputs, the reference and the groups must have the same number of rows.")
        unit, reference_unit = (scales.unit_of(values, None, "") for values in (matrix[:, 0], wanted))
        if scales.is_density(unit) and scales.is_density(reference_unit):
            matrix[:, 0] *= scales.kg_m3_per(unit)
            wanted *= scales.kg_m3_per(reference_unit)
        else:
            unit = None
        usable = np.isfinite([matrix[:, 0], wanted]).all(axis=0)
        if unit:
            usable &= scales.is_possible(matrix[:, 0]) & scales.is_possible(wanted)
        if not usable.all():
            row = int(usable.argmin())
            raise RollwiseError(f"Row {row} (from 0) has no usable reading or reference. Leave it out.")
        lots = np.unique(labels, return_inverse=True, axis=0)[1].ravel()
        return cls.from_pairs(Pairs(matrix, wanted, lots), names, unit, method, hidden, seed, progress)

    @classmethod
    def from_pairs(
        cls,
        pairs: Pairs,
        names: list[str],
        unit: str | None,
        method: str,
        hidden: int | None,
        seed: int,
        progress: Progress,
    ) -> Self:
        """`fit`, for pairs that are already checked and in kg/m3."""
        # Imported here because they load scipy, which correcting a table does not need.
        from threadpoolctl import threadpool_limits

        from rollwise.gauge.intervals import measure_spread
        from rollwise.gauge.selection import select

        if len(pairs) < MIN_PAIRS:
            raise RollwiseError(f"A correction needs {MIN_PAIRS} pairs or more, and got {len(pairs)}.")
        if len(names) > MAX_INPUTS:
            raise RollwiseError(f"A correction takes up to {MAX_INPUTS} inputs, and got {len(names)}.")
        known = np.isfinite(pairs.inputs)
        if not known.any(axis=0).all():
            raise RollwiseError(f"The input '{names[known.any(axis=0).argmin()]}' is empty. Leave it out.")
        filled = np.where(known, pairs.inputs, pairs.inputs.mean(axis=0, where=known))
        pairs = Pairs(filled, pairs.reference, np.unique(pairs.lots, return_inverse=True)[1])
        with threadpool_limits(1):
            chosen = select(pairs, method, hidden, seed, progress)
            spread = measure_spread(pairs, chosen.predictor, chosen.errors)
        lots = pairs.lot_count if chosen.by_lot else None
        return cls(chosen.predictor, Card(chosen.method, names, unit, len(pairs), lots, chosen.rmse, spread))

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Corrected values, in the unit of the readings."""
        return self.predict_interval(inputs).value

    def predict_interval(self, inputs: Inputs) -> Estimate:
        """As `predict`, with 90 % intervals and the inputs that lie outside the calibration."""
        matrix, trained = _matrix(self._by_input_name(inputs), self.input_names), self.card.columns
        if trained.temperature_unit:
            place = self.input_names.index("temperature")
            matrix[:, place] = units.convert_temperature(matrix[:, place], trained.temperature_unit, "C")
        seen = self.unit and scales.unit_of(matrix[:, 0], None, "")
        if seen == scales.PERCENT and len(matrix) >= scales.ROWS_TO_TELL_PERCENT:
            raise RollwiseError("The readings look like percentages. Give them in kg/m3, g/cm3 or pcf.")
        scale = scales.kg_m3_per(seen if scales.is_density(seen) else self.unit)
        matrix[:, 0] *= scale
        value, low, high, outside = self.estimate(matrix)
        return Estimate(value / scale, low / scale, high / scale, outside)

    def _by_input_name(self, inputs: Inputs) -> Inputs:
        """A model from `train gauge` also takes the columns of its calibration table."""
        named, trained = _named(inputs), self.card.columns
        if not named:
            return inputs
        renamed = {
            role: named[column]
            for role, column in (("temperature", trained.temperature), ("moisture", trained.moisture))
            if column in named
        }
        if repeats := [name for name in trained.readings if name in named]:
            renamed["reading"] = np.ma.masked_invalid(_matrix(named, repeats)).mean(axis=1).filled(np.nan)
        return named | renamed

    def estimate(self, inputs: np.ndarray, repeats: np.ndarray | None = None) -> Estimate:
        """`predict_interval` in the predictor's own units. `repeats` counts the readings behind each row."""
        predictor, card, spread = self.predictor, self.card, self.card.spread
        known = np.isfinite(inputs)
        if self.unit:
            known[:, 0] = scales.is_possible(inputs[:, 0])
        filled = np.where(known, inputs, predictor.input_mean)
        beyond = np.abs(filled - np.clip(filled, predictor.input_low, predictor.input_high))
        parts = np.where(known, beyond * spread.outer_half_widths, spread.missing_half_widths)
        squared = spread.half_width**2 + (parts**2).sum(axis=1)
        if repeats is not None:
            # Fewer readings than in the calibration leave more of the gauge's noise in their mean.
            per_reading = spread.missing_half_widths[0] / predictor.input_scale[0] * card.repeat_sd
            squared += per_reading**2 * np.maximum(1 / np.maximum(repeats, 1) - 1 / card.repeats, 0)
        value = np.where(known[:, 0], predictor.scores(filled)[:, 0], np.nan)
        # The allowance is for the rounding of a change of unit.
        return Estimate(
            value, value - squared**0.5, value + squared**0.5, beyond > 1e-3 * predictor.input_scale
        )

    def save(self, path: Path | str) -> None:
        write_model(Path(path), "gauge", {"predictor": self.predictor.to_json(), "card": asdict(self.card)})

    @classmethod
    def load(cls, path: Path | str) -> Self:
        body = read_model(Path(path), "gauge")[1]
        return cls(Predictor.from_json(body["predictor"]), Card.from_json(body["card"]))

    @property
    def input_names(self) -> list[str]:
        return self.card.input_names

    @property
    def unit(self) -> str | None:
        return self.card.unit

    @property
    def simulated(self) -> bool:
        return self.card.simulated

    @property
    def held_out_rmse(self) -> dict[str, float]:
        """Of each candidate, in `unit`."""
        return {name: rmse / scales.kg_m3_per(self.unit) for name, rmse in self.card.held_out_rmse.items()}

    @property
    def residual_sd_kg_m3(self) -> float:
        """The scatter on held-out lots that the correction could not explain."""
        self.require_densities()
        return self.card.spread.residual_sd

    def require_densities(self) -> None:
        if self.unit is None:
            raise RollwiseError(
                "This gauge model was fitted to numbers that are not densities. Train it on densities, "
                "or on percentages with --reference-density."
            )


def _check_same_order(*arguments: Any) -> None:
    """Rows pair up by position: a mistake where pandas objects hold the same rows in another order."""
    indexes = [list(each.index) for each in arguments if hasattr(each, "iloc")]
    if any(index != indexes[0] and set(index) == set(indexes[0]) for index in indexes):
        raise RollwiseError(
            "The inputs, the reference and the groups are in different orders. Sort them alike."
        )


def _named(inputs: Any) -> dict[str, ArrayLike]:
    """The columns of a dict or a DataFrame; nothing for an array or a Series."""
    has_columns = isinstance(inputs, Mapping) or hasattr(inputs, "columns")
    return {str(name): inputs[name] for name in inputs} if has_columns else {}


def _matrix(inputs: Any, names: list[str] | None) -> np.ndarray:
    """A copy as rows by inputs. Named columns are taken by `names`, if given."""
    try:
        if columns := _named(inputs):
            matrix = np.column_stack([np.asarray(columns[name], float) for name in names or columns])
        else:
            matrix = np.array(inputs, float, ndmin=1)
    except KeyError as error:
        raise RollwiseError(f"The input {error} is missing. This model takes {names}.") from None
    except (ValueError, TypeError) as error:
        raise RollwiseError(f"The inputs must be columns of numbers, all of one length: {error}") from None
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or (names and matrix.shape[1] != len(names)):
        raise RollwiseError(f"Expected rows by inputs {names or ''}, and got the shape {matrix.shape}.")
    return matrix
