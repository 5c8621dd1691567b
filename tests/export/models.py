"""Random models, and ways to run them, for the export tests."""

from array import array
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import onnx
import onnxruntime

from rollwise.export.device_file import device_bytes
from rollwise.nn.network import Network, Predictor
from rollwise_fw.core import measurement
from rollwise_fw.core.network import MAX_CELLS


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


def constant_model(rng):
    """Ignores its inputs, so that it has no taps at all."""
    return replace(gauge_like(rng, hidden=()), network=Network([np.zeros((3, 1))], [np.array([0.25])]))


def worst_case_model(rng):
    """As many cells as a layer may have, all with the largest weight: sums and scores at their limits."""
    signs = np.array([1.0, -1.0])
    weights = [np.full((MAX_CELLS, 1), 50.0) * signs, np.array([[3e5, -3e5], [-3e5, 3e5]])]
    ones = np.ones(MAX_CELLS)
    return Predictor(
        Network(weights, [400 * signs, signs]), 0 * ones, 16384 * ones, -16384 * ones, 16384 * ones
    )


# Name: (maker, what an input count is worth).
MODELS = {
    "linear": (partial(roller_like, hidden=(), bypass=False), 1.0),
    "linear with bypass": (partial(roller_like, hidden=()), 1.0),
    "tanh with bypass": (partial(roller_like, outputs=2), 1.0),
    "paper": (paper_like, 1 / 16384),
    "deep paper": (partial(paper_like, hidden=(20, 20, 10)), 1 / 16384),
    "gauge": (gauge_like, 0.125),
    "steep gauge": (partial(gauge_like, size=10.0, bypass=True), 0.125),
    "constant": (constant_model, 0.125),
    "worst case": (worst_case_model, 1.0),
}


def example(name):
    """A float model, its input step, its device file, and usual and extreme input counts."""
    rng = np.random.default_rng(0)
    make, step = MODELS[name]
    predictor = make(rng)
    usual = np.rint(usual_inputs(rng, predictor, rows=20, spread=1.5) / step).clip(-32768, 32767)
    counts = np.vstack([usual, extreme_counts(rng, usual.shape[1], rows=5)]).astype(int)
    return predictor, step, device_bytes(predictor, "gauge", input_step=step), counts


def onnx_outputs(model, inputs):
    onnx.checker.check_model(onnx.load_from_string(model), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, {"inputs": np.asarray(inputs, np.float32)}), strict=True))
