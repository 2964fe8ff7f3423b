"""hw5_p1_convex.py: gradients, curvature and gradient descent."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from proxkit.course import Case, Exercise, File, mismatch
from proxkit_problems.homeworks.convex_toolkit import references
from proxkit_problems.homeworks.convex_toolkit.samples import between, normal, regression, symmetric

_SHAPES = {"tall X": (7, 3), "wide X": (3, 5), "one column": (6, 1), "one row": (1, 4)}


def _quadratics(rng: Generator) -> Iterator[Case]:
    for size in (2, 3, 6, 1):
        A = normal(rng, size, size)
        yield Case(A + A.T, normal(rng, size), normal(rng, size), hidden=size == 1)


def _fits(rng: Generator) -> Iterator[Case]:
    for label, (n, p) in _SHAPES.items():
        yield Case(normal(rng, n, p), normal(rng, n), normal(rng, p), label=label, hidden=n == 1)


def _ridges(rng: Generator) -> Iterator[Case]:
    for case in _fits(rng):
        yield Case(*case.args, between(rng, 0.1, 0.9), label=case.label, hidden=case.hidden)
    yield Case(*regression(rng, 5, 3), normal(rng, 3), 0.0, label="lam = 0", hidden=True)


def _images(rng: Generator) -> Iterator[Case]:
    for shape in ((3, 3), (2, 5), (4, 3), (1, 5), (4, 1), (1, 1)):
        pair = normal(rng, *shape), normal(rng, *shape)
        yield Case(*pair, between(rng, 0.2, 0.9), label=f"shape {shape}", hidden=1 in shape)


def _curvatures(rng: Generator) -> Iterator[Case]:
    yield Case(symmetric(rng, between(rng, 0.1, 1), 2, 3), label="positive definite")
    yield Case(symmetric(rng, -between(rng, 0.1, 0.3), 2, 3), label="indefinite")
    yield Case(symmetric(rng, -between(rng, 3, 4), -1), label="negative definite")
    for hidden in (False, True):
        # Of many singular matrices, the one that round-off pushes furthest below zero.
        singular = [symmetric(rng, 0, 0, 0, 1, between(rng, 2, 9)) for _ in range(10)]
        worst = min(singular, key=lambda A: np.linalg.eigvalsh(A)[0])
        yield Case(worst, label="singular", hidden=hidden)
    yield Case(symmetric(rng, -between(rng, 2e-3, 9e-3), 1, 2), label="barely not", hidden=True)
    yield Case(np.zeros((2, 2)), label="zero", hidden=True)
    yield Case(np.array([[-between(rng, 1, 2)]]), label="1 × 1", hidden=True)


def _designs(rng: Generator) -> Iterator[Case]:
    for label, shape in _SHAPES.items():
        yield Case(normal(rng, *shape), label=label, hidden=1 in shape)


def _descents(rng: Generator) -> Iterator[Case]:
    for size, steps, hidden in ((2, 3, False), (3, 1, False), (4, 25, False), (3, 0, True)):
        A, lr = symmetric(rng, *rng.uniform(0.5, 3, size)), between(rng, 0.05, 0.2)
        start = normal(rng, size)
        yield Case(A, normal(rng, size), start, lr, steps, label=f"{steps} steps", hidden=hidden)
    problem = symmetric(rng, 1, 3), normal(rng, 2), normal(rng, 2)
    yield Case(*problem, 0.8, 6, label="a step that diverges", hidden=True)
    yield Case(*problem, 0.5, 80, label="steps beyond convergence", hidden=True)


def _closed_forms(rng: Generator) -> Iterator[Case]:
    for label, shape in _SHAPES.items():
        yield Case(*regression(rng, *shape), between(rng, 0.1, 0.9), label=label, hidden=1 in shape)
    yield Case(*regression(rng, 8, 3), 0.0, label="lam = 0", hidden=True)


def _ridge_runs(rng: Generator) -> Iterator[Case]:
    def data(rows: int = 8, columns: int = 3) -> tuple[Any, ...]:
        return *regression(rng, rows, columns), between(rng, 0.1, 0.4)

    yield Case(*data(), label="the defaults")
    yield Case(*data(), num_iters=3, label="too few iterations")
    yield Case(*data(), lr=0.1, num_iters=5, label="a given step")
    yield Case(*data(), tol=1e-3, label="a loose tolerance")
    yield Case(*data(3, 6), label="wide X", hidden=True)
    yield Case(*data()[:2], 0.0, label="lam = 0", hidden=True)
    yield Case(*data(40, 25), lr=0.1, tol=1e-5, label="a short step to a tolerance", hidden=True)
    yield Case(data()[0], np.zeros(8), 0.5, label="the start is optimal", hidden=True)


def same_ridge_run(got: Any, expected: Any, inputs: dict[str, Any]) -> str | None:
    """Objectives may come before or after each update, and the last check may count or not."""
    converged, updates = expected["converged"], expected["num_iters"]
    if fault := mismatch(got, {"converged": converged}):
        return fault
    # A run that tests the gradient after using it takes one more step, shorter than tol.
    if fault := mismatch(got, {"w": expected["w"]}, atol=1e-8 + converged * inputs["tol"]):
        return fault
    counts = (updates, updates + 1) if converged else (updates,)
    if all(mismatch(got, {"num_iters": count}) for count in counts):
        return mismatch(got, {"num_iters": updates})
    values = [np.mean(inputs["y"] ** 2) / 2, *expected["objectives"]]
    values.append(values[-1])
    for count in counts:
        for first in (0, 1):
            reading = {"objectives": values[first : first + count]}
            if not mismatch(got, reading, atol=1e-8 + converged * inputs["tol"] ** 2):
                return None
    return mismatch(got, {"objectives": expected["objectives"]})


FILE = File(
    "hw5_p1_convex.py",
    introduction="Use NumPy. Throughout, `X` has n rows, and `A` is symmetric.",
    exercises=[
        Exercise(
            "gradient_quadratic(A, b, x)",
            "Return the gradient of ½xᵀAx + bᵀx at `x`.",
            8,
            references.gradient_quadratic,
            _quadratics,
        ),
        Exercise(
            "gradient_least_squares(X, y, w)",
            "Return the gradient of ‖Xw − y‖²/(2n) at `w`.",
            8,
            references.gradient_least_squares,
            _fits,
        ),
        Exercise(
            "gradient_ridge(X, y, w, lam)",
            "Return the gradient of the ridge objective, ‖Xw − y‖²/(2n) + (lam/2)‖w‖², at `w`.",
            8,
            references.gradient_ridge,
            _ridges,
        ),
        Exercise(
            "gradient_smooth_2d(x, y, lam)",
            """The images `x` and `y` have shape (H, W), where H or W may be 1. Return the gradient
            in x, of that shape, of ½‖x − y‖² + lam · Σ (xᵢ − xⱼ)². The sum counts each pair of
            horizontally or vertically adjacent pixels once, and does not wrap around.""",
            14,
            references.gradient_smooth_2d,
            _images,
        ),
        Exercise(
            "check_convexity_quadratic(A)",
            """Return `(is_convex, min_eigenvalue)`: whether ½xᵀAx is convex, and the smallest
            eigenvalue of `A`. A singular positive semidefinite matrix is convex, even if round-off
            puts that eigenvalue a little below zero. An allowance of 1e-10 will do.""",
            10,
            references.check_convexity_quadratic,
            _curvatures,
        ),
        Exercise(
            "lipschitz_constant_least_squares(X)",
            "Return L, the largest eigenvalue of XᵀX/n.",
            8,
            references.lipschitz_constant_least_squares,
            _designs,
        ),
        Exercise(
            "gradient_descent_quadratic(A, b, x0, lr, num_iters)",
            """Take exactly `num_iters` gradient steps of size `lr` on f(x) = ½xᵀAx + bᵀx, from
            `x0`. Return a dict:

            - `x_final` and `f_final`: the last iterate, and f there.
            - `trajectory`: a list of the `num_iters + 1` iterates, beginning with `x0`.
            - `objectives`: a list of f at each of them.""",
            14,
            references.gradient_descent_quadratic,
            _descents,
            unchanged=["x0"],
        ),
        Exercise(
            "solve_ridge_closed_form(X, y, lam)",
            """Return the minimiser of the ridge objective, by solving a linear system. `lam` is
            nonnegative, and is zero only when `X` has full column rank.""",
            12,
            references.solve_ridge_closed_form,
            _closed_forms,
        ),
        Exercise(
            "solve_ridge_gd(X, y, lam, lr=None, num_iters=1000, tol=1e-8)",
            """Minimise the ridge objective by gradient descent from zero. The step is `lr`, or
            1/(L + lam) if that is None. Stop once ‖gradient‖₂ < `tol`, or after `num_iters`
            iterations. Return a dict:

            - `w`: the last iterate.
            - `num_iters`: the iterations performed. The final check may count as one, or not.
            - `converged`: whether the gradient met the tolerance.
            - `objectives`: the objective in each iteration, all before the update or all after.""",
            18,
            references.solve_ridge_gd,
            _ridge_runs,
            same_ridge_run,
        ),
    ],
)
