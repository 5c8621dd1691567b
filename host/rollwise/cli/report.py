"""`rollwise report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rollwise.cli import job_options, options


def command(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Job logs, of one roller or several.")],
    out: Annotated[Path, typer.Option(help="The folder for report.html and the exports.")],
    units: Annotated[
        Literal["metric", "us"], typer.Option(case_sensitive=False, help="Of the page.")
    ] = "metric",
    model: Annotated[Path | None, typer.Option(help="Score the logs again with this roller model.")] = None,
    tests: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Spot tests: columns `lot` and `compaction_percent`.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="The tests' column, if it has another name.")] = None,
    lower: Annotated[
        float | None, typer.Option(help="Limit of the tests. Default: the model's target.")
    ] = None,
    upper: Annotated[float | None, typer.Option(help="Limit of the tests.")] = None,
    gauge_model: Annotated[
        Path | None, typer.Option(help="The tests are raw gauge readings: correct them with this model.")
    ] = None,
    reference_density: options.ReferenceDensity = None,
    lift: Annotated[int | None, typer.Option(help="Which lift, if the logs hold several.")] = None,
    job: job_options.Job = None,
    machine: job_options.Machine = None,
    drum_width: job_options.DrumWidth = None,
    drum_ahead: job_options.DrumAhead = None,
    drum_right: job_options.DrumRight = None,
    antenna_height: job_options.AntennaHeight = None,
    starts_in_reverse: job_options.StartsInReverse = None,
    target_passes: job_options.TargetPasses = None,
    coverage_target: job_options.CoverageTarget = None,
    cold_limit: job_options.ColdLimit = None,
) -> None:
    """Write the day's report and its exports. Job options replace what the logs say.

    Example: rollwise report breakdown.rwlog finish.rwlog --tests cores.csv --out report
    """
    from rollwise.cli.terminal import note, progress
    from rollwise.errors import RollwiseError
    from rollwise.files import refuse_overwrite
    from rollwise.job.log import read_log
    from rollwise.job.spot_tests import read_spot_tests
    from rollwise.job.survey import check_size, geometries, survey

    if not tests and any(each is not None for each in (column, lower, upper, gauge_model, reference_density)):
        raise RollwiseError(
            "--column, --lower, --upper, --gauge-model and --reference-density describe spot tests. "
            "Name their table with --tests."
        )
    if out.exists() and not out.is_dir():
        raise RollwiseError(f"{out} is a file. Give --out the name of a folder.")
    given = {
        "job_name": job,
        "machine_name": machine,
        "drum_width_m": drum_width,
        "drum_ahead_m": drum_ahead,
        "drum_right_m": drum_right,
        "antenna_height_m": antenna_height,
        "starts_in_reverse": starts_in_reverse,
        "target_passes": target_passes,
        "coverage_target_percent": coverage_target,
        "cold_limit_c": cold_limit,
    }
    corrections = {name: value for name, value in given.items() if value is not None}
    check_size(logs)
    scorer = None
    if model:
        from rollwise.roller.model import RollerModel

        scorer = RollerModel.load(model)
    with progress("Mapping") as update:
        day = survey([read_log(path) for path in logs], scorer, corrections, lift, update)
    lots = tests and read_spot_tests(tests, day.card, column, lower, upper, gauge_model, reference_density)

    # Only now, so that bad input is refused before Matplotlib has loaded.
    from rollwise.job.page_units import SYSTEMS
    from rollwise.job.report import FILE_NAMES, summary_lines, write_report

    for name in FILE_NAMES:
        refuse_overwrite(out / name, *logs, *filter(None, (tests, model, gauge_model)))
    with progress("Writing") as update:
        report = write_report(day, out, SYSTEMS[units], lots, update)
    for log in day.logs:
        if len(geometries(log)) > 1:
            note(
                f"The drum's size or place changes within {log.path}, and each holds for its own stretch. "
                "To correct the whole log, give --drum-width or the like here."
            )
    for text in lots.notes[:5] if lots else ():
        note(text)
    print(*summary_lines(day, report, SYSTEMS[units]), sep="\n")
