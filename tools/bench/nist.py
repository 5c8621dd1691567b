"""The Levenberg-Marquardt core against NIST's certified nonlinear regressions."""

import re
from collections import deque
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
from numpy import arctan, cos, exp, pi, sin

from rollwise.nn.lm import NormalEquations, levenberg_marquardt

Formula = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _rational(b: np.ndarray, x: np.ndarray) -> np.ndarray:
    above = len(b) // 2 + 1
    return np.polyval(b[:above][::-1], x) / (1 + x * np.polyval(b[above:][::-1], x))


def _enso(b: np.ndarray, x: np.ndarray) -> np.ndarray:
    cycles = (12, b[1], b[2]), b[3:6], b[6:9]
    return b[0] + sum(c * cos(2 * pi * x / period) + s * sin(2 * pi * x / period) for period, c, s in cycles)


# By the start of the file's name.
FORMULAS: dict[str, Formula] = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Chwirut": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": _enso,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss": lambda b, x: (
        b[0] * exp(-b[1] * x) + sum(h * exp(-(((x - m) / w) ** 2)) for h, m, w in (b[2:5], b[5:]))
    ),
    "Hahn1": _rational,
    "Kirby2": _rational,
    "Lanczos": lambda b, x: b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x: b[0] - b[1] * x[0] * exp(-b[2] * x[1]),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
    "Thurber": _rational,
}


class Regression:
    """One of NIST's files, as a problem for the solver."""

    def __init__(self, path: Path) -> None:
        text = path.read_text(encoding="ascii")
        self.name, self.hard = path.stem, "Higher Level" in text
        *self.starts, self.certified, _ = np.loadtxt(re.findall(r"^\s*b\d+ =(.*)$", text, re.M)).T
        y, *x = np.loadtxt(text.rsplit("Data:", 1)[1].splitlines()[1:]).T
        self.x, self.y, self.rows = np.squeeze(x), np.log(y) if self.name == "Nelson" else y, len(y)
        self.formula = next(formula for name, formula in FORMULAS.items() if self.name.startswith(name))

    def squared_error(self, weights: np.ndarray) -> float:
        return float(np.sum((self.formula(weights, self.x) - self.y) ** 2))

    def linearise(self, weights: np.ndarray) -> NormalEquations:
        # A complex step gives derivatives to machine precision.
        nudged = weights + 1e-40j * np.eye(len(weights))
        jacobian = np.array([np.imag(self.formula(each, self.x)) / 1e-40 for each in nudged])
        return NormalEquations(
            jacobian @ jacobian.T, jacobian @ (self.formula(weights, self.x) - self.y), weights
        )

    def digits(self, start: np.ndarray) -> float:
        """The correct digits of the worst parameter."""
        with np.errstate(all="ignore"):
            steps = levenberg_marquardt(self, start, damping=0.1 * self.rows, tolerance=0)
            found = deque(islice(steps, 20_000), maxlen=1)[0].weights
        return -float(np.log10(np.abs(found / self.certified - 1).max() + 1e-16))


def regressions(reference_data: Path) -> list[Regression]:
    return [Regression(path) for path in sorted((reference_data / "nist-strd").glob("*.dat"))]
