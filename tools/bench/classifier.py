"""The roller paper's 500-40-20-4 network: time to one validation loss, beside scikit-learn's solvers."""

import warnings
from collections.abc import Iterator
from math import inf
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from rollwise.nn import Training, train
from rollwise.sim.strip import labelled, simulate_strip

HIDDEN = 40, 20
EDGES_PERCENT = 95, 96, 97
SEEDS = 3
LIMIT_S = 4.0  # for each run of a peer
TARGET = 2


class Rows(NamedTuple):
    inputs: np.ndarray
    levels: np.ndarray


def split_strip() -> tuple[Rows, Rows]:
    """The paper's 70 and 15 % of pooled windows. They are centred, which helps the peers most."""
    passes = [labelled(one, paper=True) for one in simulate_strip(0)]
    channels = [(channel[one.steady], one.percent) for one in passes for channel in one.windows.paper_inputs]
    inputs = np.concatenate([windows for windows, _ in channels])
    levels = np.concatenate(
        [np.full(len(windows), np.digitize(percent, EDGES_PERCENT)) for windows, percent in channels]
    )
    order = np.random.default_rng(0).permutation(len(levels))
    learned, checked, _ = np.split(order, [round(0.7 * len(order)), round(0.85 * len(order))])
    inputs -= inputs[learned].mean(axis=0)
    return Rows(inputs[learned], levels[learned]), Rows(inputs[checked], levels[checked])


def ours(learned: Rows, checked: Rows, seed: int, epochs: int = 1000) -> tuple[float, Training]:
    one_hot, started_s = np.eye(4, dtype=np.float32), process_time()
    validation = checked.inputs, one_hot[checked.levels]
    training = train(
        learned.inputs,
        one_hot[learned.levels],
        HIDDEN,
        hidden="sigmoid",
        output="softmax",
        validation=validation,
        seed=seed,
        max_epochs=epochs,
    )
    return process_time() - started_s, training


def fits(learned: Rows, seed: int, **options: Any) -> Iterator[tuple[float, MLPClassifier]]:
    """A peer after more and more training, with the seconds that it took to get there."""
    peer, spent_s = MLPClassifier(HIDDEN, activation="logistic", random_state=seed, **options), 0.0
    iterations = 50
    while spent_s < LIMIT_S:
        started_s = process_time()
        if options["solver"] == "lbfgs":  # it cannot be resumed
            peer.set_params(max_iter=iterations).fit(*learned)
            spent_s, iterations = process_time() - started_s, iterations + 25
        else:
            peer.partial_fit(*learned, classes=range(4))
            spent_s += process_time() - started_s
        yield spent_s, peer


def main() -> None:
    learned, checked = split_strip()
    print(f"500-40-20-4 on {len(learned.levels):,} simulated windows, processor time, {SEEDS} seeds")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        ratio = float(np.median([race(learned, checked, seed) for seed in range(SEEDS)]))
    print(f"  median {ratio:.1f}x; target {TARGET}x: {'met' if ratio >= TARGET else 'MISSED'}")


def race(learned: Rows, checked: Rows, seed: int) -> float:
    """To the lowest loss that both sides reach. The peers are not charged for their validation."""
    whole_s, training = ours(learned, checked, seed)
    peers = {
        "L-BFGS": fits(learned, seed, solver="lbfgs"),
        "Adam": fits(learned, seed, solver="adam", learning_rate_init=0.005),
        "SGD": fits(learned, seed, solver="sgd", learning_rate_init=0.1),
    }
    curves = {
        name: [
            (spent_s, float(log_loss(checked.levels, peer.predict_proba(checked.inputs))))
            for spent_s, peer in runs
        ]
        for name, runs in peers.items()
    }
    goal = max(min(training.validation_loss), min(loss for curve in curves.values() for _, loss in curve))
    peer_s, name = min(
        (next((spent_s for spent_s, loss in curve if loss <= goal), inf), name)
        for name, curve in curves.items()
    )
    epochs = next(epoch for epoch, loss in enumerate(training.validation_loss) if loss <= goal)
    own_s = ours(learned, checked, seed, epochs)[0]
    print(
        f"  to a loss of {goal:.3f}: SCG {own_s:.2f} s, {name} {peer_s:.2f} s, {peer_s / own_s:.1f}x "
        f"(SCG stops by itself at {min(training.validation_loss):.3f}, after {whole_s:.2f} s)"
    )
    return peer_s / own_s


if __name__ == "__main__":
    main()
