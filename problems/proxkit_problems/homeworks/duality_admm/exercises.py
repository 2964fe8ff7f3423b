"""The graded part of duality-admm."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Case, Close, Exercise, File, mismatch, numbers
from proxkit_problems.homeworks.common import certified, symmetric, with_eigenvalues
from proxkit_problems.homeworks.duality_admm.model import ball_problems, blobs, lasso, until_settled

_SOLVED = Close(rtol=0, atol=1e-4)


def _trust_region(A: Array, b: Array) -> tuple[Array, float]:
    result = certified(pk.problem("trust_region", A, b))
    return result.x, result.multiplier


def _any_global_minimiser(got: Any, expected: Any, inputs: dict[str, Any]) -> str | None:
    """The multiplier is unique, but in the hard case x is not: judge x by the conditions."""
    if not isinstance(got, tuple | list) or len(got) != 2:
        return "the result should be a pair (x, lam)"
    A, b, x, lam = inputs["A"], inputs["b"], numbers(got[0]), expected[1]
    if x is None or x.shape != b.shape:
        return f"x should be an array of shape {b.shape}"
    if not x @ x <= 1 + 1e-5:
        return "x is outside the unit ball"
    return (
        mismatch(got[1], lam, 0, 1e-5, "lam")
        or mismatch(A @ x + lam * x, -b, 0, 1e-5, "(A + λI)x")
        or mismatch(lam * (1 - x @ x), 0.0, 0, 1e-4, "λ(1 − ‖x‖²)")
    )


def _solution(name: str, *data: Any) -> Array:
    return certified(pk.problem(name, *data), 1e-12).x


def _convex_clustering(Y: Array, gamma: float, rho: float, tol: float) -> tuple[Array, int]:
    last, _ = until_settled(pk.problem("convex_clustering", Y, gamma), rho, tol)
    return last.x, last.iteration


def _balls(rng: Generator) -> Iterator[Case]:
    for label, (A, b) in ball_problems(rng, 4).items():
        yield Case(A, b, label=label)
    A, vectors = with_eigenvalues(rng, [-1, -1, 2])
    yield Case(A, vectors[:, 2], label="the hard case, with a repeated eigenvalue")
    yield Case(A, 5 * vectors[:, 2], label="orthogonal, but too long to be hard", hidden=True)


def _screenings(rng: Generator) -> Iterator[Case]:
    X, Y = rng.normal(size=(5, 20)) * rng.uniform(0.2, 2, 20), 3 * rng.normal(size=5)
    for share in (0.95, 0.8, 0.6, 0.05, 1.1, 30):
        yield Case(X, Y, share * abs(X.T @ Y).max(), label=f"lam = {share} λmax")


def _simplices(rng: Generator) -> Iterator[Case]:
    yield Case(rng.normal(size=6), 1.0, label="some entries are cut")
    yield Case(rng.uniform(0, 0.1, 4), 3.0, label="every entry rises")
    yield Case(np.full(3, -rng.uniform(1, 5)), 0.5, label="equal and negative")
    yield Case(rng.normal(size=1), 2.0, label="one entry")


def _peaks(rng: Generator) -> Iterator[Case]:
    v = rng.uniform(0.9, 1.1, 5) * [3, -3, 1, -0.2, 0]
    yield Case(v, 1.5, label="two peaks are cut")
    yield Case(v, 5.0, label="more are cut")
    yield Case(v, 20.0, label="all vanish")
    yield Case(0 * v, 1.0, label="zero")


def _squares(rng: Generator) -> Iterator[Case]:
    yield Case(symmetric(rng, 4), 1.0, label="symmetric")
    yield Case(rng.normal(size=(3, 3)), 2.0, label="not symmetric")
    yield Case(with_eigenvalues(rng, [-3, -2, -2])[0], 2.0, label="negative definite")
    yield Case(np.zeros((3, 3)), rng.uniform(1, 3), label="zero")


def _covariances(rng: Generator) -> Iterator[Case]:
    S = with_eigenvalues(rng, rng.uniform(0.5, 3, 4))[0]
    yield Case(S, 0.1, label="some entries vanish")
    yield Case(S, 0.0, label="no penalty")
    yield Case(S, 3.0, label="only the diagonal is left")
    yield Case(np.corrcoef(rng.normal(size=(5, 3))), 0.3, label="S is singular")


def _targets(rng: Generator) -> Iterator[Case]:
    a, b = rng.normal(size=(2, 5)) / 3
    inside = rng.dirichlet(np.ones(5))
    yield Case(a, b, 0.5, label="a compromise")
    yield Case(a, inside, 0.3, label="b is in the simplex")
    yield Case(a, b, 0.0, label="no penalty")
    yield Case(a, inside, 10.0, label="a penalty that pins x to b")


def _clouds(rng: Generator) -> Iterator[Case]:
    yield Case(blobs(rng, 9), 1.5, 0.1, 1e-3, label="three groups")
    yield Case(blobs(rng, 6), 0.3, 2.0, 1e-3, label="a large rho: the dual residual stops it")
    yield Case(rng.normal(size=(5, 3)), 0.5, 0.3, 1e-4, label="three dimensions")
    yield Case(blobs(rng, 4)[[0, 0, 1, 2, 3]], 1.0, 0.5, 1e-2, label="a repeated point")


_DUALITY = [
    Exercise(
        "trust_region(A, b)",
        "Minimise xᵀAx + 2bᵀx over ‖x‖₂ ≤ 1, where `A` is symmetric and may be indefinite. Return "
        "`(x, lam)`: any global minimiser, and the λ ≥ 0 with A + λI ⪰ 0, (A + λI)x = −b and "
        "λ(1 − ‖x‖²) = 0, each to within 1e-6. Mind the hard case, where `b` is orthogonal (up to "
        "round-off) to the eigenvectors of the lowest eigenvalue.",
        22,
        _trust_region,
        _balls,
        _any_global_minimiser,
    ),
    Exercise(
        "safe_screen(X, Y, lam)",
        "For ½‖Y − Xβ‖² + lam·‖β‖₁, return a truth value for each column Xₖ: true if the SAFE rule "
        "discards it. With λmax = ‖XᵀY‖∞, that is when |XₖᵀY| + ‖Xₖ‖‖Y‖(1 − lam/λmax) < lam, or "
        "when lam is above λmax.",
        10,
        lambda X, Y, lam: pk.screening.safe(lasso(X, Y, lam)),
        _screenings,
    ),
]

_ADMM = [
    Exercise(
        "project_simplex(v, total)",
        "Return the point nearest the vector `v` that has x ≥ 0 and Σxᵢ = `total`, for total > 0.",
        7,
        lambda v, total: pk.prox("simplex", total).prox(v, 1.0),
        _simplices,
        unchanged=("v",),
    ),
    Exercise(
        "prox_linf(v, t)",
        "Return the minimiser of t‖z‖∞ + ½‖z − v‖², for t > 0.",
        7,
        lambda v, t: pk.prox("linf", 1.0).prox(v, t),
        _peaks,
        unchanged=("v",),
    ),
    Exercise(
        "project_spectraplex(V, k)",
        "Return the symmetric P ⪰ 0 with trace `k` that is nearest `V` in the Frobenius norm. `V` "
        "is square, but need not be symmetric. This is a step of ADMM for a fused projection.",
        8,
        lambda V, k: pk.prox("spectraplex", k).prox(V, 1.0),
        _squares,
        unchanged=("V",),
    ),
    Exercise(
        "graphical_lasso(S, lam)",
        "Minimise tr(SΘ) − log det Θ + lam·Σ|Θᵢⱼ|, where the sum is over i ≠ j, by ADMM. Return Θ "
        "with each entry right to 1e-4. ρ and the stopping rule are yours to choose.",
        13,
        lambda S, lam: _solution("graphical_lasso", S, lam),
        _covariances,
        _SOLVED,
    ),
    Exercise(
        "simplex_linf(a, b, lam)",
        "Minimise ‖x − a‖₂² + lam·‖x − b‖∞ over x ≥ 0 with Σxᵢ = 1, by ADMM. Return x with each "
        "entry right to 1e-4. `lam` may be zero.",
        13,
        lambda a, b, lam: _solution("simplex_linf", a, b, lam),
        _targets,
        _SOLVED,
    ),
]

_CLUSTERING = [
    Exercise(
        "convex_clustering(Y, gamma, rho, tol)",
        "Start from Z = DY and U = 0. Each iteration solves (I + ρDᵀD)X = Y + ρDᵀ(Z − U), then "
        "takes the prox step for Z at DX + U, then adds DX − Z to U. Stop after the first "
        "iteration at which ‖DX − Z‖ and ‖ρDᵀ(Z − previous Z)‖, in the Frobenius norm, are both at "
        "most `tol`. Return `(X, the number of iterations done)`.",
        20,
        _convex_clustering,
        _clouds,
        unchanged=("Y",),
    )
]

FILES = (
    File("da_duality.py", _DUALITY, "Both answers come from a dual problem."),
    File(
        "da_admm.py", _ADMM, "First three proximal steps, then two solvers that are built on steps."
    ),
    File(
        "da_clustering.py",
        _CLUSTERING,
        "The rows yᵢ of `Y` are points. Their centres xᵢ minimise ½‖X − Y‖² + Σ wᵢⱼ‖xᵢ − xⱼ‖₂ over "
        "the pairs i < j, where wᵢⱼ = exp(−gamma·‖yᵢ − yⱼ‖²). DX has "
        "the row xᵢ − xⱼ for each pair.",
    ),
)
