"""Job logs to report on."""

import html
import re

import numpy as np

from rollwise.device.link import Link
from rollwise.job.live import Emulation, monitor
from rollwise.job.log import LogWriter, read_log
from rollwise.job.nmea import Fix
from rollwise.job.report import write_report
from rollwise.job.settings import JobSettings
from rollwise.job.survey import survey
from rollwise.roller.card import ModelCard
from rollwise.roller.model import RollerModel
from rollwise.sim import job as sim
from rollwise.sim.board import EmulatedBoard
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v
from tests.report.tracks import NO_WINDOWS, START_S, fixes_along

CARD = ModelCard(
    "0123456789ab", "default", False, "Marshall", 2400.0, [95, 96, 97], 96, None, 2, "lanes", 0.94, 0.2
)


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


def percent_windows(percents, start_s=START_S):
    """Windows as CARD's model would judge these percents. NaN is no vibration, and 0 is too soft to judge."""
    percents = np.asarray(percents, float)
    measurements = np.zeros((len(percents), m.SIZE), np.int16)
    measurements[:, m.FREQUENCY_CHZ], measurements[:, m.AMPLITUDE] = 5000, 13 * m.LOG_ONE
    measurements[:, m.DRUM : m.SIZE] = -10 * m.LOG_ONE
    measurements[:, m.drum_cell(2)] = np.where(percents > 95, -3, -6) * m.LOG_ONE
    verdicts = np.zeros((len(percents), v.SIZE), np.int16)
    given = percents > 0
    verdicts[:, v.REASON] = np.select([given, percents == 0], [0, v.SPECTRUM_OUTSIDE], v.VIBRATION_OFF)
    verdicts[given, v.LEVEL] = np.digitize(percents[given], CARD.edges_percent) + 1
    verdicts[given, v.PERCENT_X100] = np.rint(100 * percents[given])
    verdicts[given, v.BAND] = np.where(percents[given] < 96, v.UNDER_TARGET, v.ON_TARGET)
    verdicts[given, v.SMOOTHED] = 1
    return start_s + 0.25 + np.arange(len(percents)) / 4, measurements, verdicts


def write_log(path, fixes=(), windows=NO_WINDOWS, card=CARD, **settings):
    with LogWriter(path, JobSettings(**settings), card) as log:
        for row in zip(*windows, strict=True):
            log.add_window(*row)
        for second_s in windows[0][::4]:
            log.add_temperature(second_s, 100.0)
        for fix in fixes:
            log.add_fix(Fix(*fix.tolist()))
    return path


def rolling(path, points, percent_at, start_s=START_S, **settings):
    """A log of these points, ten a second, on a mat whose compaction is a function of the place."""
    places = np.interp(np.arange(0, len(points) - 1, 2.5), np.arange(len(points)), points)
    windows = percent_windows(percent_at(places), start_s)
    return write_log(path, fixes_along(points, start_s=start_s), windows, **settings)


def report_on(*paths, **options):
    day = survey([read_log(path) for path in paths], **options)
    return day, write_report(day, paths[0].parent / "out")


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.read_text(encoding="utf-8"))).split())
