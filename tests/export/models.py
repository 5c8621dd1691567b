"""Random models, and ways to run them, for the export tests."""

from array import array
from itertools import pairwise

import numpy as np

from rollwise.nn.network import Network, Predictor
from rollwise_fw.core import measurement


def random_network(rng, sizes, size=1.0, **kinds):
    weights = [size * rng.normal(size=shape) / np.sqrt(shape[0]) for shape in pairwise(sizes)]
    return Network(weights, [0.5 * rng.normal(size=width) for width in sizes[1:]], **kinds)


def roller_like(rng, hidden=(8,), bypass=True, outputs=1):
    """Percent compaction from a measurement's cells, of which the first three are unused."""
    size = measurement.SIZE
    network = random_network(rng, (size, *hidden, outputs))
    network.weights[0][:3] = 0
    mean, scale = rng.uniform(-2000, 0, size), rng.uniform(20, 200, size)
    direct = 0.2 * rng.normal(size=(size, outputs)) * (np.arange(size) >= 3)[:, None]
    low, high = np.rint(mean - 3 * scale), np.rint(mean + 3 * scale)
    return Predictor(network, mean, scale, low, high, 95.0, 2.0, direct if bypass else None)


def paper_like(rng, hidden=(40, 20)):
    network = random_network(rng, (500, *hidden, 4), size=4.0, hidden="sigmoid", output="softmax")
    return Predictor(network, rng.uniform(-0.3, 0.3, 500), np.full(500, 0.2), -np.ones(500), np.ones(500))


def gauge_like(rng, hidden=(30, 30), size=1.0, bypass=False):
    mean, scale = np.array([2250.0, 60.0, 8.0]), np.array([60.0, 25.0, 3.0])
    network = random_network(rng, (3, *hidden, 1), size)
    direct = rng.normal(size=(3, 1)) if bypass else None
    return Predictor(network, mean, scale, mean - 2.5 * scale, mean + 2.5 * scale, 2280.0, 55.0, direct)


def usual_inputs(rng, predictor, rows=100, spread=1.0):
    return predictor.input_mean + spread * predictor.input_scale * rng.normal(
        size=(rows, len(predictor.input_mean))
    )


def extreme_counts(rng, inputs, rows=20):
    counts = rng.choice([-32768, 32767, -1, 0, 1], size=(rows, inputs))
    return np.vstack(
        [counts, np.full((2, inputs), [[-32768], [32767]]), rng.integers(-32768, 32768, counts.shape)]
    )


def firmware_scores(network, counts):
    return np.array([list(network.run(array("h", row))) for row in np.asarray(counts, int).tolist()])
