"""hw5_p3_lasso.py: soft thresholding and ISTA."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from proxkit.arrays import Array
from proxkit.course import Case, Exercise, File, mismatch
from proxkit_problems.homeworks.convex_toolkit import references
from proxkit_problems.homeworks.convex_toolkit.samples import between, normal, regression


def sanity_case() -> tuple[Array, Array]:
    legacy = np.random.RandomState(0)
    X = legacy.randn(100, 5)
    return X, X @ [3, -2, 0, 0, 1.5] + 0.1 * legacy.randn(100)


def _thresholdings(rng: Generator) -> Iterator[Case]:
    spread = np.array([-3, -0.3, 0.3, 3, -2, 0.1])
    for label, shape in {"a vector": (6,), "a matrix": (2, 3), "three axes": (3, 1, 2)}.items():
        v = spread.reshape(shape) + 0.1 * normal(rng, *shape)
        yield Case(v, between(rng, 0.6, 1.4), label=label, hidden=len(shape) == 3)
    edge = between(rng, 0.5, 2)
    yield Case(edge * np.array([-2, -1, 0, 1, 2]), edge, label="at the threshold")
    yield Case(normal(rng, 4), 0.0, label="a threshold of zero", hidden=True)


def _runs(rng: Generator) -> Iterator[Case]:
    def data(rows: int = 8, columns: int = 3) -> tuple[Any, ...]:
        return *regression(rng, rows, columns), between(rng, 0.1, 0.4)

    for lam in (0.05, 0.0, 10.0):
        yield Case(*sanity_case(), lam, label=f"the sanity case at lam = {lam}", hidden=lam == 0)
    yield Case(*data(), label="the defaults")
    yield Case(*data(), num_iters=3, label="too few iterations")
    yield Case(*data(), lr=0.1, num_iters=5, label="a given step")
    yield Case(*data(), num_iters=4, w_init=normal(rng, 3), label="a given start")
    yield Case(*data(60, 30), lr=0.05, tol=1e-3, label="a loose tolerance", hidden=True)
    yield Case(*data(4, 9), num_iters=8, label="wide X", hidden=True)
    yield Case(*data(6, 1), label="one column", hidden=True)
    yield Case(*data(), w_init=3 * normal(rng, 3), label="from a start to the end", hidden=True)


def same_lasso_run(got: Any, expected: Any, inputs: dict[str, Any]) -> str | None:
    """The update that meets the tolerance may be kept and counted, or not."""
    converged, updates = expected["converged"], expected["num_iters"]
    if fault := mismatch(got, {"converged": converged}):
        return fault
    if fault := mismatch(got, {"w": expected["w"]}, atol=1e-8 + converged * inputs["tol"]):
        return fault
    counts = (updates, updates - 1) if converged else (updates,)
    for readings in (
        [{"num_iters": count} for count in counts],
        [{"objective": expected["objective"][:count]} for count in counts],
    ):
        if all(mismatch(got, reading) for reading in readings):
            return mismatch(got, readings[0])
    return None


FILE = File(
    "hw5_p3_lasso.py",
    introduction="""Use NumPy. For a sanity check, call `np.random.seed(0)`, then draw
    `X = np.random.randn(100, 5)` and `y = X @ [3, -2, 0, 0, 1.5] + 0.1 * np.random.randn(100)`.
    lam = 0 gives least squares, lam = 10 gives zero, and lam = 0.05 zeroes `w[2]` and `w[3]`.""",
    exercises=[
        Exercise(
            "soft_threshold(v, threshold)",
            """Move each entry of `v` toward zero by `threshold`, stopping at zero. `v` may have any
            shape, and the result has the same one.""",
            30,
            references.soft_threshold,
            _thresholdings,
        ),
        Exercise(
            "lasso_proximal_gd(X, y, lam, lr=None, num_iters=1000, tol=1e-6, w_init=None)",
            """Minimise ‖Xw − y‖²/(2n) + lam‖w‖₁, where `X` has n rows, by ISTA: a gradient step on
            the first term, then the prox of the second. Start from `w_init`, or zero if that is
            None. The step is `lr`, or 1/L if that is None, where L is the largest eigenvalue of
            XᵀX/n. Stop after an update that changes every coefficient by less than `tol`, or
            after `num_iters` updates. Return a dict:

            - `w`: the last iterate.
            - `objective`: a list of the whole objective, recorded before each update.
            - `num_iters`: the updates performed.
            - `converged`: whether the tolerance was met.""",
            70,
            references.lasso_proximal_gd,
            _runs,
            same_lasso_run,
            unchanged=["w_init"],
        ),
    ],
)
