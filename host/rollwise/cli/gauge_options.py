"""Options that `train gauge`, `sweep` and `correct` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rollwise.gauge import ReferenceDensity

TablePath = Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, TSV, Excel, or a PQI gauge's file.")]
_READING_HELP = "The gauge's density. For repeats on one spot, name several: a,b,c."
Reading = Annotated[list[str], typer.Option(metavar="COL", help=_READING_HELP)]
OptionalReading = Annotated[list[str] | None, typer.Option(metavar="COL", help=_READING_HELP)]
Reference = Annotated[str, typer.Option(metavar="COL", help="The core's or the nuclear gauge's density.")]
Temperature = Annotated[str | None, typer.Option(metavar="COL", help="The mat's temperature.")]
Moisture = Annotated[str | None, typer.Option(metavar="COL", help="The gauge's moisture index.")]
Group = Annotated[str | None, typer.Option(metavar="COL", help="The lot. Lots are held out whole.")]
Spot = Annotated[str | None, typer.Option(metavar="COL", help="Rows that share this are averaged.")]
Offset = Annotated[
    str | None,
    typer.Option(metavar="COL", help="The offset that the gauge had already added to each reading."),
]
Unit = Annotated[
    str | None, typer.Option(help="kg/m3, g/cm3, pcf, percent or none. Default: told from the values.")
]
TemperatureUnit = Annotated[str | None, typer.Option(help="C or F.")]
FullDensity = Annotated[
    str | None,
    typer.Option("--reference-density", metavar="VALUE|COL", help="The density that is 100 % compaction."),
]
FullDensityName = Annotated[
    str | None,
    typer.Option("--reference-name", metavar="NAME", help="What that density is: Gmm, Marshall..."),
]


def full_density(value: str | None, name: str | None) -> "ReferenceDensity | None":
    from rollwise.errors import RollwiseError
    from rollwise.gauge.card import UNNAMED, ReferenceDensity

    if value is None:
        if name:
            raise RollwiseError("--reference-name names a density. Give that with --reference-density.")
        return None
    try:
        return ReferenceDensity(float(value), name or f"{UNNAMED} {value}")
    except ValueError:
        return ReferenceDensity(value, name or value)
