"""The graded part of sparse-digits."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Case, Exercise, File
from proxkit_problems.homeworks import judges
from proxkit_problems.homeworks.common import iterates, states, values, with_eigenvalues
from proxkit_problems.homeworks.sparse_digits.model import coding, two_blocks, vote, zeroing_lam


def _projected_gradient(
    A: Array, b: Array, lower: Array, upper: Array, x0: Array, step: float, num_iters: int
) -> Array:
    problem = pk.Problem(pk.objective("quadratic", A, b), pk.prox("box", lower, upper))
    return iterates(problem, "projected_gradient", x0, num_iters, step=step)[-1]


def _ista_backtracking(
    Z: Array, h: Array, lam: float, L0: float, eta: float, num_iters: int
) -> dict[str, Any]:
    problem = coding(Z, h, lam)
    run = states(problem, "ista_backtracking", num_iters, step=1 / L0, eta=eta)
    us = [np.zeros(Z.shape[1]), *(state.x for state in run)]
    Ls = 1 / np.array([state.step for state in run])
    return {"u": us[-1], "objectives": values(problem, us), "L": Ls}


def _kinks(rng: Generator) -> Iterator[Case]:
    size = rng.uniform(2, 4)
    yield Case(rng.normal(size=6), label="no ties")
    yield Case(-rng.uniform(1, 5, 5), label="all negative")
    yield Case(rng.permutation([size, size, size, -size, 0.5]), label="ties")
    yield Case(np.zeros(4), label="zero")


def _largest(rng: Generator) -> Iterator[Case]:
    for case in _kinks(rng):
        yield Case(*case.args, 2, label=case.label)
    yield Case(rng.normal(size=4), 4, label="k is the length")
    yield Case(rng.normal(size=4), 1, label="k = 1", hidden=True)


def _matrices(rng: Generator) -> Iterator[Case]:
    for label, shape in {"tall": (4, 2), "wide": (2, 4), "square": (3, 3)}.items():
        yield Case(rng.normal(size=shape), label=label)
    yield Case(np.outer(rng.normal(size=3), rng.normal(size=3)), label="rank one")
    yield Case(np.zeros((2, 3)), label="zero", hidden=True)


def _thresholds(rng: Generator) -> Iterator[Case]:
    t = rng.uniform(0.5, 1.5)
    yield Case(t * np.array([3, 1, 0.5, 0, -0.5, -3]), t, label="on each side of ±t")
    yield Case(2 * rng.normal(size=(2, 3)), t, label="a matrix")
    yield Case(rng.normal(size=6), 1e-3, label="a short step")


def _blocks(rng: Generator) -> Iterator[Case]:
    v, t = rng.uniform(1, 2, 5) * [1, -1, 1, -1, 1], rng.uniform(0.5, 0.9)
    yield Case(v, 2, t, label="both blocks shrink")
    yield Case(v * [1, 1, 1, 0.1, 0.1], 3, t, label="one block vanishes")
    yield Case(v * [0, 0, 1, 1, 1], 2, t, label="a block is zero already")
    yield Case(v, 1, t, label="a block of one entry")


def _boxes(rng: Generator) -> Iterator[Case]:
    A, b = with_eigenvalues(rng, [1, 2, 5, 10])[0], 8 * rng.normal(size=4)
    lower, upper = -rng.uniform(0.2, 1, 4), rng.uniform(0.2, 1, 4)
    x0 = rng.uniform(lower, upper)
    yield Case(A, b, lower, upper, x0, 0.02, 6, label="short steps")
    yield Case(A, b, lower, upper, x0, 0.19, 9, label="a step near 2/L")
    yield Case(A, b, 100 * lower, 100 * upper, x0, 0.1, 4, label="no bound is reached")
    yield Case(A, b, lower, upper, x0, 0.1, 0, label="no iterations")


def _dictionaries(rng: Generator) -> Iterator[Case]:
    for label, (n, m) in {"wide": (5, 9), "tall": (7, 3), "one image": (4, 1)}.items():
        yield Case(rng.random((n, m)), rng.random(n), label=label)
    yield Case(rng.random((4, 6)), -rng.random(4), label="negative correlations")


def _searches(rng: Generator) -> Iterator[Case]:
    Z, h = rng.random((6, 12)), rng.random(6)
    top, L = zeroing_lam(Z, h), float(coding(Z, h, 0).smooth.lipschitz())
    yield Case(Z, h, top / 20, L / 50, 2.0, 20, label="L0 is too small")
    yield Case(Z, h, top / 5, L / 9, 1.1, 15, label="a gentle eta")
    yield Case(Z, h, top / 20, 3 * L, 2.0, 10, label="L0 is large, and must stay")
    yield Case(Z - 0.5, h - 0.5, top / 200, L / 300, 1.3, 25, label="signed data")
    yield Case(Z, h, 1.5 * top, L, 2.0, 3, label="the solution is zero")
    yield Case(Z, h, top / 20, L, 2.0, 0, label="no iterations", hidden=True)


def _ballots(rng: Generator) -> Iterator[Case]:
    a, b, c = rng.permutation(10)[:3]
    labels = np.array([a, a, b, c, c, c])
    yield Case(np.array([0.3, 0.3, 0.5, 0.1, 0.1, 0.1]), labels, label="weights add up")
    yield Case(np.array([0.1, 0.0, -0.6, 0.0, 0.2, 0.0]), labels, label="a negative weight")
    yield Case(np.array([0.5, 0.0, 0.5, 0.0, 0.0, 0.0]), labels, label="a tie")
    yield Case(np.zeros(6), labels, label="no image is chosen")
    yield Case(rng.normal(size=12), rng.integers(0, 10, 12), label="random")


_SUBGRADIENTS = [
    Exercise(
        "subgradient_sum_largest(x, k)",
        "Return a subgradient, at the vector `x`, of the sum of the `k` largest entries.",
        8,
        lambda x, k: pk.prox("sum_largest", 1.0, k).subgradient(x),
        _largest,
        judges.of_sum_largest,
    ),
    Exercise(
        "subgradient_linf(x)",
        "Return a subgradient of ‖x‖∞ at the vector `x`.",
        8,
        lambda x: pk.prox("linf", 1.0).subgradient(x),
        _kinks,
        judges.of_linf,
    ),
    Exercise(
        "subgradient_nuclear(X)",
        "Return a subgradient of the sum of the singular values, in the shape of the matrix `X`.",
        9,
        lambda X: pk.prox("nuclear", 1.0).subgradient(X),
        _matrices,
        judges.of_nuclear,
    ),
]

_STEPS = [
    Exercise(
        "prox_nonnegative_l1(v, t)",
        "Return the prox of ‖x‖₁ restricted to x ≥ 0. `v` has any shape.",
        7,
        lambda v, t: pk.prox("l1", 1.0, positive=True).prox(v, t),
        _thresholds,
        unchanged=("v",),
    ),
    Exercise(
        "prox_two_blocks(v, split, t)",
        "Return the prox of `‖x[:split]‖₂ + ‖x[split:]‖₂`. A block of `v` may be zero.",
        8,
        lambda v, split, t: two_blocks(len(v), split).prox(v, t),
        _blocks,
        unchanged=("v",),
    ),
    Exercise(
        "projected_gradient(A, b, lower, upper, x0, step, num_iters)",
        "Take exactly `num_iters` projected gradient steps on ½xᵀAx + bᵀx over lower ≤ x ≤ upper, "
        "from the feasible `x0`. `A` is symmetric. Return the last iterate.",
        10,
        _projected_gradient,
        _boxes,
        unchanged=("x0",),
    ),
]

_RECOGNITION = [
    Exercise(
        "lipschitz_constant(Z, h)",
        "Return the least Lipschitz constant of the gradient of f.",
        8,
        lambda Z, h: coding(Z, h, 0.0).smooth.lipschitz(),
        _dictionaries,
    ),
    Exercise(
        "zeroing_lam(Z, h)",
        "Return the least `lam` for which u = 0 minimises F.",
        8,
        zeroing_lam,
        _dictionaries,
    ),
    Exercise(
        "ista_backtracking(Z, h, lam, L0, eta, num_iters)",
        "Run exactly `num_iters` iterations from u = 0 and L = `L0`. Each takes the proximal "
        "gradient step p of length 1/L, and multiplies L by `eta` and tries again until "
        "f(p) ≤ f(u) + ⟨∇f(u), p − u⟩ + (L/2)‖p − u‖². The next iteration starts from that L. "
        "Return a dict: `u`, the last iterate; `objectives`, the `num_iters + 1` values of F from "
        "u = 0 on; and `L`, the `num_iters` values that were accepted.",
        26,
        _ista_backtracking,
        _searches,
    ),
    Exercise(
        "predict_digit(u, labels)",
        "Image j has the digit `labels[j]`. Return the digit whose images have the largest total "
        "|uⱼ|, the least such digit if there is a tie, or -1 if `u` is zero.",
        8,
        vote,
        _ballots,
    ),
]

FILES = (
    File("sd_subgradients.py", _SUBGRADIENTS, "Where there are many subgradients, any will do."),
    File("sd_steps.py", _STEPS, "The prox of g at `v` minimises t·g(x) + ½‖x − v‖², for t > 0."),
    File(
        "sd_recognition.py",
        _RECOGNITION,
        "`Z` is n × m, with an image in each column, and `h` is an image of n pixels. F = f + g, "
        "where f(u) = ‖h − Zu‖²/n (not 2n) and g(u) = lam·‖u‖₁.",
    ),
)
