from pathlib import Path
from typing import Annotated

import typer

from rollwise.cli import options
from rollwise.cli.terminal import note, progress
from rollwise.errors import RollwiseError


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    seed: options.Seed = 0,
    lanes: Annotated[int, typer.Option(min=1, max=20)] = 2,
    passes: Annotated[int, typer.Option(min=1, max=30, help="On each lane.")] = 15,
    seconds: Annotated[int, typer.Option(min=5, max=120, help="Of each pass.")] = 60,
    job: Annotated[
        bool, typer.Option("--job", help="Also roll a whole job on the emulated board, into job.rwlog.")
    ] = False,
) -> None:
    """Write a simulated test strip: recordings, passes.csv, readings.csv and gauge.csv.

    Example: rollwise simulate --out strip --seed 1
    """
    from rollwise.files import atomic_folder
    from rollwise.sim.strip import StripPlan
    from rollwise.sim.strip_files import refuse_real_strip, write_strip

    refuse_real_strip(out)
    if job and (out / "job.rwlog").exists():
        raise RollwiseError(f"{out / 'job.rwlog'} exists. Move it away, or choose another folder.")
    with atomic_folder(out) as scratch:
        with progress("Simulating") as update:
            write_strip(scratch, seed, StripPlan(lanes, passes, seconds), update)
        if job:
            from rollwise.emulated import roll_job
            from rollwise.roller.model import RollerModel
            from rollwise.sim.job import simulate_job

            note("Rolling a job on the emulated board, with the demo model...")
            roll_job(simulate_job(seed), RollerModel.load("demo"), scratch / "job.rwlog", [])
    note(f"Wrote {lanes * passes} simulated passes to {out}.")
