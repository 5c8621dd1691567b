import numpy as np
import pytest
from scipy.special import softmax

from rollwise.export.onnx_file import float_onnx, quantized_onnx
from rollwise_fw.core.model_file import load
from tests.export.models import MODELS, example, firmware_scores, onnx_outputs


@pytest.mark.parametrize("name", MODELS)
def test_float_onnx_gives_the_models_scores(name):
    predictor, step, _, counts = example(name)
    scores = onnx_outputs(float_onnx(predictor, {}), counts * step)["scores"]
    expected = predictor.scores(counts * step)
    assert scores == pytest.approx(expected, abs=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("name", MODELS)
def test_quantized_onnx_gives_the_firmwares_scores_bit_for_bit(name):
    predictor, step, data, counts = example(name)
    scores = onnx_outputs(quantized_onnx(predictor, {}, step, 1 / 1024), counts * step)["scores"]
    assert np.array_equal(scores * 1024, firmware_scores(load(data).network, counts).astype(np.float32))


def test_a_classifier_also_gives_probabilities():
    predictor, step, _, counts = example("paper")
    outputs = onnx_outputs(float_onnx(predictor, {}), counts * step)
    assert outputs["probabilities"] == pytest.approx(
        softmax(predictor.scores(counts * step), axis=1), abs=1e-4
    )


@pytest.mark.parametrize("missing", [np.nan, np.inf])
def test_a_missing_input_gives_no_number(missing):
    predictor, step, _, _ = example("gauge")
    for model in (float_onnx(predictor, {}), quantized_onnx(predictor, {}, step, 1 / 1024)):
        scores = onnx_outputs(model, [[2250, missing, 8], [2250, 60, 8]])["scores"]
        assert np.isnan(scores[:, 0]).tolist() == [True, False]
