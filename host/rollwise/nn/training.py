"""One function that trains a network by any of the three methods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from rollwise.nn.backprop import Batch, initial_weights
from rollwise.nn.conditioning import Conditioner
from rollwise.nn.network import Hidden, Network, Output
from rollwise.nn.scg import scaled_conjugate_gradients
from rollwise.nn.stopping import Step, run_until_stopped

Method = Literal["lm", "br", "scg"]
METHODS: tuple[Method, ...] = get_args(Method)
_FIRST_PART, _FIRST_STEPS = 4, 12


@dataclass(frozen=True)
class Training:
    """A trained network. The curves hold one loss an epoch, from epoch 0; `network` is `best_epoch`'s."""

    network: Network
    training_loss: list[float]
    validation_loss: list[float]
    best_epoch: int
    effective_parameters: float | None = None  # these two come from Bayesian regularisation alone
    noise_sd: float | None = None


def train(
    inputs: np.ndarray,
    targets: np.ndarray,
    hidden_sizes: Sequence[int],
    *,
    hidden: Hidden = "tanh",
    output: Output = "linear",
    method: Method = "scg",
    validation: tuple[np.ndarray, np.ndarray] | None = None,
    weight_decay: float = 0.0,
    seed: int | Sequence[int] = 0,
    max_epochs: int = 1000,
    patience: int = 6,
) -> Training:
    """Minimise the mean loss plus `weight_decay` times the sum of squared weights.

    `inputs` is rows by inputs, at a scale near 1; float32 ones are trained on in float32. `targets` is
    rows, or rows by outputs: one-hot for softmax, whose loss is cross-entropy. A linear output's loss is
    squared error. `lm` and `br` need one linear output, and `br` finds its own weight decay.
    With a `validation` pair, training stops after `patience` epochs without a new lowest loss on it.
    """
    targets = targets.reshape(len(inputs), -1)
    if method != "scg" and (output != "linear" or targets.shape[1] != 1):
        raise ValueError(f"{method} trains networks with one linear output; use scg")
    if not (np.isfinite(inputs).all() and np.isfinite(targets).all()):
        raise ValueError("inputs and targets must be finite")
    dtype = np.float32 if inputs.dtype == np.float32 else np.float64
    sizes = inputs.shape[1], *hidden_sizes, targets.shape[1]
    # Softening would change what a penalty on the weights means.
    conditioner = Conditioner(inputs, dtype, soften=method == "scg" and not weight_decay)

    def batch_of(rows: np.ndarray, wanted: np.ndarray) -> Batch:
        return Batch(sizes, output, conditioner.apply(rows), wanted.reshape(len(rows), -1))

    batch = batch_of(inputs, targets)
    rng = np.random.default_rng(seed)
    start = initial_weights(sizes, rng).astype(dtype)
    batch.split(start)[0] *= conditioner.first_weights_scale
    if conditioner.softens:
        # A large set's first steps find only its broad shape, which a part of it shows as well.
        part = rng.permutation(len(inputs))[: len(inputs) // _FIRST_PART]
        steps = scaled_conjugate_gradients(batch_of(inputs[part], targets[part]), start, 0)
        start = run_until_stopped(steps, None, patience, _FIRST_STEPS).best.weights
    validate = None if validation is None else batch_of(*validation).forward
    history = run_until_stopped(_steps(method, batch, start, weight_decay), validate, patience, max_epochs)
    weights, loss, gamma = history.best
    return Training(
        conditioner.network(batch.split(weights), hidden, output),
        history.training_loss,
        history.validation_loss,
        history.best_epoch,
        gamma,
        None if gamma is None else (loss * batch.rows / max(batch.rows - gamma, 1e-3)) ** 0.5,
    )


def _steps(method: Method, batch: Batch, start: np.ndarray, weight_decay: float) -> Iterator[Step]:
    if method == "scg":
        return scaled_conjugate_gradients(batch, start, weight_decay)
    # Imported here because scipy.linalg is slow to load, and running a model does not need it.
    from rollwise.nn.bayes import bayesian_regularisation
    from rollwise.nn.least_squares import NetworkProblem
    from rollwise.nn.lm import levenberg_marquardt

    # Cautious first steps go from smooth fits to detailed ones, so that early stopping has a choice.
    damping = 0.1 * batch.rows
    if method == "br":
        return bayesian_regularisation(NetworkProblem(batch), start, damping)
    return levenberg_marquardt(NetworkProblem(batch), start, damping, weight_decay * batch.rows)
