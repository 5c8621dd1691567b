"""A fitted network with all that the judge needs, and the running of it over windows in floats."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np

from rollwise.nn.network import Predictor
from rollwise.roller.estimator import HARMONICS
from rollwise.roller.levels import Levels
from rollwise.roller.limits import CELL_NAMES, Limits
from rollwise.roller.windows import Windows
from rollwise_fw.core import judge
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v

Recipe = Literal["default", "paper"]
NO_UPPER_TARGET_X100 = 30000


@dataclass(frozen=True)
class Classifier:
    recipe: Recipe
    predictor: Predictor
    levels: Levels
    limits: Limits
    margins_percent: Sequence[float]  # for each level, half the width of the 90 % interval
    needs_cab: bool = False

    @property
    def settings(self) -> list[int]:
        settings = judge_settings(self.recipe, self.levels, self.limits, self.margins_percent, self.needs_cab)
        settings[judge.NEEDS_LIFT_OFF] = int(not (self._reads_wide_spectrum or self.needs_cab))
        return settings

    @property
    def _reads_wide_spectrum(self) -> bool:
        return self.recipe == "paper" or bool(self.predictor.network.weights[0][m.FLOOR].any())

    @property
    def needed_rate_hz(self) -> float:
        """The sample rate whose anti-alias filter passes every line that the network reads."""
        if self._reads_wide_spectrum:
            return m.RATE_HZ
        return 2.3 * HARMONICS[-1] * self.limits.frequency_hz[1]

    def verdicts(self, windows: Windows, running: judge.Judge | None = None) -> np.ndarray:
        """One verdict for each window. Pass the same `running` judge to go on from an earlier batch."""
        inputs = windows.paper_inputs[0] if self.recipe == "paper" else windows.measurements
        scores = np.rint(self.predictor.scores(inputs) * judge.SCORE_ONE).astype(np.int32)
        return run_judge(running or judge.Judge(self.settings), windows.measurements, scores)

    def to_json(self) -> dict[str, Any]:
        return {
            "recipe": self.recipe,
            "levels": asdict(self.levels),
            "limits": asdict(self.limits),
            "margins_percent": list(self.margins_percent),
            "needs_cab": self.needs_cab,
            "predictor": self.predictor.to_json(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            stored["recipe"],
            Predictor.from_json(stored["predictor"]),
            Levels(**stored["levels"]),
            Limits(**stored["limits"]),
            stored["margins_percent"],
            stored["needs_cab"],
        )


def judge_settings(
    recipe: Recipe, levels: Levels, limits: Limits, margins_percent: Sequence[float], needs_cab: bool
) -> list[int]:
    head = [0] * judge.HEAD
    head[judge.ESTIMATES] = int(recipe == "default")
    head[judge.SMOOTHING] = judge.MAX_SMOOTHING if recipe == "default" else 1
    head[judge.NEEDS_CAB] = int(needs_cab)
    head[judge.FREQUENCY_LOW_CHZ], head[judge.FREQUENCY_HIGH_CHZ] = _x100(limits.frequency_hz)
    head[judge.TARGET_LOW_X100] = round(100 * levels.target_percent)
    head[judge.TARGET_HIGH_X100] = round(100 * (levels.target_high_percent or 0)) or NO_UPPER_TARGET_X100
    head[judge.EDGE_COUNT] = len(levels.edges_percent)
    envelope = [
        cell for name, bounds in limits.envelope.items() for cell in (CELL_NAMES.index(name), *bounds)
    ]
    return [*head, *_x100(levels.edges_percent), *_x100(margins_percent), *envelope]


def run_judge(running: judge.Judge, measurements: np.ndarray, scores: np.ndarray) -> np.ndarray:
    verdicts = [[0] * v.SIZE for _ in measurements]
    for cells, row, verdict in zip(measurements.tolist(), scores.tolist(), verdicts, strict=True):
        running.judge(cells, row, verdict)
    return np.array(verdicts, np.int16).reshape(-1, v.SIZE)


def _x100(values: Sequence[float]) -> list[int]:
    return [round(100 * value) for value in values]
