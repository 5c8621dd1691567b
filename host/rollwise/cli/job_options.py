"""Options for the job's settings. None stands for "as in the log, or else the default"."""

from typing import Annotated

import typer

Job = Annotated[str | None, typer.Option("--job", help="The job's name.")]
Machine = Annotated[str | None, typer.Option("--machine", help="The roller's name.")]
DrumWidth = Annotated[float | None, typer.Option("--drum-width", help="In metres. Default: 2.")]
DrumAhead = Annotated[
    float | None, typer.Option("--drum-ahead", help="Metres from the antenna forward to the drum's middle.")
]
DrumRight = Annotated[
    float | None, typer.Option("--drum-right", help="Metres from the antenna rightward to the drum's middle.")
]
AntennaHeight = Annotated[
    float | None, typer.Option("--antenna-height", help="Metres above the mat, for exported elevations.")
]
StartsInReverse = Annotated[
    bool | None,
    typer.Option("--starts-in-reverse/--starts-forward", help="Which way the roller first moves."),
]
TargetPasses = Annotated[
    int | None, typer.Option("--target-passes", help="Default: what the model's test strip needed.")
]
CoverageTarget = Annotated[
    float | None,
    typer.Option("--coverage-target", help="Percent of the area to reach the target passes. Default: 90."),
]
ColdLimit = Annotated[
    float | None, typer.Option("--cold-limit", help="Degrees C below which the mat is too cold. Default: 79.")
]
Lift = Annotated[int | None, typer.Option("--lift", help="The layer's number, from 1.")]
