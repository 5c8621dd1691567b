"""Cores or gauge readings from a table, by lot, with each lot's percent within limits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.gauge import Columns, GaugeModel, ReferenceDensity, correct_table, scales
from rollwise.gauge.card import SIMULATED_NOTICE
from rollwise.gauge.correction import is_corrected
from rollwise.job.pwl import MIN_SAMPLES, Estimate, check_limits, check_scales, percent_within_limits
from rollwise.roller.card import ModelCard
from rollwise.roller.levels import check_same_reference, reference_kg_m3
from rollwise.roller.passes import PLAUSIBLE_PERCENT
from rollwise.tables import Table, read_table

PERCENT_COLUMN = "compaction_percent"
MAX_TESTS = 20_000

Full = TypeVar("Full", float, np.ndarray)


class Lot(NamedTuple):
    name: str
    values: list[float]
    continuous: Estimate | None
    by_table: Estimate | None
    why_not: str | None


@dataclass(frozen=True)
class SpotTests:
    name: str
    description: str
    lower: float | None
    upper: float | None
    residual_sd: float  # of the gauge's correction, in the results' unit; 0 when there was none
    notice: str | None  # if the correction was trained on simulated data
    lots: list[Lot]
    notes: list[str]  # about single rows

    def outside(self, value: float) -> bool:
        return (self.lower is not None and value < self.lower) or (
            self.upper is not None and value > self.upper
        )


class _Results(NamedTuple):
    values: np.ndarray  # NaN where a row has none
    remarks: Sequence[str | None]
    description: str
    unit: str | None  # None for what is neither a density nor percent compaction
    residual_sd: float = 0.0
    notice: str | None = None


def read_spot_tests(
    path: Path,
    card: ModelCard | None,
    column: str | None = None,
    lower: float | None = None,
    upper: float | None = None,
    gauge_model: Path | None = None,
    reference_density: float | None = None,
) -> SpotTests:
    """With no limit given, results in percent are held to the roller model's target."""
    gauge = GaugeModel.load(gauge_model) if gauge_model else None
    names = [column] if column else gauge.card.columns.hints if gauge else [PERCENT_COLUMN]
    table = read_table(path, ("lot", *names))
    if len(table) > MAX_TESTS:
        raise RollwiseError(f"{path} has more than {MAX_TESTS:,} rows. Give only this report's spot tests.")
    if gauge:
        full_kg_m3 = reference_kg_m3(reference_density) or (card.reference_density_kg_m3 if card else None)
        if card and full_kg_m3 is None and lower is None:
            check_same_reference(card.reference, gauge.card.reference_density)
        results = _corrected(table, gauge, column, full_kg_m3, _limits_unit(lower, upper))
    elif is_corrected(table, column or "corrected"):
        raise RollwiseError(
            f"{path} comes from `rollwise correct`, and corrected values alone would flatter a lot. Give "
            "--gauge-model in place of --column, which adds the correction's scatter; "
            "or name a column of cores."
        )
    elif reference_density is not None:
        results = _in_percent(_as_written(table, column or "density"), reference_density, path)
    else:
        in_percent = not (lower or upper) or _limits_unit(lower, upper) == scales.PERCENT
        results = _as_written(table, column or PERCENT_COLUMN, in_percent)
    if lower is None and upper is None and card and results.unit == scales.PERCENT:
        lower, upper = card.target_low_percent, card.target_high_percent
    elif lower is None and upper and card and results.unit == scales.PERCENT:
        lower = card.target_low_percent if card.target_low_percent < upper else None
    values = results.values.tolist()
    check_scales(
        f"The results in {path}", values, (lower, upper), lambda at: f"{path}, row {table.row_numbers[at]}"
    )
    if lower is None and upper is None and scales.is_density(results.unit):
        raise RollwiseError(f"{path} holds densities. Give --reference-density, or limits in {results.unit}.")
    check_limits(lower, upper)
    rows_of_lot = defaultdict(list)
    for index, name in enumerate(_lot_names(table)):
        rows_of_lot[name].append(index)
    lots = [
        _lot(name, results.values[rows], lower, upper, results.residual_sd)
        for name, rows in rows_of_lot.items()
    ]
    pooled = [] if table.find("lot") else [f"{path.name} has no column 'lot', so all its rows are one lot."]
    notes = (
        pooled
        + table.notes
        + [
            f"{path.name}, row {row}: {remark}."
            for row, remark in zip(table.row_numbers, results.remarks, strict=True)
            if remark
        ]
    )
    return SpotTests(
        path.name, results.description, lower, upper, results.residual_sd, results.notice, lots, notes
    )


