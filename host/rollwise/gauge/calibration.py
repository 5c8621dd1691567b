"""A calibration table: which of its rows make pairs, and the model fitted to them."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.gauge import readings, scales
from rollwise.gauge.card import Columns, ReferenceDensity
from rollwise.gauge.linear import robust_sd
from rollwise.gauge.model import MIN_PAIRS, GaugeModel
from rollwise.gauge.pairs import Pairs
from rollwise.gauge.readings import Flags
from rollwise.progress import Progress, silent
from rollwise.tables import Table

# A pair is a slip of the pen when its difference is further from the usual one than both of these.
SLIP_KG_M3, SLIP_SDS = 300.0, 6


@dataclass(frozen=True)
class Calibration:
    pairs: Pairs  # in kg/m3 and C; a further input is NaN where the table has none
    input_names: list[str]
    unit: str | None
    columns: Columns  # with the units that were found
    reference_density: ReferenceDensity | None
    gauge_offset: float | None
    repeats: float
    repeat_sd: float
    simulated: bool
    notes: list[str]

    def fit(
        self, method: str = "auto", hidden: int | None = None, seed: int = 0, progress: Progress = silent
    ) -> GaugeModel:
        model = GaugeModel.from_pairs(self.pairs, self.input_names, self.unit, method, hidden, seed, progress)
        kept = "columns", "reference_density", "gauge_offset", "repeats", "repeat_sd", "simulated"
        return replace(model, card=replace(model.card, **{name: getattr(self, name) for name in kept}))


def read_calibration(
    table: Table, columns: Columns, reference_density: ReferenceDensity | None = None
) -> Calibration:
    columns = _as_spelled(table, columns)
    assert columns.reference
    full_kg_m3 = readings.full_density_kg_m3(table, reference_density)
    unit, reference_unit = _units(table, columns, full_kg_m3 is not None)
    notes, flags = [_unit_note(columns, unit, reference_unit), *table.notes], defaultdict(list)

    scale = readings.row_scales(table, columns.readings[0], unit, full_kg_m3)
    offsets = readings.stored_offsets(table, columns.offset, scale)
    usual_offset = None if offsets is None else float(np.nanmedian(offsets))
    shift = 0.0 if offsets is None else np.nanmedian(offsets) - offsets
    spots = readings.spots_of(table, columns)
    gauge = readings.read_readings(table, columns, spots, scale, unit, shift, flags)
    reference_scale = readings.row_scales(table, columns.reference, reference_unit, full_kg_m3)
    reference = readings.densities(table, columns.reference, reference_scale, reference_unit, flags)
    degrees = _temperature_unit(table, columns, unit, notes)
    inputs = {"reading": gauge.mean}
    for role, name, its_unit in (
        ("temperature", columns.temperature, degrees),
        ("moisture", columns.moisture, None),
    ):
        if name:
            inputs[role] = readings.further_input(table, name, its_unit, flags)

    _check_one_reference_a_spot(table, columns.reference, spots, reference)
    readings.refuse_returning_spots(table, columns, spots, reference)
    lots = (
        np.unique(readings.lot_labels(table, columns.group), return_inverse=True)[1]
        if columns.group
        else spots
    )
    matrix = np.column_stack([_spot_means(values, spots) for values in inputs.values()])
    everything = Pairs(matrix, _spot_means(reference, spots), lots)
    used = _usable(everything, unit, flags)
    notes += _row_notes(table, flags, used[spots])
    _check_enough(table, columns, everything[used], list(inputs), notes)
    return Calibration(
        everything[used],
        list(inputs),
        "kg/m3" if unit == scales.PERCENT else unit,
        replace(columns, unit=unit, temperature_unit=degrees),
        reference_density,
        usual_offset,
        float(np.median(gauge.count[used])),
        gauge.repeat_sd,
        table.any_true("simulated"),
        notes,
    )


def _temperature_unit(table: Table, columns: Columns, unit: str | None, notes: list[str]) -> str | None:
    if columns.temperature is None:
        return None
    degrees = readings.known_temperature_unit(table, columns.temperature, columns.temperature_unit)
    if degrees is None:
        degrees = readings.customary_temperature_unit(unit)
        notes.append(readings.temperature_note(columns.temperature, degrees))
    return degrees


def _check_enough(table: Table, columns: Columns, pairs: Pairs, roles: list[str], notes: list[str]) -> None:
    if len(pairs) < MIN_PAIRS:
        faults = [note for note in notes if note.startswith("Row")][:3]
        raise RollwiseError(
            f"{table.path}: a correction needs at least {MIN_PAIRS} pairs of '{columns.readings[0]}' and "
            f"'{columns.reference}', and has {len(pairs)}. {' '.join([*faults, 'Add more pairs.'])}"
        )
    for role, values in zip(roles, pairs.inputs.T, strict=True):
        if np.isnan(values).all():
            raise RollwiseError(
                f"{table.path}: '{getattr(columns, role)}' has no values. Leave out --{role}."
            )


def _as_spelled(table: Table, columns: Columns) -> Columns:
    """Check that each column exists and serves once, and that those of numbers hold no other text."""
    if not (columns.readings and columns.reference):
        raise RollwiseError("Name the columns of the gauge's reading and of the reference.")
    spelled = {
        role: (name := getattr(columns, role)) and table.require(name)
        for role in ("reference", "temperature", "moisture", "group", "spot", "offset")
    }
    columns = replace(columns, readings=readings.reading_columns(table, columns.readings), **spelled)
    numeric = replace(columns, group=None, spot=None).names
    for name in numeric:
        if numeric.count(name) > 1:
            raise RollwiseError(
                f"{table.path}: the column '{name}' is named twice. Give each option its own."
            )
        table.numbers(name)
    return columns


def _units(table: Table, columns: Columns, has_full_density: bool) -> tuple[str | None, str | None]:
    """Of the reading and of the reference: both None if the numbers are to be used as they are."""
    assert columns.reference
    if columns.unit and scales.parse_unit(columns.unit) == scales.NO_UNIT:
        return None, None
    unit = readings.column_unit(table, columns.readings[0], columns.unit)
    other = readings.column_unit(table, columns.reference)
    if unit and other and (has_full_density or not unit == other == scales.PERCENT):
        return unit, other
    for name, known in (columns.readings[0], unit), (columns.reference, other):
        values = table.numbers(name)
        if np.isnan(values).all():
            raise RollwiseError(f"{table.path}: the column '{name}' has no values. Name another.")
        if not known and (scales.is_density(unit) or scales.is_density(other)):
            raise RollwiseError(
                f"{table.path}: the column '{name}', with values near {np.nanmedian(values):.4g}, does not "
                "hold densities in one unit: kg/m3, g/cm3 or pcf. Correct it or name another, or use "
                "--unit none for other quantities."
            )
    return None, None


def _unit_note(columns: Columns, unit: str | None, reference_unit: str | None) -> str:
    if unit is None:
        return "The values are not densities in kg/m3, g/cm3 or pcf, so they are used as they are."
    if unit == reference_unit:
        return f"Densities are in {unit}."
    return f"Readings are in {unit}, and '{columns.reference}' is in {reference_unit}."


def _spot_means(values: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """Each spot's mean in its first row, and NaN in the others."""
    known = np.isfinite(values)
    counts = np.bincount(spots[known], minlength=len(values))
    return np.bincount(spots[known], values[known], len(values)) / np.where(counts, counts, np.nan)


