"""The stopping rule that all trainers share."""

from collections.abc import Callable, Iterable
from itertools import islice
from math import inf
from typing import NamedTuple

import numpy as np


class Step(NamedTuple):
    weights: np.ndarray
    loss: float  # on the training rows, without any penalty
    effective_parameters: float | None = None


class History(NamedTuple):
    best: Step
    best_epoch: int
    training_loss: list[float]
    validation_loss: list[float]


def run_until_stopped(
    steps: Iterable[Step], validate: Callable[[np.ndarray], float] | None, patience: int, max_epochs: int
) -> History:
    """Stop once `patience` steps in a row fail to better the validation loss, and keep the best step.

    The first step is the starting point, epoch 0. With no validation, the last step is the best.
    """
    training_loss, validation_loss = [], []
    best, best_epoch, lowest = None, 0, inf
    for epoch, step in enumerate(islice(steps, max_epochs + 1)):
        training_loss.append(step.loss)
        if validate is not None:
            validation_loss.append(validate(step.weights))
            if epoch and not validation_loss[-1] < lowest:
                if epoch - best_epoch >= patience:
                    break
                continue
            lowest = validation_loss[-1]
        best, best_epoch = step, epoch
    assert best is not None
    return History(best, best_epoch, training_loss, validation_loss)
