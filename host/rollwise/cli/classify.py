import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Literal

import typer

from rollwise.cli import options
from rollwise.cli.terminal import note, progress


def command(
    model_path: options.RollerModelPath,
    recordings: Annotated[list[Path], typer.Argument(metavar="RECORDING...")],
    engine: Annotated[
        Literal["float", "firmware"], typer.Option(help="The host's floats, or the emulated board.")
    ] = "float",
    unit: options.RecordingUnit = None,
    rate: options.RecordingRate = None,
    drum: options.DrumChannel = None,
    cab: options.CabChannel = None,
    as_json: options.Json = False,
) -> None:
    """Give a level, or the reason for none, for each window of some recordings.

    Example: rollwise classify roller.json strip/lane1-pass09.csv --json
    """
    from rollwise.roller.card import SIMULATED_NOTICE
    from rollwise.roller.model import RollerModel
    from rollwise.roller.recordings import RecordingOptions, open_recording
    from rollwise.roller.summary import result_line

    model, predict = RollerModel.load(model_path), RollerModel.predict
    if engine == "firmware":
        from rollwise.emulated import predict_on_board as predict
    reading = RecordingOptions(unit, rate, drum, cab)
    # Held back until every file has been read to its end, so that a fault leaves no partial output.
    with TemporaryFile("w+", encoding="utf-8") as lines:
        with progress("Classifying") as update:
            for done, path in enumerate(recordings):
                update(done, len(recordings))
                results = predict(model, open_recording(path, reading))
                if as_json:
                    lines.writelines(json.dumps(result._asdict()) + "\n" for result in results)
                else:
                    lines.write(f"{path}\n")
                    lines.writelines(result_line(result, model.card) + "\n" for result in results)
        if model.simulated:
            note(SIMULATED_NOTICE)
        lines.seek(0)
        shutil.copyfileobj(lines, sys.stdout)
