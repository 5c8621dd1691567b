"""Gauge correction: accuracy on held-out lots, the solver's digits, and speed beside its peers."""

import contextlib
import io
import os
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from rollwise.gauge import GaugeModel
from rollwise.gauge.networks import paper_network
from rollwise.gauge.pairs import Pairs, Scaling, rms
from rollwise.nn import Method
from tools.bench import gauge_data as data
from tools.bench.nist import regressions
from tools.bench.running import rollwise
from tools.bench.targets import show


def kentucky(folder: Path) -> None:
    print("Kentucky, RMSE in kg/m3")
    for (gauge, reference), best in data.KENTUCKY_BEST.items():
        pairs, name = data.kentucky(folder, gauge, reference), f"gauge {gauge.upper()}, {reference}"
        rmse, coverage, methods = data.held_out_auto(pairs, pairs.lots)
        show(
            f"{name}, each lot held out: {rmse:.1f} {dict(Counter(methods))}",
            f"{1.03 * best:.1f}",
            rmse <= 1.03 * best,
        )
        show(f"{name}, coverage {coverage:.1%}", "85-95%", 0.85 <= coverage <= 0.95)
        auto, offset, line = data.five_cores(pairs, 200)
        show(
            f"{name}, five cores: {auto:.1f}",
            f"offset {offset:.1f} and line {line:.1f}",
            auto <= min(offset, line),
        )


def simulated() -> None:
    unseen, scores = data.simulated(1000, 2000), []
    for seed in range(10):
        pairs = data.simulated(seed)
        model = GaugeModel.fit(pairs.inputs, pairs.reference, groups=pairs.lots)
        fits = model.predict, data.scikit_learn(pairs, max_iter=2000)
        scores.append(
            [model.card.method == "ensemble", *(rms(fit(unseen.inputs) - unseen.reference) for fit in fits)]
        )
    networks, rmse, peer = np.mean(scores, axis=0)
    figure = f"ten simulated 290-row tables: RMSE {rmse:.2f}, a network chosen in {networks:.0%}"
    show(figure, f"a network, and MLPRegressor's {peer:.2f}", rmse <= peer and networks == 1)


def concrete(pairs: Pairs) -> None:
    folds = pairs.folds(3, np.random.default_rng(0))
    rmse, coverage, methods = data.held_out_auto(pairs, folds)
    peer = data.held_out_scikit_learn(pairs, folds)
    figure = f"concrete: RMSE {rmse:.2f}, coverage {coverage:.1%}, {dict(Counter(methods))}"
    show(figure, f"a network, and MLPRegressor's {peer:.2f}", rmse <= peer and set(methods) == {"ensemble"})


def nist(folder: Path) -> None:
    print("NIST certified regressions, from both starts")
    for hard, name in (False, "lower and average"), (True, "higher"):
        digits = [
            each.digits(start) for each in regressions(folder) if each.hard == hard for start in each.starts
        ]
        show(
            f"{name} difficulty: {len(digits)} fits, the worst with {min(digits):.1f} digits",
            "4",
            min(digits) >= 4,
        )


def pyrenn_network(pairs: Pairs, hidden: int, epochs: int) -> data.Fitted:
    import pyrenn

    scaling, mean, sd = Scaling(pairs), pairs.reference.mean(), pairs.reference.std()
    np.random.seed(0)  # noqa: NPY002 - pyrenn draws its weights from the global generator
    with contextlib.redirect_stdout(io.StringIO()):
        start = pyrenn.CreateNN([pairs.inputs.shape[1], hidden, hidden, 1])
        network = pyrenn.train_LM(scaling.inputs.T, (pairs.reference - mean) / sd, start, k_max=epochs)
    return lambda inputs: mean + sd * pyrenn.NNOut(scaling.standard(inputs).T, network)


def per_fit(fit: Callable[[Pairs], data.Fitted], tables: int) -> np.ndarray:
    """Mean milliseconds, and RMSE on new lots. Every trainer gets 232 rows: the paper's 60 and 20 %."""
    scores, unseen = [], data.simulated(1000, 2000)
    for seed in range(tables):
        pairs, started_s = data.simulated(seed, 232), process_time()
        fitted = fit(pairs)
        scores.append(
            [1000 * (process_time() - started_s), rms(fitted(unseen.inputs).ravel() - unseen.reference)]
        )
    return np.mean(scores, axis=0)


def peers(hidden: int) -> None:
    def ours(method: Method, tables: int) -> np.ndarray:
        return per_fit(lambda pairs: paper_network(pairs, method, hidden, 0).scores, tables)

    def lbfgs(iterations: int) -> np.ndarray:
        options = {"hidden_layer_sizes": (hidden, hidden), "activation": "tanh", "solver": "lbfgs"}
        return per_fit(lambda pairs: data.scikit_learn(pairs, max_iter=iterations, **options), 10)

    def compared(name: str, own: np.ndarray, peer: np.ndarray) -> str:
        figures = (f"{ms:.1f} ms (RMSE {rmse:.2f})" for ms, rmse in (own, peer))
        return f"{hidden}-{hidden}, {name}: {' against '.join(figures)}, {peer[0] / own[0]:.1f}x"

    lbfgs(1)  # its import is no part of a fit
    own, peer = ours("lm", 10), lbfgs(200)
    show(compared("lm and L-BFGS", own, peer), "2x at no higher error", all(own <= peer / [2, 1]))
    print("  " + compared("br and L-BFGS cut to 50 iterations", ours("br", 10), lbfgs(50)))
    own, peer = ours("lm", 2), per_fit(lambda pairs: pyrenn_network(pairs, hidden, 12), 2)
    show(compared("lm and 12 epochs of pyrenn", own, peer), "50x", peer[0] >= 50 * own[0])


def commands(folder: Path) -> None:
    def table(rows: int) -> Path:
        return data.write_simulated(folder / "table.csv", rows)

    print("Commands, wall time")
    model, columns = folder / "gauge.json", data.COLUMNS.split()
    cost = rollwise("train", "gauge", table(150), *columns, "--group", "lot", "--out", model)
    show(f"train gauge, 150 rows: {cost}", "3 s", cost.seconds < 3)
    cost = rollwise("train", "gauge", table(50_000), *columns, "--group", "lot", "--out", model)
    show(f"train gauge, 50,000 rows: {cost}", "60 s, 1 GB", cost.seconds < 60 and cost.peak_mb < 1000)
    print(f"  correct, 50,000 rows: {rollwise('correct', model, table(50_000))}")
    cost = rollwise("sweep", table(290), *columns, "--json")
    show(f"sweep, 8,400 trainings on 290 rows: {cost.seconds:.1f} s", "60 s", cost.seconds <= 60)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(scratch))
    with threadpool_limits(1):
        print("One fit on simulated tables, processor time")
        for hidden in 10, 30:
            peers(hidden)
        print("Nonlinear tables, on lots that training never saw")
        simulated()
        if "ROLLWISE_REFERENCE_DATA" not in os.environ:
            print("Real tables: skipped, since ROLLWISE_REFERENCE_DATA is unset")
            return
        folder = Path(os.environ["ROLLWISE_REFERENCE_DATA"])
        concrete(data.concrete(folder))
        kentucky(folder)
        nist(folder)


if __name__ == "__main__":
    main()
