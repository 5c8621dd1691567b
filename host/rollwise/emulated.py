"""Whole recordings and jobs through the emulated board, at full speed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rollwise.device.link import Link
from rollwise.device.messages import Window
from rollwise.job.live import Emulation, monitor
from rollwise.job.settings import JobSettings
from rollwise.job.state import View
from rollwise.roller.model import RollerModel
from rollwise.roller.recordings import Recording
from rollwise.roller.results import Result, results
from rollwise.sim import job as simulated
from rollwise.sim.board import EmulatedBoard


def predict_on_board(model: RollerModel, recording: Recording) -> Iterator[Result]:
    """As `RollerModel.predict`, but from the frames that the firmware sends."""
    model.check_rate(recording)
    board = EmulatedBoard(recording.blocks(), model.device_bytes(), unit_known=recording.unit_known)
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
