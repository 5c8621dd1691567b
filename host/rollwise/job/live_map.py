"""The cab display's map: cells kept in tiles, so that a page fetches only the tiles that have changed."""

import base64
import queue
import threading
import time
from itertools import pairwise, takewhile
from typing import Any

import numpy as np

from rollwise import pages
from rollwise.job import log_format
from rollwise.job.grid import CELL_M, Grid
from rollwise.job.log import JobLog
from rollwise.job.mapper import Mapper
from rollwise.job.settings import JobSettings
from rollwise.job.state import News
from rollwise.job.track import Pose
from rollwise.roller.card import ModelCard
from rollwise_fw.core import verdict as v

TILE = 32  # cells a side
TILES_AT_ONCE = 200
RESTORED_AT_ONCE = 20_000  # fixes
IDLE_S = 3.0  # without news for this long, draw what the mapper was still holding back

# A tile is three planes of bytes: level code, passes and degrees C. Zero is not rolled, or not known.
BOUNCED = 255


class LiveMap:
    """Works in a thread of its own, so that restoring a long day never keeps the monitor from the board."""

    def __init__(self) -> None:
        self.drum: Pose | None = None
        self._pass_number = 0  # of the cells that the drum has just crossed
        self._grid = Grid()
        self._mapper: Mapper | None = None
        self._code_bases: dict[tuple, int] = {}
        self._codes = 0
        self._tiles: dict[tuple[int, int], tuple[int, np.ndarray]] = {}  # with a version, the newest last
        self._version = 0
        self._lock = threading.Lock()
        self._work: queue.Queue[JobLog | tuple[JobSettings, ModelCard | None, News] | None] = queue.Queue()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def restore(self, log: JobLog) -> None:
        self._work.put(log)

    def add(self, settings: JobSettings, card: ModelCard | None, news: News) -> None:
        if self.running and (news.windows or news.fixes or news.temperatures):
            self._work.put((settings, card, news))

    def wait(self) -> None:
        """Until all that was given is drawn."""
        while self._work.unfinished_tasks and self.running:
            time.sleep(0.001)

    def close(self) -> None:
        self._work.put(None)

    def changes(self, since: int) -> dict[str, Any]:
        """The tiles that are newer than a version, and the version to ask with next."""
        with self._lock:
            newer = list(takewhile(lambda item: item[1][0] > since, reversed(self._tiles.items())))
            sent = newer[-TILES_AT_ONCE:]
            return {
                "tiles": [[*key, base64.b64encode(planes.data).decode()] for key, (_, planes) in sent],
                "version": sent[0][1][0] if sent else since,
                "more": len(newer) > len(sent),
                "pass": self._pass_number,
                "drum": self.drum and [self.drum.east_m / CELL_M, self.drum.north_m / CELL_M, *self.drum[2:]],
            }

    def level_legend(self, card: ModelCard | None) -> list[tuple[int, int, str, str]]:
        """Rows of lowest code, highest code, colour and label. Later rows win."""
        rows = [(0, BOUNCED, pages.NO_VALUE, "no level"), (BOUNCED, BOUNCED, pages.BLACK, "bouncing")]
        if card:
            colours = pages.level_colours(
                card.edges_percent, card.target_low_percent, card.target_high_percent
            )
            base = self._code_base(card)
            rows += [(base + n, base + n, colour, card.level_name(n)) for n, colour in enumerate(colours, 1)]
        return rows

    def _code_base(self, card: ModelCard | None) -> int:
        """Each scale has its own codes, so an earlier model's levels never show under this one's names."""
        if card is None:
            return 0
        scale = (card.simulated, card.reference, *card.edges_percent)
        with self._lock:
            if scale not in self._code_bases:
                self._code_bases[scale] = self._codes
                self._codes += len(card.edges_percent) + 1
            return self._code_bases[scale]

    def _run(self) -> None:
        while True:
            try:
                work = self._work.get(timeout=IDLE_S)
            except queue.Empty:
                self._finish()
                continue
            if work is None:
                self._finish()
                return
            if isinstance(work, JobLog):
                self._restore(work)
            else:
                self._add(*work)
            self._work.task_done()

    def _add(self, settings: JobSettings, card: ModelCard | None, news: News) -> None:
        windows = [np.array(column) for column in zip(*news.windows, strict=True)]
        utc_s, measurements, verdicts = windows or [np.empty(0), np.empty((0, 0)), np.empty((0, v.SIZE))]
        mapper = self._mapper_for(settings)
        fixes = np.array(news.fixes, log_format.FIX_COLUMNS)
        temperatures = np.array(news.temperatures, log_format.TEMPERATURE_COLUMNS)
        self._draw(
            mapper.feed(fixes, utc_s, measurements, _coded(verdicts, self._code_base(card)), temperatures)
        )
        self.drum = mapper.drum

    def _restore(self, log: JobLog) -> None:
        """In stretches of one part each, which are short enough for the page to fill as we go."""
        bases = np.array([self._code_base(part.card) for part in log.parts])
        verdicts = _coded(log.verdicts, bases[log.window_part])
        stretch = np.arange(len(log.fixes)) // RESTORED_AT_ONCE * len(log.parts) + log.fix_part
        for start, end in pairwise([*np.flatnonzero(np.diff(stretch, prepend=-1)), len(stretch)]):
            span_s = [
                log.fixes["utc_s"][start] if start else -np.inf,
                *log.fixes["utc_s"][end : end + 1],
                np.inf,
            ]
            windows = slice(*np.searchsorted(log.window_utc_s, span_s[:2]))
            temperatures = log.temperatures[slice(*np.searchsorted(log.temperatures["utc_s"], span_s[:2]))]
            rows = log.window_utc_s[windows], log.measurements[windows], verdicts[windows]
            mapper = self._mapper_for(log.parts[log.fix_part[start]].settings)
            self._draw(mapper.feed(log.fixes[start:end], *rows, temperatures))
        self._finish()

    def _mapper_for(self, settings: JobSettings) -> Mapper:
        if self._mapper is None:
            self._mapper = Mapper(settings)
        elif settings.geometry != self._mapper.settings.geometry:
            self._finish()
            self._mapper = self._mapper.followed_by(settings)
        return self._mapper

    def _finish(self) -> None:
        if self._mapper:
            self._draw(self._mapper.finish())
        self.drum = None

    def _draw(self, crossings: np.ndarray) -> None:
        if not len(crossings):
            return
        cells = self._grid.add(crossings)
        self._pass_number = int(np.median(crossings["pass_number"][-20:]))
        values = np.array(
            [
                np.where(cells["reason"] == v.DOUBLE_JUMP, BOUNCED, cells["level"]),
                np.minimum(cells["passes"], 255),
                np.nan_to_num(cells["last_temperature_c"].clip(1, 255)),
            ]
        ).astype(np.uint8)
        (east, column), (north, row) = np.divmod(cells["east"], TILE), np.divmod(cells["north"], TILE)
        order = np.lexsort((east, north))
        starts = np.flatnonzero(np.diff(east[order]) | np.diff(north[order])) + 1
        with self._lock:
            for part in np.split(order, starts):
                key = int(east[part[0]]), int(north[part[0]])
                _, planes = self._tiles.pop(key, (0, np.zeros((3, TILE, TILE), np.uint8)))
                planes[:, row[part], column[part]] = values[:, part]
                self._version += 1
                self._tiles[key] = self._version, planes


def _coded(verdicts: np.ndarray, bases: np.ndarray | int) -> np.ndarray:
    """With each level replaced by its code."""
    coded, codes = verdicts.copy(), verdicts[:, v.LEVEL] + bases
    coded[:, v.LEVEL] = np.where((verdicts[:, v.LEVEL] > 0) & (codes < BOUNCED), codes, 0)
    return coded
