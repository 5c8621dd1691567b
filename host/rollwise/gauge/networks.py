"""The curved corrections: the paper's single network, and ensembles."""

import numpy as np
from scipy.linalg import block_diag

from rollwise.gauge.linear import robust_plane
from rollwise.gauge.pairs import Pairs, Scaling
from rollwise.nn import Method, Network, Predictor, train

PRECISION = np.float32  # twice as fast, and far finer than any gauge
MEMBERS = 5
MEMBER_SIZES = 8, 8
MEMBER_EPOCHS = 30  # later steps mostly learn the quirks of single lots
MEMBER_ROWS = 8000  # more would barely move so few weights; each member draws its own
PAPER_ROWS = 5000
PAPER_EPOCHS = 200


def paper_network(pairs: Pairs, method: Method, hidden: int, seed: int) -> Predictor:
    """Stopped by a random quarter of the rows: the paper's 20 to 60."""
    scaling = Scaling(pairs)
    inputs = scaling.inputs.astype(PRECISION)
    mean, scale = float(pairs.reference.mean()), float(pairs.reference.std()) or 1.0
    targets = (pairs.reference - mean) / scale
    order = np.random.default_rng(seed).permutation(len(pairs))[:PAPER_ROWS]
    checked, learned = np.split(order, [len(order) // 4])
    network = two_layers(inputs, targets, learned, checked, method, hidden, seed)
    return scaling.predictor(network, mean, scale)


def two_layers(
    inputs: np.ndarray,
    targets: np.ndarray,
    learned: np.ndarray,
    checked: np.ndarray,
    method: Method,
    hidden: int,
    seed: int | tuple[int, ...],
) -> Network:
    """The paper's training, on the rows `learned` until the rows `checked` stop improving."""
    return train(
        inputs[learned],
        targets[learned],
        (hidden, hidden),
        method=method,
        validation=(inputs[checked], targets[checked]),
        seed=seed,
        max_epochs=PAPER_EPOCHS,
    ).network


def ensemble(pairs: Pairs, seed: int) -> Predictor:
    """The mean of several regularised networks, which learn what a line through the reading leaves."""
    scaling = Scaling(pairs)
    inputs = scaling.inputs.astype(PRECISION)
    slope = robust_plane(pairs, scaling, pairs.inputs.shape[1]).outer_slope
    left = pairs.reference - slope * (pairs.reading - pairs.reading.mean())
    mean, scale = float(left.mean()), float(left.std()) or 1.0
    targets = (left - mean) / scale
    rng = np.random.default_rng(seed)
    members = []
    for member in range(MEMBERS):
        rows = rng.permutation(len(pairs))[:MEMBER_ROWS]
        training = train(
            inputs[rows],
            targets[rows],
            MEMBER_SIZES,
            method="br",
            seed=(seed, member),
            max_epochs=MEMBER_EPOCHS,
        )
        members.append(training.network)
    return scaling.predictor(mean_network(members), mean, scale, slope)


def mean_network(members: list[Network]) -> Network:
    """One network that computes the members' mean: they sit side by side, joined only at the ends."""
    first, *middle, last = zip(*(member.weights for member in members), strict=True)
    *hidden_biases, last_biases = zip(*(member.biases for member in members), strict=True)
    return Network(
        [
            np.hstack(first),
            *(np.asarray(block_diag(*layers)) for layers in middle),
            np.vstack(last) / len(members),
        ],
        [*map(np.concatenate, hidden_biases), np.mean(last_biases, axis=0)],
    )
