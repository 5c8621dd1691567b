"""Job logs to report on."""

from rollwise.device.link import Link
from rollwise.job.live import Emulation, monitor
from rollwise.job.settings import JobSettings
from rollwise.roller.model import RollerModel
from rollwise.sim import job as sim
from rollwise.sim.board import EmulatedBoard


def log_through_the_firmware(simulated, path, **settings):
    model = RollerModel.load("demo").device_bytes()
    board = EmulatedBoard(simulated.blocks(), model, nmea=simulated.nmea, temperature=simulated.temperature)
    settings = JobSettings(
        drum_width_m=sim.DRUM_WIDTH_M,
        drum_ahead_m=sim.DRUM_AHEAD_M,
        target_passes=simulated.job.passes,
        **settings,
    )
    monitor(Link(board), settings, [], path, Emulation("job", lambda: board.ended))
    return path
