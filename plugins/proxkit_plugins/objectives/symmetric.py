"""Definiteness of, and solves with, a symmetric operator: dense, sparse or matrix-free."""

from typing import Any

import numpy as np

from proxkit.arrays import Array, dot, is_sparse, like, noise_like, to_numpy
from proxkit.linear import HasColumns
from proxkit.linear.solve import LARGEST_FACTOR, Solver, cholesky_solver, conjugate_gradients
from proxkit.protocols import supports

# The products spent looking for negative curvature in an operator that cannot be factored.
_SEARCH_STEPS = 500


def is_definite(operator: Any, shift: float) -> bool:
    """Whether A + shift·I is positive definite; by a search where A cannot be factored."""
    entries = _factorable(operator)
    if entries is None:
        return not _bends_down(operator, shift)
    if is_sparse(entries):
        return _sparse_factor(entries, shift) is not None
    try:
        np.linalg.cholesky(_shifted(entries, shift))
    except np.linalg.LinAlgError:
        return False
    return True


def shifted_solver(operator: Any, shift: float) -> Solver | None:
    """A function that solves (A + shift·I) x = b, or None if that matrix is not definite."""
    entries = _factorable(operator)
    if entries is None:
        if _bends_down(operator, shift):
            return None
        return lambda b: conjugate_gradients(lambda x: operator.apply(x) + shift * x, b)
    if is_sparse(entries):
        factor = _sparse_factor(entries, shift)
        return None if factor is None else lambda b: like(factor.solve(b), b)
    try:
        return cholesky_solver(_shifted(entries, shift))
    except np.linalg.LinAlgError:
        return None


def _factorable(operator: Any) -> Any:
    """The entries on the host, unless there are none or a sparse factor might fill in too far."""
    if not supports(operator, HasColumns):
        return None
    entries = operator.array()
    if is_sparse(entries):
        return entries if entries.shape[0] <= LARGEST_FACTOR else None
    return to_numpy(entries)


def _shifted(entries: Array, shift: float) -> Array:
    shifted = entries.astype(np.float64)
    shifted.flat[:: len(shifted) + 1] += shift
    return shifted


def _sparse_factor(entries: Any, shift: float) -> Any:
    """An LU factor with diagonal pivots, which are all positive just if the matrix is definite."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    shifted = (entries + shift * eye_array(entries.shape[0])).tocsc()
    try:
        factor = splu(shifted, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    except RuntimeError:  # exactly singular
        return None
    on_diagonal = np.array_equal(factor.perm_r, factor.perm_c)
    return factor if on_diagonal and np.all(factor.U.diagonal() > 0) else None


def _bends_down(operator: Any, shift: float) -> bool:
    """Conjugate gradients meets a direction of negative curvature as soon as Lanczos would."""
    bends = []

    def multiply(x: Array) -> Array:
        image = operator.apply(x) + shift * x
        bends.append(float(dot(x, image)))
        return image

    template = getattr(operator, "template", None)
    probe = noise_like(operator.input_shape, np.zeros(0) if template is None else template)
    conjugate_gradients(multiply, probe, max_steps=_SEARCH_STEPS)
    return not bends[-1] > 0
