import json
import random
import subprocess
from array import array
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rollwise_fw
from rollwise.errors import RollwiseError
from rollwise.export.device_file import device_bytes
from rollwise.export.quantize import quantize, tanh_table
from rollwise_fw.core import network as kernels
from rollwise_fw.core.model_file import load
from tests.export.models import (
    MODELS,
    example,
    extreme_counts,
    firmware_scores,
    gauge_like,
    paper_like,
    roller_like,
    usual_inputs,
)

seeds = st.integers(0, 2**32)


@given(seeds, st.lists(st.integers(1, 24), max_size=3), st.booleans(), st.integers(1, 3))
def test_a_roller_estimate_is_within_two_thousandths_at_any_input(seed, hidden, bypass, outputs):
    rng = np.random.default_rng(seed)
    predictor = roller_like(rng, hidden, bypass, outputs)
    usual = np.rint(usual_inputs(rng, predictor, rows=5, spread=2))
    counts = np.vstack([usual, extreme_counts(rng, usual.shape[1], rows=2)])
    scores = firmware_scores(load(device_bytes(predictor, "roller")).network, counts)
    assert scores / 1024 == pytest.approx(predictor.scores(counts), abs=0.002)


def test_a_classifier_in_int8_picks_the_float_models_class():
    rng = np.random.default_rng(1)
    predictor = paper_like(rng)
    data = device_bytes(predictor, "roller", "paper", input_step=1 / 16384)
    counts = np.rint(usual_inputs(rng, predictor, rows=300).clip(-1, 1) * 16384)
    scores, expected = firmware_scores(load(data).network, counts) / 1024, predictor.scores(counts / 16384)
    assert np.mean(scores.argmax(axis=1) == expected.argmax(axis=1)) >= 0.99
    assert scores == pytest.approx(expected, abs=0.05)
    assert len(data) < 28_000


def test_inputs_may_have_their_own_zero_and_step():
    rng = np.random.default_rng(2)
    predictor = gauge_like(rng, bypass=True)
    zero, step = np.array([2200, 50, 0]), np.array([0.02, 0.01, 0.002])
    counts = np.rint((usual_inputs(rng, predictor) - zero) / step)
    data = device_bytes(predictor, "gauge", input_step=step, input_zero=zero, output_step=0.01)
    expected = predictor.scores(zero + step * counts)
    assert 0.01 * firmware_scores(load(data).network, counts) == pytest.approx(expected, abs=0.02)


def test_tanh_is_within_a_count_everywhere():
    scores = np.concatenate([np.arange(-450_000, 450_000, 37), [-(2**29), 0, 2**29]]).astype("<i4")
    cells = np.zeros(len(scores), "<u2")
    kernels.squash(scores, len(scores), tanh_table().astype("<u2"), cells)
    assert np.abs(cells - 16384.0 - 16384 * np.tanh(scores / 65536)).max() < 1.1


@pytest.mark.parametrize("name", MODELS)
def test_every_layer_matches_its_definition_saturation_included(name):
    predictor, step, data, counts = example(name)
    network = load(data).network
    carried = np.zeros((len(counts), 0))
    for depth, layer in enumerate(quantize(predictor, step, 1 / 1024), 1):
        taps = layer.taps
        tapped = np.clip(counts[:, taps.source] - taps.low, 0, taps.span) * taps.gain - 16384
        weights = layer.digits @ 256.0 ** np.arange(1 - layer.digits.shape[2], 1)
        unit = layer.factor * 2.0 ** (layer.shift - 15)
        expected = np.clip((np.hstack([carried, tapped]) @ weights + layer.bias) * unit, -(2**29), 2**29)

        cut_short = kernels.Network(network.layers[:depth], network.tanh_table, network.input_count)
        scores = firmware_scores(cut_short, counts)
        assert (np.abs(scores - expected) <= 0.5 + 2 * 2.0**layer.shift).all()
        cells = np.zeros(scores.size, "<u2")
        kernels.squash(scores.astype("<i4"), scores.size, network.tanh_table, cells)
        carried = cells.reshape(scores.shape) - 16384.0
    assert name != "worst case" or {scores.min(), scores.max()} == {-(2**29), 2**29}


@pytest.mark.parametrize("name", MODELS)
def test_nothing_carries_over_from_scratch_memory(name):
    _, _, data, counts = example(name)
    network = load(data).network
    first, other, again = firmware_scores(network, counts[[0, -1, 0]])
    assert np.array_equal(first, again)
    for scratch in (network.cells, network.sums, network.hidden_scores, network.scores):
        memoryview(scratch).cast("B")[:] = random.Random(0).randbytes(memoryview(scratch).nbytes)
    assert np.array_equal(firmware_scores(network, counts[[0, -1]]), [first, other])


ON_MICROPYTHON = """
import json, micropython, sys
from array import array
from rollwise_fw.core.model_file import load

def main():
    network = load(open(sys.argv[1], "rb").read()).network
    for row in json.load(open(sys.argv[2])):
        inputs = array("h", row)
        micropython.heap_lock()
        network.run(inputs)[0]
        micropython.heap_unlock()
        print(json.dumps(list(network.scores)))

main()
"""


@pytest.mark.parametrize("name", MODELS)
def test_micropython_gives_the_same_scores_without_allocating(name, micropython, tmp_path):
    _, _, data, counts = example(name)
    (tmp_path / "run.py").write_text(ON_MICROPYTHON)
    (tmp_path / "model").write_bytes(data)
    (tmp_path / "counts").write_text(json.dumps(counts.tolist()))
    printed = subprocess.check_output(
        [micropython, "run.py", "model", "counts"],
        cwd=tmp_path,
        env={"MICROPYPATH": str(Path(rollwise_fw.__file__).parent.parent)},
    )
    assert list(map(json.loads, printed.splitlines())) == firmware_scores(load(data).network, counts).tolist()


def test_too_few_inputs_never_reach_a_kernel():
    with pytest.raises(ValueError, match="too few inputs"):
        load(example("gauge")[2]).network.run(array("h", [1, 2]))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda rng: gauge_like(rng, hidden=(512,)), "at most 511"),
        (lambda rng: gauge_like(rng, hidden=(2,) * 8), "at most 8 layers"),
        (lambda rng: gauge_like(rng, size=1e12), "too large"),
        (lambda rng: replace(gauge_like(rng), output_scale=np.nan), "too large"),
    ],
)
def test_a_model_that_cannot_fit_is_refused(change, said):
    with pytest.raises(RollwiseError, match=said):
        device_bytes(change(np.random.default_rng(0)), "gauge")
