"""`rollwise sweep`"""

from pathlib import Path
from typing import Annotated

import typer

from rollwise.cli import gauge_options as gauge
from rollwise.cli.options import Json, Seed


def command(
    table_path: gauge.TablePath,
    reading: gauge.Reading,
    reference: gauge.Reference,
    temperature: gauge.Temperature = None,
    moisture: gauge.Moisture = None,
    group: gauge.Group = None,
    spot: gauge.Spot = None,
    offset: gauge.Offset = None,
    unit: gauge.Unit = None,
    temperature_unit: gauge.TemperatureUnit = None,
    reference_density: gauge.FullDensity = None,
    repeats: Annotated[int, typer.Option(min=1, max=10_000, help="Trainings of each method and size.")] = 100,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the plots, a page and a CSV here.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Run the gauge paper's study: three training methods on networks of 3 to 30 neurons a layer.

    Example: rollwise sweep cores.csv --reading pqi --reference core --moisture h2o --out study
    """
    from contextlib import nullcontext

    from rollwise.cli.terminal import note, progress
    from rollwise.files import atomic_folder, refuse_overwrite
    from rollwise.gauge import Columns
    from rollwise.gauge.calibration import read_calibration
    from rollwise.gauge.sweep import sweep
    from rollwise.gauge.sweep_views import as_json_lines, as_text
    from rollwise.tables import read_table

    if out:
        refuse_overwrite(out / "sweep.csv", table_path)
    columns = Columns(reading, reference, temperature, moisture, group, spot, offset, unit, temperature_unit)
    full_density = gauge.full_density(reference_density, None)
    calibration = read_calibration(read_table(table_path, columns.hints), columns, full_density)
    # The folder is opened first, so that a place that cannot be written costs no wait.
    with atomic_folder(out) if out else nullcontext() as folder, progress("Training") as update:
        study = sweep(calibration, repeats, seed, progress=update)
        if folder:
            from rollwise.cli.sweep_page import write_files

            write_files(study, folder)
    note("\n".join(calibration.notes))
    print(as_json_lines(study) if as_json else as_text(study))
    if out:
        note(f"Wrote {out / 'sweep.html'}, with its plots and sweep.csv.")
