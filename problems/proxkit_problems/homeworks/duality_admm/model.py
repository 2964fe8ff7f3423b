"""What this homework's exercises and experiments share."""

import itertools

import numpy as np
from numpy.random import Generator

import proxkit as pk
from proxkit.arrays import Array
from proxkit_problems.homeworks.common import half_squares, with_eigenvalues

MOST_ITERATIONS = 20_000


def lasso(X: Array, Y: Array, lam: float) -> pk.Problem:
    """½‖Y − Xβ‖² + lam‖β‖₁."""
    return pk.Problem(half_squares(X, Y), pk.prox("l1", lam))


def ball_problems(rng: Generator, order: int) -> dict[str, tuple[Array, Array]]:
    """A and b for each kind of trust-region problem."""
    rest = rng.uniform(1, 3, order - 1)
    convex = with_eigenvalues(rng, [1, *rest])[0]
    saddle, vectors = with_eigenvalues(rng, [-rng.uniform(1, 2), *rest])
    unit = rng.normal(size=order)
    unit /= np.linalg.norm(unit)
    across = unit - vectors[:, 0] * (vectors[:, 0] @ unit)
    return {
        "convex, inside": (convex, unit / 2),
        "convex, on the sphere": (convex, 5 * unit),
        "indefinite": (saddle, unit),
        "the hard case": (saddle, across),
        "b = 0": (saddle, 0 * unit),
    }


def blobs(rng: Generator, count: int) -> Array:
    """Points in the plane, around three centres."""
    centres = np.array([[0.0, 0.0], [2.6, 0.4], [1.0, 2.6]])
    return centres[np.arange(count) % 3] + 0.45 * rng.normal(size=(count, 2))


def until_settled(problem: pk.Problem, rho: float, tol: float) -> tuple[pk.State, Array]:
    """Plain ADMM's state once both residuals are at most `tol`, and their values along the way."""
    residuals = []
    for state in itertools.islice(pk.iterate(problem, "admm", rho=rho), MOST_ITERATIONS):
        residuals.append((state.primal_residual, state.dual_residual))
        if max(residuals[-1]) <= tol:
            break
    return state, np.array(residuals)
