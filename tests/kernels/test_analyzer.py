"""The analyzer's integers against the host's floats, and its faults."""

import random
from array import array
from dataclasses import replace

import numpy as np
import pytest

from rollwise.export.device_file import device_bytes
from rollwise.roller import features
from rollwise.sim.strip import labelled
from rollwise_fw.core import features as kernels
from rollwise_fw.core import measurement as m
from rollwise_fw.core import model_file, self_test
from rollwise_fw.core import verdict as v
from rollwise_fw.core.analyzer import Analyzer
from rollwise_fw.core.spectrum import BINS, INPUT_ONE, Spectrum
from tools.bench import device_data as data


def process(analyzer, drum, cab=None, flags=0, rates_dhz=(data.RATE_DHZ, data.RATE_DHZ)):
    analyzer.process(data.samples(drum), None if cab is None else data.samples(cab), flags, *rates_dhz)
    return np.array(analyzer.measurement, int), list(analyzer.verdict)


def powers(windows):
    return features.power_spectrum(np.array(windows) / m.COUNTS_PER_G)


def drum(hz, half=0.0, second=0.1, rate_hz=m.RATE_HZ):
    phase = 2 * np.pi * hz * np.arange(m.WINDOW) / rate_hz
    wave = np.sin(phase) + half * np.sin(phase / 2) + second * np.sin(2 * phase) + 0.03 * np.sin(5 * phase)
    return data.counts(2048 + 6000 * wave + np.random.default_rng(0).normal(0, 20, m.WINDOW))


def differences(drums, cabs):
    analyzer = Analyzer(None)
    found = [process(analyzer, *both)[0] for both in zip(drums, cabs, strict=True)]
    return np.abs(found - features.measure(powers(drums), powers(cabs), np.zeros(len(drums), int)))


def test_measurements_match_the_floats_from_start_to_stop():
    passes = data.held_out_lane()[::4]
    drums = np.concatenate([data.windows(one.drum_g) for one in passes])
    apart = differences(drums, np.concatenate([data.windows(one.cab_g) for one in passes]))
    assert apart[:, : m.DRUM].max() <= 1
    # A band moves by a whole bin when the position, one step off, falls on the other side of a half.
    assert np.mean(apart.max(axis=1) <= 3) >= 0.97


@pytest.mark.parametrize(("half", "second"), [(0, 0.1), (1.5, 0.1), (2.5, 0.1), (0, 1.5), (0, 2.5)])
def test_the_fundamental_is_chosen_as_the_floats_choose_it(half, second):
    drums = [drum(hz, half, second) for hz in np.arange(19.3, 94, 2.1)]
    assert differences(drums, drums)[:, : m.DRUM].max() <= 1


def test_the_papers_inputs_match_the_floats():
    one, spectrum, inputs = data.held_out_lane()[6], Spectrum(), array("h", bytes(2 * BINS))
    windows = [*data.windows(one.drum_g)[::2], *data.windows(one.cab_g)[::4], np.zeros(m.WINDOW, np.int16)]
    for window, expected in zip(windows, features.paper_inputs(powers(windows)), strict=True):
        spectrum.run(data.samples(window))
        spectrum.paper_inputs(inputs)
        apart = np.abs(np.array(inputs) / INPUT_ONE - expected)
        assert apart.mean() < 0.001
        assert apart.max() < 0.03


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_levels_agree_with_the_float_model_on_a_held_out_lane(recipe):
    classifier, model = data.trained(recipe)
    found, expected = [], []
    for one in data.held_out_lane():
        analyzer = Analyzer(model_file.load(model))
        pairs = zip(data.windows(one.drum_g), data.windows(one.cab_g), strict=True)
        found += [process(analyzer, *both)[1][v.LEVEL] for both in pairs]
        expected += classifier.verdicts(labelled(one, recipe == "paper").windows)[:, v.LEVEL].tolist()
    assert len(set(expected) - {0}) >= 3
    assert np.mean(np.equal(found, expected)) >= 0.99


