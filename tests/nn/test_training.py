import numpy as np
import pytest
from scipy.special import log_softmax

from rollwise.nn import METHODS, train


def surface(rows, noise_sd, seed):
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(-1.7, 1.7, (rows, 2))
    return inputs, np.sin(2 * inputs[:, 0]) + 0.5 * inputs.prod(axis=1) + rng.normal(0, noise_sd, rows)


@pytest.mark.parametrize("method", METHODS)
def test_learns_a_surface_and_is_repeatable(method):
    first, second = (train(*surface(300, 0.05, 0), (6, 6), method=method, max_epochs=200) for _ in range(2))
    inputs, truth = surface(500, 0, 1)
    assert np.std(first.network.scores(inputs)[:, 0] - truth) < 0.08
    assert first.training_loss == second.training_loss


@pytest.mark.parametrize("method", ["lm", "scg"])
def test_without_hidden_layers_it_is_ridge_regression(method):
    inputs, targets = surface(50, 0.1, 0)
    design = np.column_stack([inputs - inputs.mean(axis=0), np.ones(50)])
    expected = design @ np.linalg.solve(design.T @ design + 50 * 0.2 * np.eye(3), design.T @ targets)
    network = train(inputs, targets, (), method=method, weight_decay=0.2).network
    assert network.scores(inputs)[:, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_stops_after_six_failures_and_restores_the_best_weights(method):
    inputs, targets = surface(40, 0.5, 1)
    done = train(*surface(40, 0.5, 0), (20, 20), method=method, validation=(inputs, targets))
    assert len(done.validation_loss) == len(done.training_loss) == done.best_epoch + 7
    error = np.mean((done.network.scores(inputs)[:, 0] - targets) ** 2)
    assert error == pytest.approx(min(done.validation_loss))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sigmoid_classifier_has_the_loss_that_training_reports(dtype):
    inputs = np.random.default_rng(0).normal(3, 1, (400, 2)).astype(dtype)
    classes = 2 * (inputs[:, 0] > 3) + ((inputs[:, 0] > 3) ^ (inputs[:, 1] > 3))
    done = train(inputs, np.eye(4)[classes], (8, 6), hidden="sigmoid", output="softmax", max_epochs=40)
    scores = done.network.scores(inputs)
    assert np.mean(scores.argmax(axis=1) == classes) > 0.98
    loss = -log_softmax(scores, axis=1)[np.arange(400), classes].mean()
    assert loss == pytest.approx(done.training_loss[-1], abs=1e-5)


@pytest.mark.parametrize("noise_sd", [0.05, 0.3])
def test_bayesian_regularisation_recovers_the_noise(noise_sd):
    done = train(*surface(400, noise_sd, 0), (8, 8), method="br")
    assert done.noise_sd == pytest.approx(noise_sd, rel=0.1)


def test_effective_parameters_level_off():
    def count(neurons):
        runs = (train(*surface(200, 0.2, 0), (neurons, neurons), method="br", seed=seed) for seed in range(3))
        return np.mean([run.effective_parameters for run in runs])

    small, middling, large = map(count, (2, 8, 30))  # of 15, 105 and 1,051 weights
    assert small < 15 < middling < 60
    assert large < 1.3 * middling


def test_wide_correlated_inputs_give_the_network_that_was_trained():
    rng = np.random.default_rng(0)
    inputs = (rng.normal(0, 0.2, (4000, 100)) + rng.normal(2, 1, (4000, 1))).astype(np.float32)
    targets = inputs[:, :50].mean(axis=1) - 0.5 * inputs[:, 50:].mean(axis=1)
    done = train(inputs, targets, (5,), hidden="sigmoid", max_epochs=20)
    error = np.mean((done.network.scores(inputs)[:, 0] - targets) ** 2)
    assert error == pytest.approx(done.training_loss[-1], rel=1e-2)
    assert error < 0.05 * targets.var()
