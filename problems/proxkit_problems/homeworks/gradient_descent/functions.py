"""The functions that this homework descends."""

from typing import Any

import numpy as np

import proxkit as pk
from proxkit.arrays import Array


def _wells(x: Any) -> tuple[Array, Array, Array, Array]:
    """Each parabola and its share. A share is a logistic function, which cannot overflow."""
    from scipy.special import expit

    x = np.asarray(x, dtype=float)
    return 10 * x**2, expit(9 - 3 * x), (x - 10) ** 2 / 2 + 50, expit(3 * x - 9)


def two_wells(x: Any) -> Array:
    """(10x² + e^{3(x−3)}·((x − 10)²/2 + 50)) / (1 + e^{3(x−3)}), entry by entry."""
    sharp, left, wide, right = _wells(x)
    return left * sharp + right * wide


def two_wells_slope(x: Any) -> Array:
    sharp, left, wide, right = _wells(x)
    return left * 20 * x + right * (x - 10) + 3 * left * right * (wide - sharp)


def two_wells_problem() -> pk.Problem:
    """The sum over entries, so that one run moves many starts, each on its own."""
    total = pk.objective("function", lambda x: two_wells(x).sum(), two_wells_slope, convex=False)
    return pk.Problem(total)


def huber_sum(A: Array, b: Array) -> Any:
    """Σ huber(aᵢᵀx − bᵢ), with δ = 1."""
    return pk.objective("huber", A, b, delta=1.0, reduction="sum")


def levelling(c: Array) -> Any:
    """g(cᵀx), where g(r) is 1 − r up to 0 and 1/(r + 1) above."""
    g = pk.objective(
        "function",
        lambda r: 1 - r[0] if r[0] <= 0 else 1 / (r[0] + 1),
        lambda r: -1 / (np.maximum(r, 0) + 1) ** 2,
    )
    return pk.compose(g, c[None, :])


def sinking(c: Array) -> Any:
    """h(cᵀx + 1), where h(r) is 2 − r up to 1 and 1 − log r above."""
    h = pk.objective(
        "function",
        lambda r: 2 - r[0] if r[0] <= 1 else 1 - np.log(r[0]),
        lambda r: -1 / np.maximum(r, 1),
    )
    return pk.compose(h, c[None, :], np.ones(1))