def test_each_channel_is_read_at_the_true_frequency_through_its_own_rate():
    for rates_hz in ((2060, 1940), (1940, 2060)):
        both = [drum(50, rate_hz=rate_hz) for rate_hz in rates_hz]
        cells, _ = process(Analyzer(None), *both, rates_dhz=[10 * rate_hz for rate_hz in rates_hz])
        assert cells[m.FREQUENCY_CHZ] == pytest.approx(5000, abs=2)
        fifth_order = cells[m.CAB + m.CAB_HALF_ORDERS.index(10)]
        assert fifth_order == pytest.approx(m.LOG_ONE * np.log2(0.03), abs=5)


@pytest.mark.parametrize("value", [0, 2048, -1, 32767, -32768])
def test_a_constant_channel_is_flagged(value):
    analyzer, still = Analyzer(None), np.full(m.WINDOW, value, np.int16)
    cells, verdict = process(analyzer, still, drum(50))
    assert (cells[m.FLAGS], cells[m.AMPLITUDE], verdict[v.REASON]) == (m.DEAD, 0, v.DEAD_SENSOR)
    assert process(analyzer, still, flags=m.GAP)[1][v.REASON] == v.GAP
    assert process(analyzer, drum(50), still)[0][m.FLAGS] == m.NO_CAB


def test_an_absent_cab_leaves_nothing_of_the_last_one():
    analyzer = Analyzer(None)
    for cab, flags in ((None, 0), (drum(50), m.NO_CAB)):
        assert process(analyzer, drum(50), drum(50))[0][m.CAB :].all()
        cells, verdict = process(analyzer, drum(50), cab, flags)
        assert (cells[m.FLAGS], verdict[v.REASON]) == (m.NO_CAB, v.UNCALIBRATED)
        assert not cells[m.CAB :].any()


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_nothing_of_an_earlier_window_or_of_garbage_reaches_a_result(recipe):
    model = model_file.load(data.trained(recipe)[1])
    analyzer, network = Analyzer(model), model.network

    def result(window):
        return process(analyzer, window, window)[0].tolist(), list(network.scores)

    first = result(drum(50))
    assert result(next(data.extremes())) != first
    assert result(drum(50)) == first
    scratch = [analyzer._spectrum.cells, analyzer._spectrum._scratch, analyzer.measurement, analyzer.verdict]
    scratch += [network.cells, network.sums, network.hidden_scores, network.scores]
    for buffer in [*scratch, analyzer._paper_inputs or bytearray(1)]:
        view = memoryview(buffer).cast("B")
        view[:] = random.Random(0).randbytes(len(view))
    assert result(drum(50)) == first


def test_the_recipe_does_not_change_the_measurement():
    plain, paper = Analyzer(None), Analyzer(model_file.load(data.trained("paper")[1]))
    for window in [*data.extremes(), drum(50)]:
        assert np.array_equal(process(plain, window)[0], process(paper, window)[0])


def test_a_model_whose_scores_do_not_fit_its_levels_is_refused():
    classifier = data.trained("paper")[0]
    settings = replace(classifier, recipe="default").settings
    with pytest.raises(ValueError, match="do not match"):
        Analyzer(model_file.load(device_bytes(classifier.predictor, "roller", "paper", settings)))


def test_the_self_tests_answers_are_right_and_it_fails_on_a_wrong_one(monkeypatch):
    assert self_test.passes()
    window = np.array(self_test.window(), np.int16)
    cells = features.measure(powers([window]), None, np.zeros(1, int))[0]
    expected = [cells[m.FREQUENCY_CHZ] * 1.28, *cells[[m.AMPLITUDE, m.TONE, m.drum_cell(2)]]]
    assert list(self_test.KNOWN_ANSWERS[2:6]) == pytest.approx(expected, abs=1.5)
    assert data.spectrum_error_db(Spectrum(), window) <= 0.5
    scale = kernels.scale_levels
    monkeypatch.setattr(kernels, "scale_levels", lambda levels, gain: scale(levels, gain + 1))
    assert not self_test.passes()
