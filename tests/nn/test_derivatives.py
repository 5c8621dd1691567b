import numpy as np
import pytest

from rollwise.nn.backprop import Batch, initial_weights
from rollwise.nn.least_squares import NetworkProblem

CASES = [((3, 1), "linear"), ((3, 5, 2), "linear"), ((40, 5, 4, 3), "softmax"), ((4, 3, 3, 2, 4), "softmax")]


def make(sizes, output, rows=20):
    rng = np.random.default_rng(1)
    targets = rng.normal(size=(rows, sizes[-1]))
    if output == "softmax":
        targets = np.eye(sizes[-1])[targets.argmax(axis=1)]
    return Batch(sizes, output, rng.normal(size=(rows, sizes[0])), targets), initial_weights(sizes, rng)


def differences(function, weights, step=1e-6):
    moves = step * np.eye(len(weights))
    return np.array([(function(weights + move) - function(weights - move)) / (2 * step) for move in moves])


@pytest.mark.parametrize(("sizes", "output"), CASES)
def test_gradient_matches_finite_differences(sizes, output):
    batch, weights = make(sizes, output)
    expected = differences(batch.forward, weights)
    batch.forward(weights)
    assert batch.gradient() == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("sizes", "output"), CASES)
def test_curvature_and_advance_match_plain_passes(sizes, output):
    batch, weights = make(sizes, output)
    direction = np.random.default_rng(2).normal(size=len(weights))
    behind, ahead, here = (batch.forward(weights + distance * direction) for distance in (-1e-4, 1e-4, 0))
    batch.gradient()
    assert batch.curvature(direction) == pytest.approx((behind - 2 * here + ahead) / 1e-8, rel=1e-4)
    assert batch.advance(weights + 1e-4 * direction, 1e-4) == pytest.approx(ahead, rel=1e-12)


@pytest.mark.parametrize("rows", [12, 1500], ids=["more weights than rows", "several blocks of rows"])
@pytest.mark.parametrize("decay", [1e-3, 0.7])
def test_both_forms_solve_the_textbook_equations(rows, decay):
    batch, weights = make((3, 4, 4, 1), "linear", rows)

    def errors(at):
        batch.forward(at)
        return batch.errors[0]

    jacobian = differences(errors, weights).T
    gram, identity = jacobian.T @ jacobian, np.eye(len(weights))
    step = -np.linalg.solve(gram + (0.3 + decay) * identity, jacobian.T @ errors(weights) + decay * weights)
    gamma = len(weights) - decay * np.trace(np.linalg.inv(gram + decay * identity))

    local = NetworkProblem(batch).linearise(weights)
    batch.forward(2 * weights)  # a rejected trial must not disturb it
    assert local.step(0.3, decay) == pytest.approx(step, abs=1e-6)
    assert local.effective_parameters(decay) == pytest.approx(gamma, rel=1e-5)
