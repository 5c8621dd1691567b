"""`rollwise pwl`."""

from pathlib import Path
from typing import Annotated

import typer

from rollwise.cli import options


def command(
    values: Annotated[
        list[str], typer.Argument(metavar="VALUE...", help="One lot's independent test results.")
    ],
    lower: Annotated[float | None, typer.Option(help="The lower limit, in the values' unit.")] = None,
    upper: Annotated[float | None, typer.Option(help="The upper limit.")] = None,
    faa_table: Annotated[
        bool, typer.Option("--faa-table", help="Round each side up to a whole percent, as FAA's table does.")
    ] = False,
    gauge_model: Annotated[
        Path | None, typer.Option(help="The values were corrected by this model: add its own scatter.")
    ] = None,
    reference_density: options.ReferenceDensity = None,
    as_json: options.Json = False,
) -> None:
    """Estimate the percent of a lot that is within its limits.

    Example: rollwise pwl 96.60 97.55 99.30 98.35 --lower 96.3 --faa-table
    """
    import json

    from rollwise.cli.terminal import note
    from rollwise.errors import RollwiseError
    from rollwise.job.pwl import check_scales, parse_values, percent_within_limits

    numbers, residual_sd, extra = parse_values(values), 0.0, {}
    check_scales("The values", numbers, (lower, upper), lambda place: f"Value {place + 1}")
    if gauge_model:
        from rollwise.gauge import GaugeModel
        from rollwise.gauge.card import SIMULATED_NOTICE
        from rollwise.job.spot_tests import residual_sd_like

        gauge = GaugeModel.load(gauge_model)
        residual_sd = residual_sd_like(numbers, gauge, reference_density)
        extra = {"residual_sd": residual_sd, "simulated": gauge.simulated}
        if gauge.simulated:
            note(SIMULATED_NOTICE)
    elif reference_density is not None:
        raise RollwiseError(
            "--reference-density only puts a gauge model's scatter in percent. Add --gauge-model."
        )
    lot = percent_within_limits(numbers, lower, upper, faa_table=faa_table, residual_sd=residual_sd)
    if as_json:
        print(json.dumps(lot._asdict() | {"pwl": round(lot.pwl, 4)} | extra))
        return
    print(f"PWL {lot.pwl} by FAA's table" if faa_table else f"PWL {lot.pwl:.2f}")
    print(f"{lot.n} values, mean {lot.mean:.6g}, standard deviation {lot.sd:.4g}")
    if lot.sd_used > lot.sd:
        print(f"With the correction's scatter of {residual_sd:.4g}, the deviation used is {lot.sd_used:.4g}")
    elif residual_sd:
        print(f"The correction's scatter of {residual_sd:.4g} is left out, as it would raise the result")
