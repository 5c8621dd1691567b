"""Labels for a strip's passes from raw gauge readings, through a gauge correction."""

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.gauge import GaugeModel, ReferenceDensity, correct_table
from rollwise.tables import Table


def gauge_percents(
    table: Table, gauge: GaugeModel, reference_density_kg_m3: float | None
) -> tuple[list[float], list[str]]:
    """Percent compaction for each row, and what the user should know about doubtful rows."""
    gauge.require_densities()
    reference = None if reference_density_kg_m3 is None else ReferenceDensity(reference_density_kg_m3)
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
    doubts = [text for text, flag in zip(flagged, done.flags, strict=True) if flag]
    more = f" ({len(doubts) - 1} more rows are flagged; `rollwise correct` lists them)" if doubts[1:] else ""
    return percents.tolist(), [*done.notes, *(f"{text}{more}." for text in doubts[:1])]
