"""What several homeworks need: recorded runs, test problems and finite differences."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

import proxkit as pk
from proxkit.arrays import Array


def states(problem: pk.Problem, algorithm: str, count: int, **options: Any) -> list[pk.State]:
    """The states after 1, …, `count` iterations. Some runs here are meant to overflow."""
    with np.errstate(all="ignore"):
        return list(itertools.islice(pk.iterate(problem, algorithm, **options), count))


def iterates(problem: pk.Problem, algorithm: str, x0: Any, count: int, **options: Any) -> Array:
    """x₀, …, x_count along the first axis."""
    return np.array([x0, *(s.x for s in states(problem, algorithm, count, x0=x0, **options))])


def values(term: Any, points: Array) -> Array:
    """A term's or a problem's value at each point."""
    return np.array([float(term.value(x)) for x in points])


def half_squares(X: Array, Y: Array) -> Any:
    """½‖Xθ − Y‖²."""
    return pk.objective("least_squares", X, Y, reduction="sum")


def with_eigenvalues(rng: np.random.Generator, eigenvalues: Any) -> tuple[Array, Array]:
    """A random symmetric matrix with these eigenvalues, and its eigenvectors as columns."""
    vectors = np.linalg.qr(rng.standard_normal((len(eigenvalues),) * 2))[0]
    matrix = (vectors * eigenvalues) @ vectors.T
    return (matrix + matrix.T) / 2, vectors


def symmetric(rng: np.random.Generator, order: int) -> Array:
    """A random symmetric matrix."""
    return with_eigenvalues(rng, rng.standard_normal(order))[0]


def differences(f: Callable[[Array], Any], x: Array, h: float = 1e-5) -> Array:
    """Central differences along each entry of a vector: a gradient, or from one a Hessian."""
    return np.array([(f(x + step) - f(x - step)) / (2 * h) for step in h * np.eye(len(x))])


def above_plane(term: Any, x: Array, slope: Array, points: Array) -> Array:
    """f(y) − f(x) − ⟨slope, y − x⟩ for each y of `points`."""
    rises = (points - x).reshape(len(points), -1) @ np.ravel(slope)
    return values(term, points) - float(term.value(x)) - rises


def around(rng: np.random.Generator, x: Array, count: int = 300) -> Array:
    """Random points near x and far from it: a wrong slope shows close by, a wrong shape afar."""
    reaches = np.geomspace(1e-4, 2, count).reshape(-1, *[1] * x.ndim)
    return x + reaches * rng.standard_normal((count, *x.shape))


def certified(problem: pk.Problem, tol: float = 1e-10, **options: Any) -> pk.Result:
    """The solution that other runs are measured against. It is an error not to reach one."""
    result = pk.solve(problem, tol=tol, **options)
    if not result.converged:
        raise pk.ProxkitError(f"The optimum could not be certified ({result.status}).")
    return result
