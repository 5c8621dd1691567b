"""A day's logs, scored again if need be, and laid on one grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.job.grid import Grid
from rollwise.job.log import MAX_BYTES, JobLog
from rollwise.job.mapper import HOP_S, Mapper
from rollwise.job.projection import Projection
from rollwise.job.settings import JobSettings
from rollwise.job.sweep import CROSSING, cell_keys
from rollwise.progress import Progress, silent
from rollwise.roller.card import ModelCard
from rollwise_fw.core import verdict as v

if TYPE_CHECKING:
    from rollwise.roller.model import RollerModel

MAX_LOGS = 100
MAX_APART_M = 300_000  # one UTM zone serves them all
CROSSINGS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Survey:
    logs: list[JobLog]
    projection: Projection | None  # None when no log holds a position
    crossings: np.ndarray  # in order of time; `roller` is an index into `logs`, and altitudes are the mat's
    cells: np.ndarray  # in order of `cell_keys`
    cards: list[ModelCard]  # of the models that gave the levels, the latest last
    rescored: bool

    @property
    def settings(self) -> JobSettings:
        """The job's name and its targets are those of the first log."""
        return self.logs[0].settings

    @property
    def card(self) -> ModelCard | None:
        return self.cards[-1] if self.cards else None

    @property
    def target_passes(self) -> int:
        return self.settings.passes_wanted(self.card)

    @property
    def simulated(self) -> bool:
        return any(card.simulated for card in self.cards)

    @property
    def levels_agree(self) -> bool:
        """Whether a level's number means the same under every model."""
        meanings = {
            (card.reference, *card.edges_percent, card.target_low_percent, card.target_high_percent)
            for card in self.cards
        }
        return len(meanings) == 1


def survey(
    logs: Sequence[JobLog],
    model: "RollerModel | None" = None,
    corrections: dict[str, Any] | None = None,
    lift: int | None = None,
    progress: Progress = silent,
) -> Survey:
    """`corrections` replace fields of every log's settings. `lift` picks one, if the logs hold several."""
    _check(logs)
    logs = [_corrected(log, corrections or {}) for log in _one_lift(logs, lift)]
    if model:
        logs = [_rescored(log, model) for log in logs]
    projection = _projection(logs)
    pieces = [np.empty(0, CROSSING)]
    for index, log in enumerate(logs):
        for piece in _crossings(log, projection):
            piece["roller"] = index
            pieces.append(piece)
        progress(index + 1, len(logs) + 1)
    crossings = np.concatenate(pieces)
    pieces.clear()
    if len(logs) > 1:
        crossings = crossings[np.argsort(crossings["utc_s"], kind="stable")]
    grid = Grid()
    for start in range(0, len(crossings), CROSSINGS_AT_ONCE):
        grid.add(crossings[start : start + CROSSINGS_AT_ONCE])
    cells = grid.cells()
    cards = list({card.id: card for log in logs for card in log.cards}.values())
    return Survey(logs, projection, crossings, cells[np.argsort(cell_keys(cells))], cards, model is not None)


def check_size(paths: Sequence[Path]) -> None:
    """Refuse too much before any of it is read."""
    if len(paths) > MAX_LOGS or sum(path.stat().st_size for path in paths if path.is_file()) > MAX_BYTES:
        raise RollwiseError(
            f"A report takes up to {MAX_LOGS} logs and {MAX_BYTES / 1e9:g} GB in all. Give fewer at once."
        )


def _check(logs: Sequence[JobLog]) -> None:
    for log in logs:
        if not len(log.window_utc_s) and not len(log.fixes):
            raise RollwiseError(
                f"{log.path} holds no windows and no positions, so there is nothing to report. "
                "Check the board with `rollwise doctor`."
            )

    def beginning(log: JobLog) -> tuple:
        rows = (log.window_utc_s, log.measurements, log.fixes)
        return (log.parts[0].settings.machine_name, *(column[:1].tobytes() for column in rows))

    for first, second in combinations(logs, 2):
        if beginning(first) == beginning(second):
            raise RollwiseError(
                f"{first.path} and {second.path} hold the same rolling, whose passes would count twice. "
                "Give only the longer one."
            )


