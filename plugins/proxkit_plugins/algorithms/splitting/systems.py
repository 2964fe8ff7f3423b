"""Solvers for systems in a sum of blocks' Hessians, each by the cheapest means that fits."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from proxkit.arrays import Array, epsilon, flatten, is_sparse, like, namespace, to_numpy
from proxkit.linear import HasColumns
from proxkit.linear.base import SolvesNormal
from proxkit.linear.solve import Solver, cholesky_solver, conjugate_gradients, normal_solver
from proxkit.protocols import supports
from proxkit_plugins.algorithms.splitting.common import total
from proxkit_plugins.algorithms.splitting.hessians import Bend

# A Hessian is formed and factored up to this many unknowns; fewer if that takes a product each.
FORMED_FROM_ENTRIES = 2500
FORMED_FROM_PRODUCTS = 400
_CG_STEPS = 200


def changing_solver(bends: Sequence[Bend], x: Array) -> Solver:
    """A solver for one Newton step."""
    if solve := _sparse(bends, x):
        return solve
    if _is_formable(bends, x):
        return factored(total(bend.formed(x) for bend in bends), x)
    return _iterative(bends, x, 1e-2)


def fixed_solver(bends: Sequence[Bend], x: Array, grams: dict[int, Any]) -> Solver:
    """A solver for Hessians that stay for many iterations. `grams` keeps each AᵀA once formed."""
    shift = sum((bend.hessian for bend in bends if bend.is_diagonal), 0.0)
    mapped = [bend for bend in bends if not bend.is_diagonal]
    if not mapped:
        return lambda b: b / shift
    operator, weights = mapped[0].block.operator, mapped[0].hessian
    shifted = len(mapped) == 1 and isinstance(shift, float) and shift > 0
    if shifted and supports(operator, SolvesNormal) and isinstance(weights, float):
        return operator.normal_solver(shift, weights)
    if solve := _sparse(bends, x):
        return solve
    if shifted and _has_small_side(operator, x):
        return normal_solver(operator, shift, weights + 0 * operator.apply(x))
    size = math.prod(x.shape)
    if not _is_formable(bends, x) and (size > FORMED_FROM_ENTRIES or x.ndim > 1):
        return _iterative(bends, x, 1e-3)
    return factored(total(_formed_once(bend, x, grams) for bend in bends), x)


def _has_small_side(operator: Any, x: Array) -> bool:
    """Whether a stored matrix has a Gram matrix that is smaller than the Hessian, and factors."""
    side = min(operator.output_shape[0], operator.input_shape[0])
    return side <= min(FORMED_FROM_ENTRIES, math.prod(x.shape) - 1) and supports(
        operator, HasColumns
    )


def _formed_once(bend: Bend, x: Array, grams: dict[int, Any]) -> Array:
    operator = bend.block.operator
    if bend.is_diagonal or not isinstance(bend.hessian, float):
        return bend.formed(x)
    if id(operator) not in grams:  # the operator is kept too, so that its id stays its own
        grams[id(operator)] = operator, Bend(bend.block, 1.0).formed(x)
    return bend.hessian * grams[id(operator)][1]


def _is_formable(bends: Sequence[Bend], x: Array) -> bool:
    cheap = all(bend.forms_quickly(x) for bend in bends)
    return math.prod(x.shape) <= (FORMED_FROM_ENTRIES if cheap else FORMED_FROM_PRODUCTS)


def _positive(diagonal: Array) -> Array:
    return np.where(diagonal > 0, diagonal, abs(diagonal).max() or 1.0)


def factored(matrix: Array, x: Array) -> Solver:
    """A solver for a nearly semidefinite matrix, whose diagonal is raised until it factors."""
    diagonal = _positive(np.diagonal(matrix))
    for power in range(12):
        try:
            solve = cholesky_solver(matrix + np.diag(100.0**power * 10 * epsilon(x) * diagonal))
        except np.linalg.LinAlgError:
            continue
        return solve if x.ndim == 1 else functools.partial(_on_flattened, solve)
    return lambda b: b / like(diagonal.reshape(b.shape), b)


def _on_flattened(solve: Solver, b: Array) -> Array:
    return namespace(b).reshape(solve(flatten(b)), b.shape)


def _iterative(bends: Sequence[Bend], x: Array, tol: float) -> Solver:
    """A solver by conjugate gradients, on the system scaled to a unit diagonal."""
    diagonal = np.broadcast_to(total(bend.diagonal(x) for bend in bends), x.shape)
    scaling = like(_positive(diagonal) ** -0.5, x)

    def multiply(d: Array) -> Array:
        return scaling * total(bend.times(scaling * d) for bend in bends)

    return lambda b: scaling * conjugate_gradients(multiply, scaling * b, tol, _CG_STEPS)


def _sparse(bends: Sequence[Bend], x: Array) -> Solver | None:
    """A sparse factor, if the maps are sparse and tie the unknowns as a chain or a mesh does."""
    size, mapped = x.shape[0], [bend for bend in bends if not bend.is_diagonal]
    if not mapped or size <= FORMED_FROM_PRODUCTS or not all(b.is_stored(x) for b in mapped):
        return None
    if any(b.block.operator.stored > 8 * b.block.operator.output_shape[0] for b in mapped):
        return None
    entries = [bend.block.operator.array() for bend in mapped]
    if not all(is_sparse(A) and np.bincount(A.indices, minlength=1).max() <= 50 for A in entries):
        return None
    from scipy.sparse import diags_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee
    from scipy.sparse.linalg import splu

    def diagonal(hessian: Array, length: int) -> Any:
        return diags_array(np.broadcast_to(to_numpy(hessian), length).astype(np.float64))

    pairs = zip(entries, mapped, strict=True)
    parts = (A.T @ diagonal(bend.hessian, A.shape[0]) @ A for A, bend in pairs)
    shift = diagonal(sum((bend.hessian for bend in bends if bend.is_diagonal), 0.0), size)
    matrix = (total(parts) + shift).tocsr()
    # The bandwidth in a good order bounds the fill, which is ruinous on a random pattern.
    place, stored = np.argsort(reverse_cuthill_mckee(matrix, True)), matrix.tocoo()
    if np.max(place[stored.row] - place[stored.col], initial=0) > 4 * math.sqrt(size):
        return None
    matrix = matrix + diagonal(10 * epsilon(x) * _positive(matrix.diagonal()), size)
    factor = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    return lambda b: like(factor.solve(to_numpy(b).astype(np.float64)), b)
