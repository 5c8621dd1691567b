from pathlib import Path
from typing import Annotated

import typer


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path("rollwise-demo"),
) -> None:
    """Run the whole flow with no hardware, from a simulated test strip to the day's report.

    Example: rollwise demo --out rollwise-demo
    """
    from rollwise.demo import run_demo

    run_demo(out)
