"""`rollwise monitor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rollwise.cli import job_options, options

if TYPE_CHECKING:
    from rollwise.device.link import Link
    from rollwise.job.settings import JobSettings


def command(
    port: options.Port = None,
    emulate: Annotated[
        Path | None, typer.Option(metavar="RECORDING", help="Watch an emulated board that plays this.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="The emulated board's model, or `demo`.")] = None,
    speed: Annotated[
        float | None,
        typer.Option(
            min=0.01, help="Times real time, when emulating. Default: 1, or full speed with --json."
        ),
    ] = None,
    log: Annotated[
        Path | None, typer.Option(help="The job log to append to. Default for a real board: JOB-DATE.rwlog.")
    ] = None,
    no_log: Annotated[bool, typer.Option("--no-log", help="Keep no job log.")] = False,
    web: Annotated[bool, typer.Option("--web", help="Serve the cab display.")] = False,
    web_host: Annotated[
        str, typer.Option(help="Where the display listens. 0.0.0.0 lets a tablet on the network open it.")
    ] = "127.0.0.1",
    web_port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    gnss: Annotated[
        str | None, typer.Option(metavar="PORT", help="A GNSS receiver on this computer's own serial port.")
    ] = None,
    as_json: options.Json = False,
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
    lift: job_options.Lift = None,
    unit: options.RecordingUnit = None,
    rate: options.RecordingRate = None,
    drum: options.DrumChannel = None,
    cab: options.CabChannel = None,
) -> None:
    """Show live levels, keep the job log, and serve the cab display. Ctrl-C stops it.

    Example: rollwise monitor --web --job "Route 9" --drum-width 1.7
    """
    import math
    from contextlib import ExitStack, suppress

    from rollwise.cli.terminal import note
    from rollwise.errors import RollwiseError
    from rollwise.job.live import monitor
    from rollwise.job.log_name import default_log_path
    from rollwise.job.receiver import Receiver
    from rollwise.job.terminal import terminal_view

    if emulate and port:
        raise RollwiseError("Give --port for a real board or --emulate for a recording, not both.")
    if not emulate and any(value is not None for value in (model, speed, unit, rate, drum, cab)):
        raise RollwiseError(
            "--model, --speed, --unit, --rate, --drum and --cab go with --emulate. "
            "A real board uses the model that `rollwise flash` put on it."
        )
    if log and no_log:
        raise RollwiseError("Give --log or --no-log, not both.")
    speed = speed or (math.inf if as_json else 1.0)
    if emulate and gnss and speed != 1:
        raise RollwiseError("A receiver runs in real time, so with --gnss the emulation needs --speed 1.")
    if not (log or no_log or emulate):
        log = default_log_path(job, machine)
    settings = _settings(
        log,
        job_name=job,
        machine_name=machine,
        drum_width_m=drum_width,
        drum_ahead_m=drum_ahead,
        drum_right_m=drum_right,
        antenna_height_m=antenna_height,
        starts_in_reverse=starts_in_reverse,
        target_passes=target_passes,
        coverage_target_percent=coverage_target,
        cold_limit_c=cold_limit,
        lift=lift,
    )
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if emulate:
            from rollwise.emulated import emulated_link
            from rollwise.roller.recordings import RecordingOptions

            link, emulation = emulated_link(emulate, RecordingOptions(unit, rate, drum, cab), model, speed)
        else:
            link, emulation = stack.enter_context(_open(port, gnss)), None
        receiver = stack.enter_context(Receiver(gnss)) if gnss else None
        views = []
        if web:
            from rollwise.job.display import Display

            views.append(stack.enter_context(Display(web_host, web_port)))
            note(f"Cab display: {views[0].url}")
        if log:
            note(f"Job log: {log}")
        views.append(stack.enter_context(terminal_view(as_json)))
        monitor(link, settings, views, log, emulation, lambda: _open(port, gnss), receiver)


def _settings(log: Path | None, **given: Any) -> "JobSettings":
    """A log that goes on keeps its settings, so a restart needs no retyping."""
    from dataclasses import replace

    from rollwise.job.log import read_log
    from rollwise.job.settings import JobSettings

    earlier = read_log(log).settings if log and log.is_file() else JobSettings()
    return replace(earlier, **{name: value for name, value in given.items() if value is not None})


def _open(port: str | None, gnss: str | None) -> "Link":
    """A receiver's USB bridge looks like a board's, so leave it out of the search."""
    from rollwise.device.link import Link
    from rollwise.device.ports import board_ports

    if port is None and gnss:
        others = [name for name in board_ports() if Path(name).resolve() != Path(gnss).resolve()]
        port = others[0] if len(others) == 1 else None
    return Link(port)