def _check_one_reference_a_spot(table: Table, name: str, spots: np.ndarray, reference: np.ndarray) -> None:
    differs = np.abs(reference - _spot_means(reference, spots)[spots]) > 0.02 * np.abs(reference)
    if differs.any():
        raise RollwiseError(
            f"{table.where(int(differs.argmax()), name)} is far from the other rows of the same spot. "
            "Give each spot its own name, or name the lots with --group."
        )


def _usable(pairs: Pairs, unit: str | None, flags: Flags) -> np.ndarray:
    differences = pairs.reference - pairs.reading
    used = np.isfinite(differences)
    if unit and used.sum() > MIN_PAIRS:
        unusual = np.abs(differences - np.median(differences[used]))
        for row in np.flatnonzero(unusual > max(SLIP_KG_M3, SLIP_SDS * robust_sd(unusual[used]))).tolist():
            used[row] = False
            flags[row].append("the reading and the reference differ wildly, unlike the other pairs")
    return used


def _row_notes(table: Table, flags: Flags, used: np.ndarray, most: int = 10) -> list[str]:
    """Rows that were left out come first."""
    rows = sorted((row for row in flags if flags[row]), key=lambda row: (used[row], row))
    notes = [
        f"Row {table.row_numbers[row]}{'' if used[row] else ' is left out'}: {'; '.join(flags[row])}."
        for row in rows[:most]
    ]
    if rest := rows[most:]:
        notes.append(
            f"{len(rest):,} more rows have such faults; {(~used[rest]).sum():,} of them are left out."
        )
    return notes
