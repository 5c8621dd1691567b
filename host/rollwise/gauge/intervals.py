"""How far a corrected value can be trusted, from the errors on held-out lots."""

from math import ceil

import numpy as np
from scipy.special import ndtri, stdtrit

from rollwise.gauge.card import Spread
from rollwise.gauge.linear import robust_plane
from rollwise.gauge.pairs import Pairs, Scaling, rms
from rollwise.nn import Predictor

COVERAGE = 0.9
NORMAL_HALF_WIDTH = float(ndtri(0.5 + COVERAGE / 2))
MIN_RANKED_ROWS = 30  # fewer errors do not show the shape of their tails
MIN_SD_SHARE = 0.0005  # of the reference: no core is weighed better
# Beyond the calibrated range nothing was measured, so the slope is taken to be this unsure.
OUTER_SLOPE_SD = 0.2


def measure_spread(pairs: Pairs, predictor: Predictor, errors: np.ndarray) -> Spread:
    floor = MIN_SD_SHARE * abs(float(pairs.reference.mean()))
    sd = max(rms(errors), floor)
    widths = NORMAL_HALF_WIDTH * sd
    if len(errors) >= MIN_RANKED_ROWS:
        rank = ceil(COVERAGE * (len(errors) + 1))
        widths = max(float(np.sort(np.abs(errors))[rank - 1]), NORMAL_HALF_WIDTH * floor)
    student = float(stdtrit(_freedom(errors, pairs.lots), 0.5 + COVERAGE / 2))

    # Where the model holds still, the trend that the data showed may well go on.
    scaling = Scaling(pairs)
    followed = 0 if predictor.bypass is None else predictor.bypass[:, 0] * predictor.output_scale
    outer_sd = np.abs(
        robust_plane(pairs, scaling, pairs.inputs.shape[1]).slopes - followed / scaling.input_sd
    )
    outer_sd[0] = np.hypot(outer_sd[0], OUTER_SLOPE_SD)
    return Spread(
        residual_sd=sd,
        half_width=widths * student / NORMAL_HALF_WIDTH,
        outer_half_widths=(NORMAL_HALF_WIDTH * outer_sd).tolist(),
        missing_half_widths=(NORMAL_HALF_WIDTH * _influence(pairs.inputs, predictor)).tolist(),
    )


def _freedom(errors: np.ndarray, lots: np.ndarray) -> float:
    """Satterthwaite's degrees of freedom: errors that whole lots share count once a lot."""
    sizes = np.bincount(lots)
    if not 1 < len(sizes) < len(errors) or not errors.any():
        return len(errors) - 1
    shared = (np.bincount(lots, errors) ** 2 / sizes).sum() / (errors @ errors)
    return 1 / (shared**2 / (len(sizes) - 1) + (1 - shared) ** 2 / (len(errors) - len(sizes)))


def _influence(inputs: np.ndarray, predictor: Predictor) -> np.ndarray:
    """For each input, how far the estimates move when its mean stands in for it."""
    known = predictor.scores(inputs)
    hidden = np.eye(inputs.shape[1], dtype=bool)
    return np.array(
        [rms(predictor.scores(np.where(one, predictor.input_mean, inputs)) - known) for one in hidden]
    )
