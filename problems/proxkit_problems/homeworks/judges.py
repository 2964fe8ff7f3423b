"""Comparisons that accept every subgradient.

Each function here is the support function of a set. So g is a subgradient at x exactly when it
lies in that set and ⟨g, x⟩ is the function's value, which any subgradient gives.
"""

from typing import Any

import numpy as np

from proxkit.course import mismatch, numbers


def touches(got: Any, expected: Any, x: Any) -> str | None:
    """Whether `got` has the shape of x, and gives the same ⟨g, x⟩ as a true subgradient."""
    g = numbers(got)
    if g is None or g.shape != np.shape(x) or not np.isfinite(g).all():
        return f"the result should be an array of finite numbers, of shape {np.shape(x)}"
    return mismatch(np.sum(g * x), np.sum(np.multiply(expected, x)), name="⟨g, x⟩")


def of_sum_largest(got: Any, expected: Any, inputs: dict[str, Any]) -> str | None:
    if fault := touches(got, expected, inputs["x"]):
        return fault
    g = np.real(got)
    inside = g.min() >= -1e-8 and g.max() <= 1 + 1e-8 and abs(g.sum() - inputs["k"]) <= 1e-8
    return None if inside else "a subgradient's entries lie in [0, 1] and sum to k"


def of_linf(got: Any, expected: Any, inputs: dict[str, Any]) -> str | None:
    if fault := touches(got, expected, inputs["x"]):
        return fault
    return None if np.abs(got).sum() <= 1 + 1e-8 else "a subgradient has ‖g‖₁ ≤ 1"


def of_nuclear(got: Any, expected: Any, inputs: dict[str, Any]) -> str | None:
    if fault := touches(got, expected, inputs["X"]):
        return fault
    inside = np.linalg.norm(np.real(got), 2) <= 1 + 1e-8
    return None if inside else "a subgradient has no singular value above 1"


def of_max_eigenvalue(got: Any, expected: Any, inputs: dict[str, Any]) -> str | None:
    if fault := touches(got, expected, inputs["X"]):
        return fault
    G = np.real(got)
    inside = np.allclose(G, G.T) and np.linalg.eigvalsh(G)[0] >= -1e-8
    inside = inside and abs(np.trace(G) - 1) <= 1e-8
    return None if inside else "a subgradient is symmetric positive semidefinite, with trace 1"