def _one_lift(logs: Sequence[JobLog], lift: int | None) -> list[JobLog]:
    """Passes on different lifts lie over each other, and must not add up."""
    used = [np.union1d(log.window_part, log.fix_part) for log in logs]
    lifts = {log.parts[index].settings.lift for log, parts in zip(logs, used, strict=True) for index in parts}
    if lift not in lifts and (lift is not None or len(lifts) > 1):
        found = " and ".join(f"lift {number}" for number in sorted(lifts))
        raise RollwiseError(f"The logs hold {found}, and a report covers one. Choose it with --lift.")
    return [part for log in logs if (part := log.of_lift(lift or min(lifts)))]


def _corrected(log: JobLog, corrections: dict[str, Any]) -> JobLog:
    parts = [part._replace(settings=replace(part.settings, **corrections)) for part in log.parts]
    return replace(log, parts=parts)


def _rescored(log: JobLog, model: "RollerModel") -> JobLog:
    if log.missing_cells:
        raise RollwiseError(
            f"{log.path} lacks {', '.join(log.missing_cells)}, which this release's models read. "
            "Report it without --model."
        )
    # Smoothing must not reach across windows that were never received.
    breaks = np.flatnonzero(np.diff(log.window_utc_s) > 1.5 * HOP_S) + 1
    stretches = [model.score(rows) for rows in np.split(log.measurements, breaks) if len(rows)]
    verdicts = np.concatenate([log.verdicts[:0], *stretches])
    # No model can make good what a board measured after it had failed its self-test.
    untrusted = log.verdicts[:, v.REASON] == v.SELF_TEST_FAILED
    verdicts[untrusted] = log.verdicts[untrusted]
    return replace(log, verdicts=verdicts, parts=[part._replace(card=model.card) for part in log.parts])


def _projection(logs: Sequence[JobLog]) -> Projection | None:
    middles = {}
    for log in logs:
        known = np.flatnonzero(np.isfinite(log.fixes["latitude_deg"]))
        if len(known):
            fix = log.fixes[known[np.argsort(log.fixes["longitude_deg"][known])[len(known) // 2]]]
            middles[log.path] = fix["latitude_deg"], fix["longitude_deg"]
    if not middles:
        return None
    paths, places = list(middles), np.array(list(middles.values()))
    projection = Projection.around(*places[0])
    points_m = projection.to_metres(places[:, 0], places[:, 1])
    for path, point_m in zip(paths, points_m, strict=True):
        if not np.hypot(*(point_m - points_m[0])) < MAX_APART_M:
            raise RollwiseError(
                f"{path} lies more than {MAX_APART_M // 1000} km from {paths[0]}. Report each job apart."
            )
    return projection


def geometries(log: JobLog) -> list[JobSettings]:
    """One for each size and place of the drum that the log's track was drawn with, the earliest first."""
    parts = log.fix_part[np.sort(np.unique(log.fix_part, return_index=True)[1])]
    return list({log.parts[part].settings.geometry: log.parts[part].settings for part in parts}.values())


def _crossings(log: JobLog, projection: Projection | None) -> list[np.ndarray]:
    """A new track starts wherever the drum's size or place was changed."""
    shapes = [part.settings.geometry for part in log.parts]
    shape = np.array([shapes.index(each) for each in shapes])[log.fix_part]
    pieces, mapper = [], None
    for start, end in pairwise([*np.flatnonzero(np.diff(shape, prepend=-1)), len(shape)]):
        fixes = log.fixes[start:end]
        span_s = fixes["utc_s"][[0, -1]] + [-5, 5]
        windows = slice(*np.searchsorted(log.window_utc_s, span_s))
        temperatures = log.temperatures[slice(*np.searchsorted(log.temperatures["utc_s"], span_s))]
        settings = log.parts[shape[start]].settings
        mapper = mapper.followed_by(settings) if mapper else Mapper(settings, projection)
        rows = log.window_utc_s[windows], log.measurements[windows], log.verdicts[windows]
        for piece in mapper.feed(fixes, *rows, temperatures), mapper.finish():
            piece["altitude_m"] -= settings.antenna_height_m
            pieces.append(piece)
    return pieces
