"""Real signals through the paper's features, SCG, quantization and the firmware's kernels.

    python -m tools.bench.cwru

The recordings are of a bearing rig, not a roller: nine faults at four loads, from the Case Western Reserve
University Bearing Data Center, in $ROLLWISE_REFERENCE_DATA/vibration-cwru. Each load is held out in turn.
Networks are trained on the host's float features, and scored on what the firmware makes of int16 samples.
"""

import os
import warnings
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

from rollwise.export.device_file import device_bytes
from rollwise.nn import Predictor, train
from rollwise.roller import features, paper
from rollwise.tables import read_table
from rollwise_fw.core import measurement as m
from rollwise_fw.core.model_file import load
from rollwise_fw.core.spectrum import BINS, INPUT_ONE, Spectrum

TARGET = 0.72
SEEDS = 5
HIDDEN = (40,)


@dataclass(frozen=True)
class Bearings:
    """One row for each window."""

    float_inputs: np.ndarray
    firmware_inputs: list[array]
    faults: np.ndarray  # numbered from 0
    loads: np.ndarray


Trainer = Callable[[np.ndarray, np.ndarray, int], Predictor]


def read_bearings(folder: Path) -> Bearings:
    index = read_table(folder / "index.csv")
    windows_g = [
        sliding_window_view(soundfile.read(folder / name)[0], m.WINDOW)[:: m.HOP]
        for name in index.text("recording")
    ]
    sizes, joined_g = [len(each) for each in windows_g], np.concatenate(windows_g)
    spectrum, firmware_inputs = Spectrum(), []
    for counts in np.rint(joined_g * m.COUNTS_PER_G).astype(np.int16):
        firmware_inputs.append(array("h", bytes(2 * BINS)))
        spectrum.run(array("h", counts.tobytes()))
        spectrum.paper_inputs(firmware_inputs[-1])
    return Bearings(
        features.paper_inputs(features.power_spectrum(joined_g)),
        firmware_inputs,
        np.repeat(np.unique(index.text("label"), return_inverse=True)[1], sizes),
        np.repeat(index.numbers("load_hp"), sizes),
    )


def papers_split(inputs: np.ndarray, faults: np.ndarray, seed: int) -> Predictor:
    """`train roller --recipe paper`: it learns from 70 % of the windows, and another 15 % stop it."""
    return paper.run_paper(inputs, faults + 1, faults.max() + 1, HIDDEN, seed).predictor


def every_window(inputs: np.ndarray, faults: np.ndarray, seed: int) -> Predictor:
    """As scikit-learn trains: on all the windows, with weight decay in place of early stopping."""
    mean, one = inputs.mean(axis=0), np.ones(inputs.shape[1])
    training = train(
        inputs - mean,
        np.eye(faults.max() + 1, dtype=np.float32)[faults],
        HIDDEN,
        hidden="sigmoid",
        output="softmax",
        weight_decay=1e-3,
        seed=seed,
        max_epochs=100,
    )
    return Predictor(training.network, mean.astype(float), one, -one, one)


def held_out(bearings: Bearings, trainer: Trainer, seed: int) -> np.ndarray:
    """The firmware's accuracy, the float model's, and how often they agree: means over the loads."""
    figures = []
    for load_hp in np.unique(bearings.loads):
        held = bearings.loads == load_hp
        predictor = trainer(bearings.float_inputs[~held], bearings.faults[~held], seed)
        network = load(device_bytes(predictor, "roller", "paper", input_step=1 / INPUT_ONE)).network
        on_board = np.array(
            [np.argmax(network.run(bearings.firmware_inputs[row])) for row in held.nonzero()[0]]
        )
        on_host = predictor.scores(bearings.float_inputs[held]).argmax(axis=1)
        truth = bearings.faults[held]
        figures.append([np.mean(on_board == truth), np.mean(on_host == truth), np.mean(on_board == on_host)])
    return np.mean(figures, axis=0)


def scikit_learn(bearings: Bearings, seed: int) -> float:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
    from sklearn.neural_network import MLPClassifier

    peer = MLPClassifier(HIDDEN, activation="logistic", random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return cross_val_score(
            peer, bearings.float_inputs, bearings.faults, groups=bearings.loads, cv=LeaveOneGroupOut()
        ).mean()


def main() -> None:
    if "ROLLWISE_REFERENCE_DATA" not in os.environ:
        print("CWRU bearings: skipped, since ROLLWISE_REFERENCE_DATA is unset")
        return
    bearings = read_bearings(Path(os.environ["ROLLWISE_REFERENCE_DATA"], "vibration-cwru"))
    print(f"CWRU bearings, each load held out, {len(bearings.faults)} windows, mean of {SEEDS} seeds")
    with threadpool_limits(1):
        for name, trainer in (("the paper's split", papers_split), ("every window", every_window)):
            figures = np.array([held_out(bearings, trainer, seed) for seed in range(SEEDS)])
            on_board, on_host, agreement = figures.mean(axis=0)
            print(
                f"  trained on {name}: firmware {on_board:.3f} (worst seed {figures[:, 0].min():.3f}), "
                f"float {on_host:.3f}, agreeing on {agreement:.2%}; "
                f"target {TARGET}: {'met' if on_board >= TARGET else 'MISSED'}"
            )
        print(
            f"  scikit-learn, float: {np.mean([scikit_learn(bearings, seed) for seed in range(SEEDS)]):.3f}"
        )


if __name__ == "__main__":
    main()
