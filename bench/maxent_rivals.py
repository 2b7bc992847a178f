"""Times SciPy and scikit-learn for maxent_bench, which runs this script and reads what it prints.

Usage: maxent_rivals.py cosines | monomials | tagging EVENTS.gz OPTIMUM
Each line of output is a solver's name, its CPU seconds and the error that it reached.
"""

import gzip
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize  # type: ignore[import-untyped]
from sklearn.feature_extraction import DictVectorizer  # type: ignore[import-untyped]
from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]
from sklearn.metrics import log_loss  # type: ignore[import-untyped]
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

Array = NDArray[np.float64]
STATE_COUNT = 1_000_000
MOMENT_COUNT = 20
TOLERANCE = 1e-4  # Of the tagging objective, relative to its optimum.


class Dual:
    """ln Z - multipliers . targets. The value, gradient and Hessian share one pass."""

    def __init__(self, features: Array, targets: Array) -> None:
        self.features = features
        self.targets = targets
        self.point: Array = np.full_like(targets, np.nan)

    def update_point(self, point: Array) -> None:
        if np.array_equal(point, self.point):
            return
        self.point = point.copy()
        exponents = point @ self.features
        max_exponent = exponents.max()
        weights = np.exp(exponents - max_exponent)
        total = weights.sum()
        self.log_z = float(max_exponent + np.log(total))
        self.p: Array = weights / total
        self.means: Array = self.features @ self.p

    def value_and_gradient(self, point: Array) -> tuple[float, Array]:
        self.update_point(point)
        return self.log_z - float(point @ self.targets), self.means - self.targets

    def hessian(self, point: Array) -> Array:
        self.update_point(point)
        scaled = self.features * np.sqrt(self.p)
        return scaled @ scaled.T - np.outer(self.means, self.means)


def time_moments(kind: str) -> None:
    x = (np.arange(STATE_COUNT) + 0.5) / STATE_COUNT
    shape = np.exp(-((x - 0.3) ** 2) / 0.005) + 0.5 * np.exp(-((x - 0.7) ** 2) / 0.02) + 0.02
    features = np.array(
        [np.cos(np.pi * j * x) if kind == "cosines" else x**j for j in range(1, MOMENT_COUNT + 1)]
    )
    targets = features @ (shape / shape.sum())
    runs = []
    for _ in range(3):
        dual = Dual(features, targets)
        start = time.process_time()
        result = minimize(
            dual.value_and_gradient,
            np.zeros(MOMENT_COUNT),
            jac=True,
            hess=dual.hessian,
            method="trust-exact",
            options={"gtol": 1e-10, "maxiter": 100},
        )
        runs.append((time.process_time() - start, float(np.abs(result.jac).max())))
    print("trust-exact", *min(runs))


def find_fastest_fit(
    fit: Callable[[int], tuple[float, float]], time_limit: float
) -> tuple[float, float]:
    """Bisects for the fewest iterations that reach TOLERANCE, and returns their time and error.

    It stops early if a fit that is still inaccurate takes longer than time_limit.
    """
    lower, upper = 0, 4
    best = fit(upper)
    while best[1] > TOLERANCE:
        if best[0] > time_limit:
            return best
        lower, upper = upper, 2 * upper
        best = fit(upper)
    while upper - lower > 1:
        middle = (lower + upper) // 2
        run = fit(middle)
        if run[1] <= TOLERANCE:
            upper, best = middle, min(best, run)
        elif run[0] > time_limit:
            break
        else:
            lower = middle
    return best


def time_tagging(path: str, optimum: float) -> None:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [line.rstrip("\n").split(" ") for line in lines]
    labels = np.array([row[0] for row in rows])
    matrix = DictVectorizer().fit_transform(dict.fromkeys(row[1:], 1.0) for row in rows)
    matrix.indices = matrix.indices.astype(np.int32)
    matrix.indptr = matrix.indptr.astype(np.int32)
    fastest = np.inf
    for solver in ("saga", "sag", "newton-cg", "lbfgs"):

        def fit(iterations: int, solver: str = solver) -> tuple[float, float]:
            model = LogisticRegression(
                C=1, fit_intercept=False, solver=solver, tol=0, max_iter=iterations, random_state=1
            )
            start = time.process_time()
            model.fit(matrix, labels)
            seconds = time.process_time() - start
            loss = log_loss(labels, model.predict_proba(matrix), normalize=False)
            return seconds, float(loss + (model.coef_**2).sum() / 2) / optimum - 1

        seconds, error = find_fastest_fit(fit, fastest)
        if error <= TOLERANCE:
            fastest = min(fastest, seconds)
        print(solver, seconds, error, flush=True)


def main() -> None:
    warnings.simplefilter("ignore")  # Every short fit warns that it has not converged.
    with threadpool_limits(1):
        if sys.argv[1] == "tagging":
            time_tagging(sys.argv[2], float(sys.argv[3]))
        else:
            time_moments(sys.argv[1])


if __name__ == "__main__":
    main()
