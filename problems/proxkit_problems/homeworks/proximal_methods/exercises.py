"""The graded part of proximal-methods."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Case, Exercise, File
from proxkit_plugins.steps.diminishing import Diminishing
from proxkit_problems.homeworks import judges
from proxkit_problems.homeworks.common import iterates, symmetric, values, with_eigenvalues
from proxkit_problems.homeworks.proximal_methods import training
from proxkit_problems.homeworks.proximal_methods.model import (
    absolute_residuals,
    elastic,
    linear_system,
)


def _subgradient_method(A: Array, b: Array, x0: Array, step: float, num_iters: int) -> Array:
    problem = absolute_residuals(A, b)
    run = iterates(problem, "subgradient", x0, num_iters, step=Diminishing(step))
    return np.minimum.accumulate(values(problem, run))


def _proximal_point(A: Array, b: Array, x0: Array, t: float, num_iters: int) -> Array:
    return iterates(linear_system(A, b), "proximal_point", x0, num_iters, step=t)[-1]


def _spectra(rng: Generator) -> Iterator[Case]:
    yield Case(symmetric(rng, 4), label="distinct eigenvalues")
    yield Case(with_eigenvalues(rng, [-9, 0.5, 1])[0], label="the largest in size is negative")
    yield Case(with_eigenvalues(rng, [-1, 2, 2])[0], label="a repeated top eigenvalue")
    yield Case(with_eigenvalues(rng, [-3, -2, -1])[0], label="negative definite")
    yield Case(symmetric(rng, 1), label="1 × 1", hidden=True)


def _walks(rng: Generator) -> Iterator[Case]:
    A, b, x0 = rng.normal(size=(7, 3)), rng.normal(size=7), 2 * rng.normal(size=3)
    yield Case(A, b, x0, 0.02, 10, label="short steps")
    yield Case(A, b, x0, 0.6, 40, label="the value rises at times")
    yield Case(A, b, x0, 100.0, 3, label="the start stays the best")
    yield Case(A, b, x0, 0.1, 0, label="no iterations")


def _vectors(rng: Generator) -> Iterator[Case]:
    v = rng.normal(size=4)
    size = float(np.linalg.norm(v))
    yield Case(v, 0.4 * size, label="shrinks")
    yield Case(v, 1.5 * size, label="vanishes")
    yield Case(0 * v, 1.0, label="zero")
    yield Case(v[:1], 0.1 * abs(v[0]), label="one entry")


def _mixtures(rng: Generator) -> Iterator[Case]:
    t, v = rng.uniform(0.3, 0.8), rng.uniform(0.9, 1.1, 6) * [3, -3, 0.05, -0.05, 0, 1]
    yield Case(v, t, rng.uniform(0.3, 0.7), label="both parts")
    yield Case(v.reshape(2, 3), 3 * t, 0.5, label="a matrix")
    yield Case(v, t, 1.0, label="only the ℓ1 norm")
    yield Case(v, t, 0.0, label="only the square")


def _powers(rng: Generator) -> Iterator[Case]:
    for q in (0.5, 0.1, 0.9, rng.uniform(0.2, 0.8)):
        t = rng.uniform(0.3, 3)
        # The prox jumps at between one and two of these units: step across that range.
        sizes = t ** (1 / (2 - q)) * np.append(
            np.linspace(1, 1.6, 9) + rng.uniform(0, 0.05), [0, 9]
        )
        yield Case(sizes * rng.choice([-1, 1], 11), t, q, label=f"q = {q:.2g}, around the jump")


def _systems(rng: Generator) -> Iterator[Case]:
    definite, singular = (with_eigenvalues(rng, [low, 0.5, 1, 4])[0] for low in (0.2, 0))
    x, x0 = rng.normal(size=(2, 4))
    yield Case(definite, definite @ x, x0, 0.3, 1, label="one step")
    yield Case(definite, definite @ x, x0, 2.0, 4, label="several steps")
    yield Case(singular, singular @ x, x0, 5.0, 30, label="singular")
    yield Case(definite, x, x0, 2.0, 0, label="no iterations")


_SUBGRADIENTS = [
    Exercise(
        "subgradient_max_eigenvalue(X)",
        "Return a subgradient of the largest eigenvalue at the symmetric matrix `X`, as a "
        "symmetric matrix. Where there are many, any will do.",
        8,
        lambda X: pk.prox("max_eigenvalue").subgradient(X),
        _spectra,
        judges.of_max_eigenvalue,
    ),
    Exercise(
        "subgradient_method(A, b, x0, step, num_iters)",
        "Minimise f(x) = ‖Ax − b‖₁ from `x0`. Step k = 1, …, `num_iters` subtracts step/√k times "
        "the subgradient Aᵀsign(Ax − b), which is not normalised. Return `num_iters + 1` numbers: "
        "the least value of f seen so far, beginning with f(x0).",
        12,
        _subgradient_method,
        _walks,
        unchanged=("x0",),
    ),
]

_PROXES = [
    Exercise(
        "prox_l2(v, t)",
        "Return the prox of ‖z‖₂ (not squared) at the vector `v`, which may be zero.",
        6,
        lambda v, t: pk.prox("l2", 1.0).prox(v, t),
        _vectors,
        unchanged=("v",),
    ),
    Exercise(
        "prox_elastic(v, t, alpha)",
        "Return the prox of α‖z‖₁ + (1 − α)‖z‖₂², with no factor of ½, for 0 ≤ α ≤ 1 and `v` of "
        "any shape.",
        6,
        lambda v, t, alpha: elastic(alpha).prox(v, t),
        _mixtures,
        unchanged=("v",),
    ),
    Exercise(
        "prox_lq(v, t, q)",
        "Return the prox of Σ|zᵢ|^q at the vector `v`, for 0 < q < 1, to within 1e-7. This is not "
        "convex: compare each entry's local minimiser with zero.",
        10,
        lambda v, t, q: pk.prox("lq", 1.0, q).prox(v, t),
        _powers,
        unchanged=("v",),
    ),
    Exercise(
        "proximal_point(A, b, x0, t, num_iters)",
        "Apply the prox of ½xᵀAx − bᵀx to `x0`, exactly `num_iters` times, and return the result. "
        "`A` is positive semidefinite, and may be singular.",
        8,
        _proximal_point,
        _systems,
        unchanged=("x0",),
    ),
]

FILES = (
    File("pm_subgradients.py", _SUBGRADIENTS, "Neither function here has a gradient everywhere."),
    File("pm_proxes.py", _PROXES, "The prox of g at `v` minimises t·g(z) + ½‖z − v‖², for t > 0."),
    training.FILE,
)
