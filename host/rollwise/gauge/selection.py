"""Trying each correction on lots that it has not seen, and choosing one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import stdtrit

from rollwise.errors import RollwiseError
from rollwise.gauge import linear, networks
from rollwise.gauge.pairs import Pairs, Scaling, rms
from rollwise.nn import METHODS, Network, Predictor
from rollwise.progress import Progress

MAX_FOLDS = 12
LARGE_ROWS, LARGE_FOLDS = 500, 5
MIN_ENSEMBLE_ROWS = 40  # below this `auto` does not try one
MIN_NETWORK_ROWS = 10
DEFAULT_HIDDEN = 10  # the paper's best
MAX_HIDDEN = 50
# To displace another, a correction must lower the held-out error by this share,
MIN_GAIN = 0.03
# and with this one-sided confidence. A network has the most ways of beating the line by luck. Once it has
# beaten the line, less is asked of it against the linear model.
OVER_LINE = {"offset": 0.975, "linear": 0.85, "ensemble": 0.975}
ENSEMBLE_OVER_LINEAR = 0.75
NEAR_OFFSET_SLOPE = 0.1

Fitter = Callable[[Pairs], Predictor]


@dataclass(frozen=True)
class Selection:
    method: str
    predictor: Predictor
    errors: np.ndarray  # the chosen method's, each from a fit that did not see the row's lot
    rmse: dict[str, float]  # held out likewise, for every method tried
    by_lot: bool


def select(pairs: Pairs, method: str, hidden: int | None, seed: int, progress: Progress) -> Selection:
    fitters = _candidates(pairs, method, hidden, seed)
    # Without one lot, what is left must still make a fit.
    least = MIN_NETWORK_ROWS // 2 if method in (*METHODS, "ensemble") else 2
    by_lot = least <= len(pairs) - np.bincount(pairs.lots).max() and pairs.lot_count < len(pairs)
    judged = pairs if by_lot else Pairs(pairs.inputs, pairs.reference, np.arange(len(pairs)))
    errors = {"raw": pairs.reference - pairs.reading, **_held_out_errors(judged, fitters, seed, progress)}
    if method == "auto":
        method = _choose(errors, judged)
    scores = {name: rms(values) for name, values in errors.items()}
    return Selection(method, fitters[method](pairs), errors[method], scores, bool(by_lot))


def _candidates(pairs: Pairs, method: str, hidden: int | None, seed: int) -> dict[str, Fitter]:
    rows, width = pairs.inputs.shape
    if hidden is not None and (method not in METHODS or not 1 <= hidden <= MAX_HIDDEN):
        raise RollwiseError(f"--hidden takes 1 to {MAX_HIDDEN} neurons, and needs --method lm, br or scg.")
    fitters: dict[str, Fitter] = {"mean": _mean, "offset": _offset, "line": partial(_plane, used=1)}
    if method == "linear" or (width > 1 and rows >= 2 * width + 3):
        fitters["linear"] = partial(_plane, used=width)
    if method == "ensemble" or (method == "auto" and rows >= MIN_ENSEMBLE_ROWS):
        fitters["ensemble"] = partial(networks.ensemble, seed=seed)
    if method in METHODS:
        hidden = hidden or DEFAULT_HIDDEN
        fitters[method] = partial(networks.paper_network, method=method, hidden=hidden, seed=seed)
    if method == "mean" or method not in ("auto", *fitters):
        raise RollwiseError(
            f"There is no method {method!r}. Choose auto, offset, line, linear, ensemble, lm, br or scg."
        )
    if method in (*METHODS, "ensemble") and rows < MIN_NETWORK_ROWS:
        raise RollwiseError(
            f"A network needs at least {MIN_NETWORK_ROWS} pairs, and there are {rows}. Use --method auto."
        )
    return fitters


def _mean(pairs: Pairs) -> Predictor:
    nothing = Network([np.zeros((pairs.inputs.shape[1], 1))], [np.zeros(1)])
    return Scaling(pairs).predictor(nothing, float(pairs.reference.mean()), 1.0)


def _offset(pairs: Pairs) -> Predictor:
    return linear.offset(pairs).predictor(Scaling(pairs))


def _plane(pairs: Pairs, used: int) -> Predictor:
    scaling = Scaling(pairs)
    return linear.robust_plane(pairs, scaling, used).predictor(scaling)


def _held_out_errors(
    pairs: Pairs, fitters: dict[str, Fitter], seed: int, progress: Progress
) -> dict[str, np.ndarray]:
    folds = pairs.folds(MAX_FOLDS if len(pairs) <= LARGE_ROWS else LARGE_FOLDS, np.random.default_rng(seed))
    errors = {name: np.empty(len(pairs)) for name in fitters}
    count = int(folds.max()) + 1
    for fold in range(count):
        progress(fold, count + 1)  # the final fit is one more
        held = folds == fold
        seen, unseen = pairs[~held], pairs[held]
        for name, fit in fitters.items():
            errors[name][held] = unseen.reference - fit(seen).scores(unseen.inputs)[:, 0]
    return errors


def _choose(errors: dict[str, np.ndarray], pairs: Pairs) -> str:
    """The line is the one to beat, since it leaves the offset only as far as the evidence takes it."""

    def beats(rival: str, holder: str, confidence: float) -> bool:
        return rival in errors and _clearly_better(errors[rival], errors[holder], pairs.lots, confidence)

    slope = linear.robust_plane(pairs, Scaling(pairs), 1).slopes[0]
    # The offset wins a tie with a line that is nearly the same, and needs no test to win by half.
    margin = 1.0 if abs(slope - 1) < NEAR_OFFSET_SLOPE else 0.5
    enough = rms(errors["offset"]) <= margin * rms(errors["line"])
    straight = "offset" if enough or beats("offset", "line", OVER_LINE["offset"]) else "line"
    if beats("ensemble", straight, OVER_LINE["ensemble"]):
        curved = "linear" not in errors or beats("ensemble", "linear", ENSEMBLE_OVER_LINEAR)
        return "ensemble" if curved or rms(errors["linear"]) >= rms(errors[straight]) else "linear"
    return "linear" if beats("linear", straight, OVER_LINE["linear"]) else straight


def _clearly_better(rival: np.ndarray, holder: np.ndarray, lots: np.ndarray, confidence: float) -> bool:
    """A paired t-test over lots, on roots so that one bad lot neither makes nor hides a case."""
    rival_by_lot, holder_by_lot = (np.sqrt(np.bincount(lots, errors**2)) for errors in (rival, holder))
    gains = holder_by_lot - rival_by_lot
    doubt = stdtrit(len(gains) - 1, confidence) * gains.std(ddof=1) / len(gains) ** 0.5
    return bool(gains.mean() > doubt) and rms(rival) < (1 - MIN_GAIN) * rms(holder)
