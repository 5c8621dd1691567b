"""Correcting the rows of a table."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rollwise import units
from rollwise.errors import RollwiseError
from rollwise.gauge import readings, scales
from rollwise.gauge.card import Columns, ReferenceDensity
from rollwise.gauge.model import Estimate, GaugeModel
from rollwise.gauge.readings import Flags
from rollwise.tables import Table
from rollwise.tables.names import listed

_PQI_NAMES = {"reading": "density", "temperature": "temp", "moisture": "h2o"}
_UNITS = {"reading": tuple(units.KG_M3_PER_UNIT), "temperature": ("C", "F")}
_NAME_STARTS = {"temperature": ("temp",), "moisture": ("moist", "h2o")}


@dataclass(frozen=True)
class Correction:
    """One entry for each row of the table."""

    estimate: Estimate  # in kg/m3; NaN where the row could not be corrected
    flags: list[str]  # why it could not, or what to beware of; usually empty
    unit: str | None  # the table's
    kg_m3_per_unit: np.ndarray
    full_density_kg_m3: np.ndarray | None  # 100 %, if a reference density is known
    reference_name: str
    notes: list[str]  # on the table as a whole


def correct_table(
    model: GaugeModel,
    table: Table,
    columns: Columns | None = None,
    reference_density: ReferenceDensity | None = None,
    calibration_offset: float | None = None,
) -> Correction:
    """Correct every row. `columns` and `reference_density` replace what the model remembers.

    `calibration_offset`, in the table's unit, is what the gauge held while the model's pairs were read.
    """
    columns = columns or Columns()
    lots = columns.group or (model.card.columns.group and table.find(model.card.columns.group))
    columns = replace(columns, readings=_reading_columns(model, table, columns), group=lots)
    spots = readings.spots_of(table, columns)
    readings.refuse_returning_spots(table, columns, spots)
    if results := [name for name in columns.readings if is_corrected(table, name)]:
        raise RollwiseError(
            f"{table.path}: '{results[0]}' is corrected already, and a correction is never applied twice. "
            "Name the column of raw readings, or none."
        )
    notes = table.notes
    reference_density = reference_density or _remembered_density(model, table, notes)
    if reference_density:
        model.require_densities()
    full_kg_m3 = readings.full_density_kg_m3(table, reference_density)
    unit = _unit(model, table, columns)
    notes.append(f"Correcting {', '.join(map(repr, columns.readings))}" + (f", in {unit}." if unit else "."))
    scale = readings.row_scales(table, columns.readings[0], unit, full_kg_m3)

    flags: Flags = defaultdict(list)
    shift = _offset_shift(model, table, columns, scale, calibration_offset, flags, notes)
    gauge = readings.read_readings(table, columns, spots, scale, unit, shift, flags)
    further = _further_inputs(model, table, columns, unit, flags, notes)
    estimate = model.estimate(np.column_stack([gauge.mean, *further]), gauge.count)
    for row, place in np.argwhere(estimate.outside & np.isfinite(estimate.value)[:, None]).tolist():
        flags[row].append(f"{model.input_names[place]} is outside the calibrated range")
    if full_kg_m3 is not None:
        for row in np.flatnonzero(np.isnan(full_kg_m3) & np.isfinite(estimate.value)).tolist():
            flags[row].append("no reference density")
    texts = ["; ".join(flags.get(row, ())) for row in range(len(table))]
    name = reference_density.name if reference_density else ""
    return Correction(estimate, texts, unit, scale, full_kg_m3, name, notes)


def is_corrected(table: Table, column: str) -> bool:
    """Whether this is one of the columns of results that `corrected_rows` adds."""
    name = column.casefold().removesuffix("_low").removesuffix("_high")
    return name in ("corrected", "percent") and table.find(f"{name}_low") is not None


def corrected_rows(
    model: GaugeModel, table: Table, done: Correction
) -> tuple[list[str], Iterator[list[str]]]:
    """The table's header and rows, with the results beside them."""

    def written(values: np.ndarray, unit: str | None) -> list[str]:
        digits = scales.decimals(unit)
        return ["" if value != value else f"{value:.{digits}f}" for value in values.tolist()]

    parts = dict(zip(("", "_low", "_high"), done.estimate, strict=False))
    added = {f"corrected{end}": written(part / done.kg_m3_per_unit, done.unit) for end, part in parts.items()}
    if (full := done.full_density_kg_m3) is not None:
        added |= {f"percent{end}": written(100 * part / full, scales.PERCENT) for end, part in parts.items()}
        added["percent_of"] = [done.reference_name] * len(table)
    added["flag"] = done.flags
    if model.simulated:
        added["simulated_model"] = ["true"] * len(table)
    header = [f"input_{name}" if name.casefold() in added else name for name in table.columns]
    rows = zip(table.plain_rows(), *added.values(), strict=True)
    return [*header, *added], ([*row, *results] for row, *results in rows)


