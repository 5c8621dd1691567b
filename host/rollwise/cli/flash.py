"""`rollwise flash`."""

from pathlib import Path
from typing import Annotated

import typer

from rollwise.cli.options import Port


def command(
    port: Port = None,
    model: Annotated[
        Path | None,
        typer.Option(help="A roller model, `demo`, or `none` to remove it. Default: keep the board's."),
    ] = None,
    image: Annotated[
        Path | None,
        typer.Option(help="Write this MicroPython image. Default: download one if the board needs it."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="Pins, axes and sensors, as JSON. Default: keep the board's.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Erase another program without asking.")] = False,
) -> None:
    """Install the firmware, and a model, on an ESP32 or ESP32-S3.

    Example: rollwise flash --model roller.json
    """
    from rollwise.cli.terminal import note, progress
    from rollwise.device.doctor import describe_model
    from rollwise.device.flash import Dialogue, Request, flash

    user = Dialogue(note, (lambda question: True) if yes else _confirm, progress)
    greeting = flash(port, Request(model, config, image), user)
    print(f"Rollwise {greeting.firmware} runs on {greeting.runtime}, and passed its self-test.")
    print(f"Model: {describe_model(greeting)}")
    print("Next, check the sensors with `rollwise doctor`.")


def _confirm(question: str) -> bool:
    typer.echo(f"{question} [y/N] ", nl=False, err=True)
    try:
        return input().strip().lower() in ("y", "yes")
    except EOFError:  # nobody is at the keyboard
        typer.echo(err=True)
        return False
