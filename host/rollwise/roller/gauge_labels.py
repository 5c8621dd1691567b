"""Labels for a strip's passes from raw gauge readings, through a gauge correction."""

from dataclasses import replace

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.gauge import GaugeModel, ReferenceDensity, correct_table
from rollwise.gauge.card import UNNAMED
from rollwise.roller.levels import MAX_NAME_LENGTH, Levels, check_same_reference
from rollwise.tables import Table


def gauge_percents(table: Table, gauge: GaugeModel, levels: Levels) -> tuple[list[float], Levels, list[str]]:
    """Percent compaction for each row, and what the user should know about doubtful rows.

    Levels with no reference density come back with the one that the gauge model remembers.
    """
    gauge.require_densities()
    given_kg_m3 = levels.reference_density_kg_m3
    reference = None if given_kg_m3 is None else ReferenceDensity(given_kg_m3)
    if reference is None:
        check_same_reference(levels.reference, gauge.card.reference_density)
    done = correct_table(gauge, table, reference_density=reference)
    if done.full_density_kg_m3 is None:
        raise RollwiseError(
            "Gauge readings become percent compaction only against a reference density. "
            "Give it with --reference-density, such as 2400, 2.4 or 149.8."
        )
    percents = 100 * done.estimate.value / done.full_density_kg_m3
    flagged = [
        f"{table.path}, row {row}: {flag}" for row, flag in zip(table.row_numbers, done.flags, strict=True)
    ]
    if np.isnan(percents).any():
        raise RollwiseError(f"{flagged[np.isnan(percents).argmax()]}. Correct the row, or remove it.")
    if reference is None:
        name = done.reference_name[:MAX_NAME_LENGTH] if levels.reference == UNNAMED else levels.reference
        full_kg_m3 = done.full_density_kg_m3
        one_kg_m3 = float(full_kg_m3[0]) if np.ptp(full_kg_m3) == 0 else None
        levels = replace(levels, reference=name, reference_density_kg_m3=one_kg_m3)
    doubts = [text for text, flag in zip(flagged, done.flags, strict=True) if flag]
    more = f" ({len(doubts) - 1} more rows are flagged; `rollwise correct` lists them)" if doubts[1:] else ""
    return percents.tolist(), levels, [*done.notes, *(f"{text}{more}." for text in doubts[:1])]