def _role(model: GaugeModel, place: int) -> str | None:
    """The option that names an input's column. A model fitted in Python has input names of its own."""
    if place == 0:
        return "reading"
    name = model.input_names[place].casefold()
    return next((role for role, starts in _NAME_STARTS.items() if name.startswith(starts)), None)


def _find(model: GaugeModel, table: Table, place: int, remembered: str | None) -> str | None:
    """An input's column: as in the calibration, under its own name or role, or as a PQI gauge calls it."""
    role, from_pqi = _role(model, place), table.aliases or table.find("RawMv")
    choices = [remembered, model.input_names[place], role, from_pqi and role and _PQI_NAMES[role]]
    choices += [f"{role} {unit}" for unit in _UNITS.get(role or "", ())]
    return next(filter(None, (table.find(choice) for choice in choices if choice)), None)


def _reading_columns(model: GaugeModel, table: Table, columns: Columns) -> list[str]:
    if columns.readings:
        return readings.reading_columns(table, columns.readings)
    remembered = model.card.columns.readings
    if found := list(filter(None, map(table.find, remembered))):
        return found
    if column := _find(model, table, 0, None):
        return [column]
    raise _lacks(table, (remembered or model.input_names)[0], "reading")


def _lacks(table: Table, column: str, role: str | None) -> RollwiseError:
    cure = f"Rename its column '{role}', or give `rollwise correct` the option --{role}" if role else "Add it"
    return RollwiseError(
        f"{table.path} has no column '{column}', which this model needs. {cure}. "
        f"The columns are: {listed(table.columns)}."
    )


def _remembered_density(model: GaugeModel, table: Table, notes: list[str]) -> ReferenceDensity | None:
    """The table's own column of that name comes first, since a mix's density changes from day to day."""
    if (stored := model.card.reference_density) is None:
        return None
    columns = (table.find(name) for name in (stored.value, stored.name) if isinstance(name, str))
    if column := next((c for c in columns if c and scales.is_density(readings.column_unit(table, c))), None):
        notes.append(f"Percentages are of {stored.name}, from the column '{column}'.")
        return replace(stored, value=column)
    if isinstance(stored.value, str):
        notes.append(f"The table has no column '{stored.value}'. For percentages, give --reference-density.")
        return None
    notes.append(f"Percentages are of the gauge model's {stored.name}: {stored.value:g}.")
    return stored


def _unit(model: GaugeModel, table: Table, columns: Columns) -> str | None:
    name, trained = columns.readings[0], model.card.columns
    seen = readings.column_unit(table, name, columns.unit)
    if model.unit is None:
        values = table.numbers_or_reasons(name)[0]
        inside = (values >= model.predictor.input_low[0] / 1.2) & (
            values <= model.predictor.input_high[0] * 1.2
        )
        if scales.is_density(seen) and not inside.any():
            model.require_densities()
        return None
    if columns.unit:
        stated = scales.parse_unit(columns.unit)
        return seen or (model.unit if stated == scales.NO_UNIT else stated)
    if seen == scales.PERCENT and model.unit == "pcf" and name in (*trained.readings, model.input_names[0]):
        if len(table) < scales.ROWS_TO_TELL_PERCENT:
            return "pcf"
        raise RollwiseError(
            f"{table.path}: '{name}' held pcf in the calibration, but here its values look like percentages. "
            "Give --unit percent or --unit pcf."
        )
    return seen or units.density_unit_in(name) or trained.unit or model.unit


