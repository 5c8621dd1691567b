"""`rollwise emulate`."""

from pathlib import Path
from typing import Annotated

import typer

from rollwise.cli import options


def command(
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="What the board's sensors feel.")],
    model: Annotated[
        Path | None, typer.Option(help="A roller model, or `demo`. Without one, levels are withheld.")
    ] = None,
    speed: Annotated[float, typer.Option(min=0.01, help="Times real time.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Play the recording over and over.")] = False,
    use_socket: Annotated[
        bool, typer.Option("--socket", help="Serve a pyserial URL on loopback. Windows always does.")
    ] = False,
    unit: options.RecordingUnit = None,
    rate: options.RecordingRate = None,
    drum: options.DrumChannel = None,
    cab: options.CabChannel = None,
) -> None:
    """Be a board: run the firmware on a recording, on a serial port whose name is printed.

    The recording starts when the port is opened.

    Example: rollwise emulate strip/lane1-pass08.csv --model roller.json
    """
    import threading
    from contextlib import closing, suppress

    from rollwise.cli.terminal import note
    from rollwise.emulated import board_playing, checked_recording
    from rollwise.roller.card import SIMULATED_NOTICE
    from rollwise.roller.model import RollerModel
    from rollwise.roller.recordings import RecordingOptions
    from rollwise.sim.serve import open_line, play

    loaded = RollerModel.load(model) if model else None
    source = checked_recording(recording, RecordingOptions(unit, rate, drum, cab))
    board = board_playing(source, loaded, loop)
    with suppress(KeyboardInterrupt), closing(open_line(use_socket)) as line:
        print(line.name, flush=True)
        if loaded and loaded.card.simulated:
            note(SIMULATED_NOTICE)
        note(f"Waiting for a client, such as: rollwise monitor --no-log --port {line.name}")
        play(board, line, speed, threading.Event())
        note("The recording has ended.")
