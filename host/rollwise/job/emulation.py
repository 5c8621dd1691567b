"""A recording on the emulated board, ready for the monitor."""

from pathlib import Path

from rollwise.device.link import Link
from rollwise.job.live import Emulation
from rollwise.roller.model import RollerModel
from rollwise.roller.recordings import RecordingOptions, open_recording
from rollwise.sim.board import EmulatedBoard


def emulated_link(
    path: Path, options: RecordingOptions, model_path: Path | None, speed: float
) -> tuple[Link, Emulation]:
    model = RollerModel.load(model_path).device_bytes() if model_path else None
    recording = open_recording(path, options)
    for _ in recording.blocks():  # a fault late in the file must leave no partial output or log
        pass
    board = EmulatedBoard(recording.blocks(), model, unit_known=recording.unit_known)
    return Link(board), Emulation(str(path), lambda: board.ended, speed)