def _offset_shift(
    model: GaugeModel,
    table: Table,
    columns: Columns,
    scale: np.ndarray,
    stated: float | None,
    flags: Flags,
    notes: list[str],
) -> np.ndarray | float:
    """What turns each reading into the one that the gauge would have shown during the calibration."""
    remembered = model.card.columns.offset
    offsets = readings.stored_offsets(table, columns.offset or (remembered and table.find(remembered)), scale)
    calibrated = model.card.gauge_offset if stated is None else stated * scale
    if offsets is None:
        if stated is not None:
            raise RollwiseError(f"{table.path} does not say what offset the gauge held. Name --offset too.")
        if calibrated is not None:
            notes.append(
                "The table records no offset, so the gauge is taken to hold the one that it held during the "
                "calibration. If it does not, name the offset's column with --offset."
            )
        return 0.0
    if calibrated is not None:
        return calibrated - offsets
    held = np.flatnonzero(np.nan_to_num(offsets))
    if len(np.unique(offsets[np.isfinite(offsets)])) > 1:
        raise RollwiseError(
            f"{table.path}: the gauge's offset changes within the table, and the model does not know which "
            "it held during the calibration. Give that with --calibration-offset."
        )
    for row in held.tolist():
        flags[row].append(
            f"the gauge's offset of {offsets[row] / scale[row]:g} is taken to be the one it held during the "
            "calibration; if not, give --calibration-offset"
        )
    return 0.0


def _further_inputs(
    model: GaugeModel, table: Table, columns: Columns, unit: str | None, flags: Flags, notes: list[str]
) -> Iterator[np.ndarray]:
    for place, name in enumerate(model.input_names[1:], 1):
        role = _role(model, place)
        given, remembered = (getattr(each, role) if role else None for each in (columns, model.card.columns))
        column = table.require(given) if given else _find(model, table, place, remembered)
        needed = model.card.spread.missing_half_widths[place] > 0
        if column is None:
            if needed:
                raise _lacks(table, remembered or name, role)
            yield np.full(len(table), np.nan)
            continue
        faults: Flags = defaultdict(list)
        fitted_degrees = "C" if model.card.columns.temperature else units.temperature_unit_in(name)
        if role == "temperature" and fitted_degrees:
            degrees = readings.known_temperature_unit(table, column, columns.temperature_unit)
            if degrees is None:
                degrees = _likely_temperature_unit(model, place, table, column, unit, fitted_degrees)
                notes.append(readings.temperature_note(column, degrees))
            celsius = readings.further_input(table, column, degrees, faults)
            yield units.convert_temperature(celsius, "C", fitted_degrees)
        else:
            yield readings.further_input(table, column, None, faults)
        for row, texts in faults.items() if needed else ():
            flags[row].append(f"{texts[0]}, so a typical one was used and the interval is wider")


def _likely_temperature_unit(
    model: GaugeModel, place: int, table: Table, column: str, unit: str | None, fitted_degrees: str
) -> str:
    """For a column that does not say: as in the calibration, or what puts most rows within its range."""
    trained = model.card.columns
    if trained.temperature_unit and (unit, column) == (trained.unit, trained.temperature):
        return trained.temperature_unit
    values = table.numbers_or_reasons(column)[0]
    low, high = model.predictor.input_low[place], model.predictor.input_high[place]

    def merit(degrees: str) -> tuple[bool, bool]:
        as_fitted = units.convert_temperature(values, degrees, fitted_degrees)
        mostly_inside = np.mean((as_fitted >= low) & (as_fitted <= high)) > 0.5
        return bool(mostly_inside), degrees == readings.customary_temperature_unit(unit)

    return max("CF", key=merit)