def _limits_unit(lower: float | None, upper: float | None) -> str | None:
    return scales.unit_of(np.array([lower, upper], float), None, "")


def residual_sd_like(values: list[float], gauge: GaugeModel, reference_density: float | None) -> float:
    """The correction's residual scatter, in the unit of these corrected values."""
    residual_kg_m3, unit = gauge.residual_sd_kg_m3, scales.unit_of(np.array(values), None, "")
    if scales.is_density(unit):
        return residual_kg_m3 / scales.kg_m3_per(unit)
    if unit is None:
        raise RollwiseError(
            "With --gauge-model the values must be corrected densities (kg/m3, g/cm3 or pcf) or percent "
            "compaction, and these are neither."
        )
    remembered = gauge.card.reference_density
    if reference_density is None and remembered and not isinstance(remembered.value, str):
        reference_density = remembered.value
    return 100 * residual_kg_m3 / _required(reference_kg_m3(reference_density))


def _required(full_kg_m3: Full | None) -> Full:
    if full_kg_m3 is None:
        raise RollwiseError(
            "Percent compaction needs the density that is 100 %. Give it with --reference-density, "
            "such as 2400, 2.4 or 149.8."
        )
    return full_kg_m3


def _corrected(
    table: Table, gauge: GaugeModel, column: str | None, full_kg_m3: float | None, limits_unit: str | None
) -> _Results:
    """In percent, unless the limits are densities."""
    residual_kg_m3 = gauge.residual_sd_kg_m3
    reference = ReferenceDensity(full_kg_m3) if full_kg_m3 else None
    done = correct_table(gauge, table, Columns([column] if column else []), reference)
    if scales.is_density(limits_unit):
        unit, kg_m3_per_unit = limits_unit, np.array(scales.kg_m3_per(limits_unit))
    else:
        unit, kg_m3_per_unit = scales.PERCENT, _required(done.full_density_kg_m3) / 100
    values = done.estimate.value / kg_m3_per_unit
    remarks = [
        f"{flag}, so it is left out" if missing else flag
        for flag, missing in zip(done.flags, np.isnan(values), strict=True)
    ]
    residual_sd = float(np.nan_to_num(residual_kg_m3 / kg_m3_per_unit).max(initial=0))
    notice = SIMULATED_NOTICE if gauge.simulated else None
    return _Results(values, remarks, f"corrected gauge readings in {unit}", unit, residual_sd, notice)


def _in_percent(results: _Results, reference_density: float, path: Path) -> _Results:
    if not scales.is_density(results.unit):
        raise RollwiseError(
            f"{path}: {results.description} holds no densities. Leave out --reference-density."
        )
    full_kg_m3 = _required(reference_kg_m3(reference_density))
    values = 100 * results.values * scales.kg_m3_per(results.unit) / full_kg_m3
    description = f"{results.description} in percent of {reference_density:g}"
    return _Results(values, results.remarks, description, scales.PERCENT)


def _as_written(table: Table, column: str, in_percent: bool = False) -> _Results:
    if not table.find(column):
        raise RollwiseError(
            f"{table.path} has no column '{column}'. Name the results' column with --column: "
            f"it has {', '.join(table.columns[:30])}."
        )
    values = scales.as_percent(table.numbers(column)) if in_percent else table.numbers(column)
    plausible = (values >= PLAUSIBLE_PERCENT[0]) & (values <= PLAUSIBLE_PERCENT[1])
    wrong = np.flatnonzero(~plausible & ~np.isnan(values))
    if column == PERCENT_COLUMN and len(wrong):
        raise RollwiseError(
            f"{table.where(wrong[0], column)}: {values[wrong[0]]:g} is not a percentage such as 95.4."
        )
    remarks = ["no result, so it is left out" if missing else None for missing in np.isnan(values)]
    return _Results(values, remarks, f"column '{table.require(column)}'", scales.unit_of(values, None, ""))


def _lot_names(table: Table) -> list[str]:
    if not table.find("lot"):
        return ["All"] * len(table)
    names = table.labels("lot")
    if "" in names:
        raise RollwiseError(f"{table.where(names.index(''), 'lot')} has no value. Name the lot in every row.")
    return names


def _lot(name: str, values: np.ndarray, lower: float | None, upper: float | None, residual_sd: float) -> Lot:
    known = values[~np.isnan(values)].tolist()
    if len(known) < MIN_SAMPLES:
        return Lot(name, known, None, None, f"fewer than {MIN_SAMPLES} tests")
    continuous, by_table = (
        percent_within_limits(known, lower, upper, faa_table=faa_table, residual_sd=residual_sd)
        for faa_table in (False, True)
    )
    return Lot(name, known, continuous, by_table, None)
