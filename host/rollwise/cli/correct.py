"""`rollwise correct`"""

from pathlib import Path
from typing import Annotated

import typer

from rollwise.cli import gauge_options as gauge


def command(
    model_path: Annotated[Path, typer.Argument(metavar="MODEL", help="A model from `train gauge`.")],
    table_path: gauge.TablePath,
    reading: gauge.OptionalReading = None,
    temperature: gauge.Temperature = None,
    moisture: gauge.Moisture = None,
    spot: gauge.Spot = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="The lot, if lots reuse the names of spots.")
    ] = None,
    offset: gauge.Offset = None,
    calibration_offset: Annotated[
        float | None, typer.Option(help="The offset that the gauge held during the calibration.")
    ] = None,
    unit: gauge.Unit = None,
    temperature_unit: gauge.TemperatureUnit = None,
    reference_density: gauge.FullDensity = None,
    reference_name: gauge.FullDensityName = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here instead of stdout.")] = None,
) -> None:
    """Print a table as CSV with corrected densities and their 90 % intervals.

    Columns are those that the model was trained with, unless they are named here.

    Example: rollwise correct gauge.json today.csv > corrected.csv
    """
    import sys

    import numpy as np

    from rollwise.cli.terminal import note
    from rollwise.errors import RollwiseError
    from rollwise.files import refuse_overwrite, write_atomically
    from rollwise.gauge import Columns, GaugeModel, correct_table
    from rollwise.gauge.card import SIMULATED_NOTICE
    from rollwise.gauge.correction import corrected_rows
    from rollwise.tables import csv_text, read_table

    if out:
        refuse_overwrite(out, model_path, table_path)
        if out.suffix.lower() in (".xlsx", ".xls"):
            raise RollwiseError(f"The output is CSV, which Excel opens. Name it {out.with_suffix('.csv')}.")
    model = GaugeModel.load(model_path)
    columns = Columns(reading or [], None, temperature, moisture, group, spot, offset, unit, temperature_unit)
    table = read_table(table_path, columns.hints + model.card.columns.hints)
    full_density = gauge.full_density(reference_density, reference_name)
    done = correct_table(model, table, columns, full_density, calibration_offset)
    text = csv_text(*corrected_rows(model, table, done))
    if out:
        write_atomically(out, text)
    else:
        sys.stdout.buffer.write(text.encode())  # UTF-8 whatever the console's code page
        sys.stdout.flush()
    note("\n".join([SIMULATED_NOTICE] * model.simulated + done.notes))
    if flagged := sum(map(bool, done.flags)):
        failed = np.isnan(done.estimate.value).sum()
        note(f"{flagged:,} of {len(table):,} rows have a flag, and {failed:,} could not be corrected.")
