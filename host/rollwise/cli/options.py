"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on stdout.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Port = Annotated[
    str | None,
    typer.Option(help="Serial port (/dev/ttyUSB0, COM3) or pyserial URL. Default: find the board."),
]
RollerModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A roller model, or `demo`.")]

# How to read a recording that does not say so itself.
RecordingUnit = Annotated[str | None, typer.Option("--unit", help="Unit of the recordings: g or m/s2.")]
RecordingRate = Annotated[
    float | None, typer.Option("--rate", help="Samples a second, for recordings that hold no times.")
]
DrumChannel = Annotated[
    str | None, typer.Option("--drum", help="The drum's channel: a name, or a number from 1.")
]
CabChannel = Annotated[
    str | None, typer.Option("--cab", help="The cab's channel: a name, a number or `none`.")
]

PassesPath = Annotated[
    Path, typer.Argument(metavar="PASSES", help="A table of recording, lane, pass and compaction_percent.")
]
GaugeModelPath = Annotated[
    Path | None,
    typer.Option("--gauge-model", help="Label the passes from raw gauge readings with this model."),
]
ReferenceDensity = Annotated[
    float | None, typer.Option(help="The density that is 100 %, in kg/m3, g/cm3 or pcf.")
]
