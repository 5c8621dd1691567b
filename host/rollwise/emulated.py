"""Whole recordings and jobs through the emulated board, at full speed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rollwise.device.link import Link
from rollwise.device.messages import Window
from rollwise.job.live import Emulation, monitor
from rollwise.job.settings import JobSettings
from rollwise.job.state import View
from rollwise.roller.model import RollerModel
from rollwise.roller.recordings import Recording, RecordingOptions, open_recording
from rollwise.roller.results import Result, results
from rollwise.sim import job as simulated
from rollwise.sim.board import EmulatedBoard
from rollwise.sim.tape import repeated


def checked_recording(path: Path, options: RecordingOptions) -> Recording:
    """Read to its end first, so that a fault late in the file leaves no partial stream or log."""
    recording = open_recording(path, options)
    for _ in recording.blocks():
        pass
    return recording


def board_playing(recording: Recording, model: RollerModel | None, loop: bool = False) -> EmulatedBoard:
    if model:
        model.check_rate(recording)
    blocks = repeated(recording) if loop else recording.blocks()
    return EmulatedBoard(blocks, model and model.device_bytes(), unit_known=recording.unit_known)


def emulated_link(
    path: Path, options: RecordingOptions, model_path: Path | None, speed: float
) -> tuple[Link, Emulation]:
    """What the monitor needs in order to watch a recording."""
    model = RollerModel.load(model_path) if model_path else None
    board = board_playing(checked_recording(path, options), model)
    return Link(board), Emulation(str(path), lambda: board.ended, speed)


def predict_on_board(model: RollerModel, recording: Recording) -> Iterator[Result]:
    """As `RollerModel.predict`, but from the frames that the firmware sends."""
    board = board_playing(recording, model)
    link = Link(board)
    while not board.ended:
        for window in link.read():
            if isinstance(window, Window):
                cells = window.measurement[None], window.verdict[None]
                yield from results(str(recording.path), [window.time_s], *cells, model.simulated)


def roll_job(job: simulated.SimulatedJob, model: RollerModel, log_path: Path, views: Sequence[View]) -> None:
    """Monitor a board that rides through a simulated job, and keep its log."""
    board = EmulatedBoard(
        job.blocks(),
        model.device_bytes(),
        nmea=job.nmea,
        nmea_hz=simulated.FIX_HZ,
        temperature=job.temperature,
    )
    settings = JobSettings(
        job_name="Simulated job",
        drum_width_m=simulated.DRUM_WIDTH_M,
        drum_ahead_m=simulated.DRUM_AHEAD_M,
        target_passes=job.job.passes,
    )
    monitor(Link(board), settings, views, log_path, Emulation("simulated job", lambda: board.ended))
