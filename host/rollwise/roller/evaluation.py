"""Scores of a model on labelled passes. A steady window that is withheld counts as wrong."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.roller.baselines import Baselines
from rollwise.roller.classifier import Classifier
from rollwise.roller.paper import confusion_matrix
from rollwise.roller.results import REASONS
from rollwise.roller.strip import LabelledPass
from rollwise_fw.core import verdict as v


@dataclass(frozen=True)
class PassScore:
    lane: str
    number: int
    label_percent: float
    mean_percent: float | None  # of the estimates


@dataclass(frozen=True)
class Evaluation:
    windows: int  # steady ones
    accuracy: float
    baselines: dict[str, float]  # the accuracy of `pass_count` and `cmv`
    beats_baselines: bool
    confusion: list[list[int]]  # true levels by given levels
    withheld: dict[str, int]  # steady windows, by reason
    rmse_percent: float | None
    interval_coverage: float | None
    passes: list[PassScore]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{**stored, "passes": [PassScore(**score) for score in stored["passes"]]})


def evaluate(trials: Iterable[tuple[Classifier, Baselines, LabelledPass]]) -> Evaluation:
    """Pool the scores of each pass, which comes with the classifier and the baselines to try on it."""
    confusions, errors, covered, scores = [], [], [], []
    withheld: Counter[str] = Counter()
    right = {"pass_count": 0, "cmv": 0}
    for classifier, baselines, one in trials:
        levels, true_level = classifier.levels, int(classifier.levels.of(one.percent))
        verdicts = classifier.verdicts(one.windows)[one.steady].astype(int)
        withheld.update(REASONS[reason] for reason in verdicts[:, v.REASON].tolist() if reason)
        given = verdicts[verdicts[:, v.LEVEL] > 0]
        confusions.append(confusion_matrix(np.full(len(given), true_level), given[:, v.LEVEL], levels.count))
        right["pass_count"] += len(verdicts) * int(levels.of(baselines.by_pass_count(one)) == true_level)
        right["cmv"] += int((levels.of(baselines.by_cmv(one)) == true_level).sum())
        estimated = given[given[:, v.PERCENT_X100] > 0] / 100
        errors.extend(estimated[:, v.PERCENT_X100] - one.percent)
        covered.extend((estimated[:, v.LOW_X100] <= one.percent) & (one.percent <= estimated[:, v.HIGH_X100]))
        mean_percent = round(float(estimated[:, v.PERCENT_X100].mean()), 2) if len(estimated) else None
        scores.append(PassScore(one.lane, one.number, one.percent, mean_percent))

    confusion = np.sum(confusions, axis=0)
    windows = int(confusion.sum()) + withheld.total()
    if not windows:
        raise RollwiseError(
            "No recording holds steady drum vibration. Check the channel (--drum) and the unit."
        )
    return Evaluation(
        windows=windows,
        accuracy=float(np.trace(confusion) / windows),
        baselines={name: count / windows for name, count in right.items()},
        beats_baselines=bool(np.trace(confusion) > max(right.values())),
        confusion=confusion.tolist(),
        withheld=dict(withheld.most_common()),
        rmse_percent=float(np.sqrt(np.mean(np.square(errors)))) if errors else None,
        interval_coverage=float(np.mean(covered)) if errors else None,
        passes=scores,
    )
