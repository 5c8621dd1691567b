"""`rollwise record`."""

from pathlib import Path
from typing import Annotated

import typer

from rollwise.cli.options import Port


def command(
    out: Annotated[Path, typer.Option(help="The strip's folder. An existing one is continued.")] = Path(
        "strip"
    ),
    port: Port = None,
    seconds: Annotated[
        float | None,
        typer.Option(min=1, max=3600, help="End each pass after this long, instead of at Enter."),
    ] = None,
) -> None:
    """Record a test strip pass by pass, with its gauge readings, for `rollwise train roller`.

    Example: rollwise record --out strip
    """
    from rollwise.cli.terminal import note
    from rollwise.device.link import Link
    from rollwise.device.record import Keyboard, record_strip
    from rollwise.device.strip_folder import PERCENT, StripFolder

    strip = StripFolder(out)
    with Link(port) as link:
        record_strip(link, strip, Keyboard(_ask, note), seconds)
    if not strip.table_path.exists():
        note("No gauge readings were entered, so there is no table to train on.")
        return
    print(strip.table_path)
    raw = "" if strip.gauge_unit() == PERCENT else " --gauge-model GAUGE --reference-density DENSITY"
    note(f'Next: rollwise train roller "{strip.table_path}"{raw} --out roller.json')


def _ask(question: str) -> str:
    typer.echo(question, nl=False, err=True)
    return input()
