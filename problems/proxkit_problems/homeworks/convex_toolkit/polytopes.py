"""Random polytopes, each with a point inside, as (A, b, E, d, lb, ub)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from proxkit.arrays import Array
from proxkit_problems.homeworks.convex_toolkit.samples import normal


class Polytope(NamedTuple):
    label: str
    constraints: tuple[Any, ...]
    inside: Array
    hidden: bool = False


def polytopes(rng: Generator) -> Iterator[Polytope]:
    """Bounded sets, with each of the six parts absent from some."""
    size = 4
    centre = -rng.uniform(0.5, 2, size).round(2)  # where Gurobi's default bound would cut it off
    lb, ub = centre - rng.uniform(1, 2, size).round(2), centre + rng.uniform(2.5, 4, size).round(2)
    A, E, eye, ones = normal(rng, 3, size), normal(rng, 1, size), np.eye(size), np.ones((1, size))
    b, d = A @ centre + rng.uniform(0.5, 1, 3), E @ centre
    total = rng.uniform(1, 3, 1).round(2)
    cage, bars = np.vstack([A, eye, -eye]), np.concatenate([b, ub, -lb])

    yield Polytope("a box", (None, None, None, None, lb, ub), centre)
    simplex = None, None, ones, total, np.zeros(size), None
    yield Polytope("a simplex", simplex, np.full(size, total[0] / size))
    yield Polytope("all six parts", (A, b, E, d, lb, ub), centre)
    yield Polytope("inequalities alone", (cage, bars, None, None, None, None), centre)
    yield Polytope("no lower bound", (-ones, 2 - ones @ centre, None, None, None, ub), centre, True)
    yield Polytope("no bounds, and an equation", (cage, bars, E, d, None, None), centre, True)
    first = np.arange(size) == 0
    partly = eye[:1], ub[:1], None, None, lb, np.where(first, np.inf, ub)
    yield Polytope("an infinite bound", partly, centre, True)
