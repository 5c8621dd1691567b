"""The gauge paper's study: every method and size, trained many times on random 60/20/20 splits."""

from dataclasses import dataclass
from time import process_time

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from rollwise.errors import RollwiseError
from rollwise.gauge.calibration import Calibration
from rollwise.gauge.networks import PRECISION, two_layers
from rollwise.gauge.pairs import Pairs, Scaling, rms
from rollwise.gauge.scales import kg_m3_per
from rollwise.nn import METHODS, Method
from rollwise.progress import Progress, silent

SIZES = range(3, 31)
SPLITS = "train", "validation", "test"
MIN_ROWS = 15
MAX_ROWS = 20_000
PARALLEL_FROM_ROWS = 50_000  # over all trainings; less is done before other processes have started


@dataclass(frozen=True)
class Result:
    """Means over the repeats for one method and size."""

    method: str
    hidden: int
    repeats: int
    time_s: float  # of the processor, for one training
    train_rmse: float
    validation_rmse: float
    test_rmse: float
    train_r: float
    validation_r: float
    test_r: float
    raw_test_rmse: float  # the uncorrected gauge, on the same test rows
    raw_test_r: float
    test_rmse_sd: float  # between repeats
    best_test_rmse: float


@dataclass(frozen=True)
class Study:
    results: list[Result]
    unit: str | None  # of every RMSE: the table's
    pairs: int
    whole_lots: bool
    simulated: bool


def sweep(
    calibration: Calibration,
    repeats: int = 100,
    seed: int = 0,
    sizes: range = SIZES,
    progress: Progress = silent,
) -> Study:
    """Pairs that lack an input are left out."""
    pairs = calibration.pairs[np.isfinite(calibration.pairs.inputs.sum(axis=1))]
    to_unit = np.ones(pairs.inputs.shape[1])
    to_unit[0] = 1 / kg_m3_per(calibration.unit)
    pairs = Pairs(pairs.inputs * to_unit, pairs.reference * to_unit[0], pairs.lots)
    if not MIN_ROWS <= len(pairs) <= MAX_ROWS:
        raise RollwiseError(
            f"A sweep takes {MIN_ROWS} to {MAX_ROWS:,} complete pairs, and there are {len(pairs):,}. "
            "`rollwise train gauge` takes fewer and more."
        )
    # The largest first, so that no core is left alone with one at the end.
    cases = [(method, hidden) for hidden in reversed(sizes) for method in METHODS]
    worth_processes = len(cases) * repeats * len(pairs) > PARALLEL_FROM_ROWS
    parallel = Parallel(min(cpu_count(), len(cases)) if worth_processes else 1, return_as="generator")
    results = []
    for result in parallel(delayed(_study)(pairs, *case, repeats, seed) for case in cases):
        results.append(result)
        progress(len(results), len(cases))
    results.sort(key=lambda result: (METHODS.index(result.method), result.hidden))
    return Study(results, calibration.unit, len(pairs), _has_lots(pairs), calibration.simulated)


def _has_lots(pairs: Pairs) -> bool:
    return 5 <= pairs.lot_count < len(pairs)


def _split(pairs: Pairs, rng: np.random.Generator) -> list[np.ndarray]:
    """Training, validation and test rows, in whole lots where there are five or more."""
    folds = pairs.folds(5, rng) if _has_lots(pairs) else rng.permutation(len(pairs)) % 5
    return [np.flatnonzero(rows) for rows in (folds < 3, folds == 3, folds == 4)]


def _study(pairs: Pairs, method: Method, hidden: int, repeats: int, seed: int) -> Result:
    with threadpool_limits(1):
        runs = np.array([_run(pairs, method, hidden, (seed, repeat)) for repeat in range(repeats)])
    test_rmse = runs[:, 3]
    return Result(
        method, hidden, repeats, *np.append(runs.mean(axis=0), [test_rmse.std(), test_rmse.min()]).tolist()
    )


def _run(pairs: Pairs, method: Method, hidden: int, seed: tuple[int, int]) -> list[float]:
    """Time, three RMSEs, three Rs and the raw gauge's two. All methods and sizes share their splits."""
    learned, checked, tested = parts = _split(pairs, np.random.default_rng(seed))
    seen = pairs[learned]
    inputs = Scaling(seen).standard(pairs.inputs).astype(PRECISION)
    mean, scale = seen.reference.mean(), seen.reference.std() or 1.0
    targets = (pairs.reference - mean) / scale
    started_s = process_time()
    network = two_layers(inputs, targets, learned, checked, method, hidden, (*seed, hidden))
    time_s = process_time() - started_s
    estimates = mean + scale * network.scores(inputs)[:, 0]
    errors, correlations = zip(
        *(_score(estimates[rows], pairs.reference[rows]) for rows in parts), strict=True
    )
    return [time_s, *errors, *correlations, *_score(pairs.reading[tested], pairs.reference[tested])]


def _score(estimates: np.ndarray, reference: np.ndarray) -> tuple[float, float]:
    """RMSE and Pearson's R, which is taken as 0 where either side is constant."""
    first, second = estimates - estimates.mean(), reference - reference.mean()
    spread = (first @ first * (second @ second)) ** 0.5
    return rms(estimates - reference), float(first @ second / spread) if spread else 0.0
