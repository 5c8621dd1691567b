"""The roller paper's recipe: 500 log magnitudes, four sigmoid networks, SCG and a random split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rollwise.nn import Predictor, Training, train

NETWORKS = ((40,), (20,), (40, 20), (20, 20, 10))
SPLIT = (0.70, 0.85)  # where the training and the validation windows end


@dataclass(frozen=True)
class PaperRun:
    hidden_sizes: Sequence[int]
    predictor: Predictor
    training: Training
    confusions: dict[str, np.ndarray]  # true levels by given levels, for each part of the random split

    @property
    def name(self) -> str:
        return "-".join(map(str, self.hidden_sizes))

    @property
    def validation_loss(self) -> float:
        return self.training.validation_loss[self.training.best_epoch]

    def accuracy(self, part: str) -> float:
        return float(np.trace(self.confusions[part]) / self.confusions[part].sum())


def confusion_matrix(true_levels: np.ndarray, given_levels: np.ndarray, count: int) -> np.ndarray:
    """True levels by given levels."""
    return np.bincount((true_levels - 1) * count + given_levels - 1, minlength=count**2).reshape(count, count)


def run_paper(
    inputs: np.ndarray, levels: np.ndarray, level_count: int, hidden_sizes: Sequence[int], seed: int
) -> PaperRun:
    """Train one network on windows by 500 inputs. `levels` count from 1."""
    order = np.random.default_rng(seed).permutation(len(inputs))
    parts = np.split(order, [round(share * len(inputs)) for share in SPLIT])
    mean = inputs[parts[0]].mean(axis=0)
    one_hot = np.eye(level_count, dtype=np.float32)[levels - 1]
    fitted, checked = ((inputs[rows] - mean, one_hot[rows]) for rows in parts[:2])
    training = train(*fitted, hidden_sizes, hidden="sigmoid", output="softmax", validation=checked, seed=seed)
    ones = np.ones(inputs.shape[1])
    predictor = Predictor(training.network, mean.astype(float), ones, -ones, ones)
    given = predictor.scores(inputs).argmax(axis=1) + 1
    named = zip(("training", "validation", "test", "all"), [*parts, order], strict=True)
    confusions = {name: confusion_matrix(levels[rows], given[rows], level_count) for name, rows in named}
    return PaperRun(hidden_sizes, predictor, training, confusions)
