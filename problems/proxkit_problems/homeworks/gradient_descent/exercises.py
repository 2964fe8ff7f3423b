"""The graded part of gradient-descent."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Case, Exercise, File
from proxkit_problems.homeworks.common import half_squares, iterates
from proxkit_problems.homeworks.gradient_descent import functions


def _largest_stable_step(X: Array) -> float:
    return float(2 / half_squares(X, np.zeros(len(X))).lipschitz())


def _descend(X: Array, Y: Array, theta0: Array, step: float, num_iters: int) -> Array:
    problem = pk.Problem(half_squares(X, Y))
    return iterates(problem, "gradient_descent", theta0, num_iters, step=step)


def _descend_two_wells(x0: float, step: float, num_iters: int) -> float:
    problem = functions.two_wells_problem()
    return float(iterates(problem, "gradient_descent", [x0], num_iters, step=step)[-1, 0])


def _huber_sum(A: Array, b: Array, x: Array) -> tuple[float, Array]:
    term = functions.huber_sum(A, b)
    return term.value(x), term.gradient(x)


def _descend_sinking(c: Array, x0: Array, step: float, num_iters: int) -> tuple[Array, float]:
    term = functions.sinking(c)
    x = iterates(pk.Problem(term), "gradient_descent", x0, num_iters, step=step)[-1]
    return x, term.value(x)


def _fits(rng: Generator) -> Iterator[Case]:
    shapes = {"tall": (7, 3), "wide": (3, 5), "square": (4, 4), "one column": (5, 1)}
    for label, (n, d) in (shapes | {"one row": (1, 3)}).items():
        yield Case(rng.normal(size=(n, d)), rng.normal(size=n), rng.normal(size=d), label=label)


def _designs(rng: Generator) -> Iterator[Case]:
    for case in _fits(rng):
        yield Case(case.args[0], label=case.label)
    yield Case(np.outer(rng.normal(size=5), rng.normal(size=3)), label="rank one", hidden=True)


def _descents(rng: Generator) -> Iterator[Case]:
    runs = {"a short step": (0.1, 15), "near the limit": (0.95, 20), "past the limit": (1.2, 10)}
    runs |= {"one iteration": (0.5, 1), "no iterations": (0.5, 0)}
    for case, (label, (share, count)) in zip(_fits(rng), runs.items(), strict=True):
        yield Case(*case.args, share * _largest_stable_step(case.args[0]), count, label=label)


def _places(rng: Generator) -> Iterator[Case]:
    yield Case(rng.uniform(-1, 1, 4), label="the sharp well")
    yield Case(rng.uniform(2, 5, 4), label="the ridge")
    yield Case(rng.uniform(6, 20, (2, 3)), label="a matrix, in the wide well")
    yield Case(rng.uniform(250, 900, 3), label="where the exponential overflows")
    yield Case(rng.uniform(-900, -250, 3), label="where its reciprocal overflows")


def _starts(rng: Generator) -> Iterator[Case]:
    yield Case(rng.uniform(-5, 2), 0.01, 12, label="into the sharp well")
    yield Case(rng.uniform(12, 20), 0.01, 200, label="slowly into the wide well")
    yield Case(rng.uniform(-5, -3), 0.3, 8, label="thrown over the ridge")
    yield Case(rng.uniform(-5, -4), 4.0, 4, label="diverging, past where the exponential overflows")
    yield Case(rng.uniform(-5, 20), 0.3, 0, label="no iterations")


def _residuals(rng: Generator) -> Iterator[Case]:
    A, x = rng.normal(size=(6, 3)), rng.normal(size=3)
    residuals = {
        "all small": rng.uniform(-0.9, 0.9, 6),
        "all large, of both signs": rng.uniform(2, 9, 6) * [1, -1, 1, -1, 1, -1],
        "mixed": rng.normal(size=6) * 2,
        "on the joins, and zero": np.array([1, -1, 0, 1, -1, 0]),
    }
    for label, residual in residuals.items():
        yield Case(A, A @ x - residual, x, label=label)


def _slides(rng: Generator) -> Iterator[Case]:
    c = rng.uniform(0.5, 1.5, 3) * [1, -1, 1]
    yield Case(c, np.zeros(3), 0.5, 40, label="from zero")
    yield Case(c, -5 * c, 0.1, 5, label="on the straight part")
    yield Case(c, -c, 0.3, 25, label="across the join")
    yield Case(c[:1], rng.uniform(1, 2, 1), 1.0, 0, label="no iterations")


_ON_LEAST_SQUARES = [
    Exercise(
        "least_squares_gradient(X, Y, theta)",
        "Return the gradient of ½‖Xθ − Y‖² at `theta`. There is no division by the row count.",
        10,
        lambda X, Y, theta: half_squares(X, Y).gradient(theta),
        _fits,
    ),
    Exercise(
        "largest_stable_step(X)",
        "Return the step above which gradient descent on ½‖Xθ − Y‖² diverges from almost every "
        "start. `X` is not zero.",
        10,
        _largest_stable_step,
        _designs,
    ),
    Exercise(
        "descend_least_squares(X, Y, theta0, step, num_iters)",
        "Run exactly `num_iters` steps of gradient descent on ½‖Xθ − Y‖², even if it diverges. "
        "Return the `num_iters + 1` iterates as rows, with `theta0` first.",
        20,
        _descend,
        _descents,
        unchanged=("theta0",),
    ),
]

_ON_TWO_WELLS = [
    Exercise(
        "two_wells(x)",
        "Return f at each entry of the array `x`. Entries reach ±1000, so do not form e^{3(x−3)} "
        "where it overflows.",
        10,
        functions.two_wells,
        _places,
    ),
    Exercise(
        "two_wells_slope(x)",
        "Return the derivative f′ at each entry of `x`, again without overflow.",
        10,
        functions.two_wells_slope,
        _places,
    ),
    Exercise(
        "descend_two_wells(x0, step, num_iters)",
        "From the number `x0`, take exactly `num_iters` gradient steps on f. Return the last x.",
        10,
        _descend_two_wells,
        _starts,
    ),
]

_ON_SMOOTHNESS = [
    Exercise(
        "huber_sum(A, b, x)",
        "Return `(value, gradient)` of Σ huber(aᵢᵀx − bᵢ), where aᵢ is row i of `A`, and "
        "huber(r) is r²/2 for |r| ≤ 1 and |r| − ½ otherwise.",
        15,
        _huber_sum,
        _residuals,
    ),
    Exercise(
        "descend_sinking(c, x0, step, num_iters)",
        "Let h(r) be 2 − r for r ≤ 1 and 1 − log r above. Take exactly `num_iters` gradient steps "
        "on f(x) = h(cᵀx + 1) from `x0`. Return `(x, f(x))` for the last iterate.",
        15,
        _descend_sinking,
        _slides,
        unchanged=("x0",),
    ),
]

FILES = (
    File("gd_least_squares.py", _ON_LEAST_SQUARES, "`X` is n × d, `Y` has n entries and θ has d."),
    File(
        "gd_two_wells.py",
        _ON_TWO_WELLS,
        "f(x) = (10x² + e^{3(x−3)}·((x − 10)²/2 + 50)) / (1 + e^{3(x−3)}) has a sharp minimum near "
        "0 and a wide one near 10.",
    ),
    File("gd_smoothness.py", _ON_SMOOTHNESS, "Two smooth convex functions; one has no minimiser."),
)
