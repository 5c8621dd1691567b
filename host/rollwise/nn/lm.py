"""Levenberg-Marquardt for any least-squares problem, with an optional penalty on the weights."""

from collections.abc import Iterator
from typing import Any, Protocol, cast

import numpy as np
from scipy.linalg import get_lapack_funcs

from rollwise.nn.stopping import Step

_MIN_DAMPING = 1e-30
_MAX_DAMPING = 1e30


class Linearisation(Protocol):
    """The residuals r and their Jacobian J at one point w."""

    def step(self, damping: float, decay: float) -> np.ndarray:
        """Solve (J'J + (damping + decay) I) step = -(J'r + decay w)."""
        ...

    def effective_parameters(self, decay: float) -> float:
        """The trace of J'J (J'J + decay I)^-1."""
        ...


class Problem(Protocol):
    rows: int

    def squared_error(self, weights: np.ndarray) -> float: ...

    def linearise(self, weights: np.ndarray) -> Linearisation:
        """Called only with the weights that `squared_error` saw last."""
        ...


class Gram:
    """A symmetric matrix such as J'J, ready to be solved with any ridge added."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix = matrix
        # LAPACK is called directly: at our sizes, the checks in scipy's wrappers cost as much as the work.
        routines = cast(list[Any], get_lapack_funcs(("potrf", "potrs", "trtri"), dtype=matrix.dtype))
        self._cholesky, self._substitute, self._invert = routines

    def _factor(self, ridge: float) -> np.ndarray:
        shifted = self._matrix.copy()
        shifted.ravel()[:: len(shifted) + 1] += ridge
        factor, failed = self._cholesky(shifted.T, lower=True, overwrite_a=True, clean=True)
        if failed:
            raise np.linalg.LinAlgError
        return factor

    def solve(self, ridge: float, right: np.ndarray) -> np.ndarray:
        return self._substitute(self._factor(ridge), right, lower=True)[0]

    def effective_rank(self, ridge: float) -> float:
        # Directions weaker than the matrix's own rounding cannot be counted.
        ridge = max(ridge, float(np.finfo(self._matrix.dtype).eps * self._matrix.trace()))
        try:
            inverse = self._invert(self._factor(ridge), lower=True, overwrite_c=True)[0].ravel(order="F")
        except np.linalg.LinAlgError:
            return self.effective_rank(10 * ridge)
        return max(len(self._matrix) - ridge * float(inverse @ inverse), 0.0)


class NormalEquations:
    """The weights-by-weights form, from J'J and J'r."""

    def __init__(self, gram: np.ndarray, gradient: np.ndarray, weights: np.ndarray) -> None:
        self._gram, self._gradient, self._weights = Gram(gram), gradient, weights

    def step(self, damping: float, decay: float) -> np.ndarray:
        return -self._gram.solve(damping + decay, self._gradient + decay * self._weights)

    def effective_parameters(self, decay: float) -> float:
        return self._gram.effective_rank(decay)


class Descent:
    """The state of one minimisation of `squared_error + decay * |weights|^2`."""

    def __init__(self, problem: Problem, weights: np.ndarray, damping: float) -> None:
        self.problem, self.weights, self.damping = problem, weights, damping
        self.squared_error = problem.squared_error(weights)

    def take_step(self, local: Linearisation, decay: float) -> float:
        """Raise the damping until a step goes downhill. Return the share of the objective that it removed."""
        value = self.squared_error + decay * float(self.weights @ self.weights)
        while self.damping < _MAX_DAMPING:
            try:
                trial = self.weights + local.step(self.damping, decay)
            except np.linalg.LinAlgError:
                self.damping *= 10
                continue
            squared_error = self.problem.squared_error(trial)
            gain = value - squared_error - decay * float(trial @ trial)
            if gain > 0:
                self.weights, self.squared_error = trial, squared_error
                self.damping = max(self.damping / 3, _MIN_DAMPING)
                return gain / value
            self.damping *= 4
        return 0.0

    def report(self, effective_parameters: float | None = None) -> Step:
        return Step(self.weights, self.squared_error / self.problem.rows, effective_parameters)


def levenberg_marquardt(
    problem: Problem, weights: np.ndarray, damping: float, decay: float = 0.0, tolerance: float = 1e-7
) -> Iterator[Step]:
    """Yield the start and each step, until one removes no more than `tolerance` of the objective."""
    descent = Descent(problem, weights, damping)
    yield descent.report()
    while descent.take_step(problem.linearise(descent.weights), decay) > tolerance:
        yield descent.report()
    yield descent.report()
