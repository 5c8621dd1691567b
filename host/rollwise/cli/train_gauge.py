"""`rollwise train gauge`"""

from pathlib import Path
from typing import Annotated

import typer

from rollwise.cli import gauge_options as gauge
from rollwise.cli.options import Json, Seed


def command(
    table_path: gauge.TablePath,
    reading: gauge.Reading,
    reference: gauge.Reference,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    temperature: gauge.Temperature = None,
    moisture: gauge.Moisture = None,
    group: gauge.Group = None,
    spot: gauge.Spot = None,
    offset: gauge.Offset = None,
    unit: gauge.Unit = None,
    temperature_unit: gauge.TemperatureUnit = None,
    reference_density: gauge.FullDensity = None,
    reference_name: gauge.FullDensityName = None,
    method: Annotated[
        str, typer.Option(help="auto, offset, line, linear, ensemble, or the paper's lm, br and scg.")
    ] = "auto",
    hidden: Annotated[
        int | None, typer.Option(help="Neurons in each of two layers, for lm, br and scg. Default: 10.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Fit a correction of a density gauge to cores, and compare the candidates on held-out lots.

    Example: rollwise train gauge cores.csv --reading pqi --reference core --group lot --out gauge.json
    """
    import json

    from rollwise.cli.terminal import note, progress
    from rollwise.files import refuse_overwrite
    from rollwise.gauge import Columns
    from rollwise.gauge.calibration import read_calibration
    from rollwise.gauge.summary import describe, summarise
    from rollwise.tables import read_table

    refuse_overwrite(out, table_path)
    columns = Columns(reading, reference, temperature, moisture, group, spot, offset, unit, temperature_unit)
    full_density = gauge.full_density(reference_density, reference_name)
    calibration = read_calibration(read_table(table_path, columns.hints), columns, full_density)
    with progress("Comparing corrections") as update:
        model = calibration.fit(method.lower(), hidden, seed, update)
    model.save(out)
    note("\n".join(calibration.notes))
    print(json.dumps(summarise(model)) if as_json else describe(model))
    note(f"Wrote {out}.")
