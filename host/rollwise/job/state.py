"""What the monitor knows at this moment, and the views that it hands this to."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from rollwise.job.log import Event, JobLog
from rollwise.job.nmea import Fix
from rollwise.job.settings import JobSettings
from rollwise.roller.card import ModelCard
from rollwise.roller.results import Result
from rollwise_fw.core import verdict as v

TREND_WINDOWS = 240  # a minute


@dataclass
class State:
    """Times named `_at` are of time.monotonic()."""

    settings: JobSettings
    source: str  # the port, or the recording
    emulated: bool = False
    card: ModelCard | None = None
    greeted: bool = False
    result: Result | None = None
    reason: int = v.LEVEL_GIVEN
    band: int = 0
    result_at: float = -math.inf
    trend: deque[Result] = field(default_factory=lambda: deque(maxlen=TREND_WINDOWS))
    fix: Fix | None = None  # None while no receiver has been heard
    fix_at: float = -math.inf
    surface_c: float | None = None  # None once it is old
    cold: bool = False
    lost_frames: int = 0
    lost_samples: int = 0
    restarts: int = 0
    # By subject: link, board, receiver, clock, log. A subject leaves when it is well again.
    problems: dict[str, str] = field(default_factory=dict)


@dataclass
class News:
    """What came since the views were last told."""

    results: list[Result] = field(default_factory=list)
    windows: list[tuple[float, np.ndarray, np.ndarray]] = field(default_factory=list)  # with UTC first
    fixes: list[Fix] = field(default_factory=list)
    temperatures: list[tuple[float, float]] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


class View:
    def restore(self, log: JobLog) -> None:
        """Called first, when the monitor goes on with a log that holds something."""

    def update(self, state: State, news: News) -> None:
        """Called several times a second, also when nothing came."""
