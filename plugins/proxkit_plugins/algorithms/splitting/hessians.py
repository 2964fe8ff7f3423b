"""Systems in Σ AᵢᵀHᵢAᵢ, the Hessian of a sum of blocks."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon, largest, like, namespace, norm, to_numpy
from proxkit.linear import HasColumns
from proxkit.linear.base import SolvesNormal
from proxkit.linear.solve import Solver, cholesky_solver, conjugate_gradients, normal_solver
from proxkit.protocols import HasCoupling, HasCurvature, supports
from proxkit.terms.blocks import Block
from proxkit_plugins.algorithms.splitting.common import total

# A Hessian is formed and factored up to this many unknowns; fewer if that takes a product each.
_FORMED_FROM_ENTRIES = 2500
_FORMED_FROM_PRODUCTS = 400


@attrs.frozen(eq=False)
class Bend:
    """One block's Hessian H: a number, a diagonal shaped like A x, or a product with it."""

    block: Block
    hessian: float | Array | Callable[[Array], Array]

    def times(self, direction: Array) -> Array:
        image, hessian = self.block.apply(direction), self.hessian
        return self.block.adjoint(hessian(image) if callable(hessian) else hessian * image)

    @property
    def is_diagonal(self) -> bool:
        """Whether AᵀHA is diagonal, and equal to H."""
        plain = self.block.operator is None and not callable(self.hessian)
        return plain or (self.block.direct and isinstance(self.hessian, float))

    def is_stored(self, x: Array) -> bool:
        """Whether AᵀHA is a weighted Gram matrix of stored entries."""
        stored = supports(self.block.operator, HasColumns)
        return stored and x.ndim == 1 and not callable(self.hessian)

    def formed(self, x: Array) -> Array:
        """AᵀHA as a NumPy matrix over the flattened x."""
        size = math.prod(x.shape)
        if self.is_diagonal:
            return np.diag(np.broadcast_to(to_numpy(self.hessian), x.shape).ravel())
        if not self.is_stored(x):
            units = np.eye(size).reshape(size, *x.shape)
            columns = np.array([to_numpy(self.times(like(unit, x))).ravel() for unit in units])
            return (columns + columns.T) / 2
        operator, weights = self.block.operator, self.hessian
        if not isinstance(weights, float):
            rows = np.flatnonzero(to_numpy(weights))
            if len(rows) == 0:
                return np.zeros((size, size))
            if len(rows) < weights.shape[0] / 2:
                operator, weights = operator.take_rows(rows), like(to_numpy(weights)[rows], x)
        return to_numpy(operator.gram(weights))

    def diagonal(self, x: Array) -> Array:
        """The diagonal of AᵀHA, or an estimate of it, as a NumPy array that broadcasts to x."""
        if self.is_diagonal:
            return to_numpy(self.hessian)
        if self.is_stored(x):
            return to_numpy(self.block.operator.squared_column_norms(self.hessian))
        probe = like(np.random.default_rng(0).choice([-1.0, 1.0], x.shape), x)
        return np.array(norm(self.times(probe)) / norm(probe))


def smooth_bend(block: Block, y: Array) -> Bend:
    """The Hessian of a smooth block at y, from differences if the term does not give it."""
    term = block.term
    if not supports(term, HasCurvature) or supports(term, HasCoupling):
        return Bend(block, _derivative(term.gradient, y, term.gradient(y), norm(y) or 1.0))
    curvature = term.curvature(y)
    top = largest(curvature)
    return Bend(block, top if namespace(y).all(curvature == top) else curvature)


def envelope_bend(block: Block, v: Array, split: Array, rho: float) -> Bend:
    """ρ(I − J), the Hessian of a Moreau envelope, where J is the prox's Jacobian by differences."""

    def prox(point: Array) -> Array:
        return block.term.prox(point, 1 / rho)

    if getattr(block.term, "separable", False) is not True:
        jacobian = _derivative(prox, v, split, max(norm(v), norm(split)) or 1.0)
        return Bend(block, lambda d: rho * (d - jacobian(d)))
    xp, eps = namespace(v), epsilon(v)
    sizes = xp.maximum(abs(v), abs(split))
    nudged = v + eps**0.6 * (sizes + (float(xp.mean(sizes)) or 1.0))
    flatness = xp.clip(1 - (prox(nudged) - split) / (nudged - v), 0.0, 1.0)
    return Bend(block, rho * xp.where(flatness > 8 * eps**0.4, flatness, xp.zeros_like(v)))


def _derivative(function: Solver, point: Array, value: Array, size: float) -> Solver:
    def times(direction: Array) -> Array:
        nudge = epsilon(point) ** 0.55 * size / (norm(direction) or 1.0)
        return (function(point + nudge * direction) - value) / nudge

    return times


def is_formable(bends: Sequence[Bend], x: Array) -> bool:
    cheap = all(bend.is_diagonal or bend.is_stored(x) for bend in bends)
    return math.prod(x.shape) <= (_FORMED_FROM_ENTRIES if cheap else _FORMED_FROM_PRODUCTS)


def factored(matrix: Array, x: Array) -> Solver:
    """A solver for a nearly semidefinite matrix, whose diagonal is raised until it factors."""
    diagonal = np.abs(np.diagonal(matrix))
    diagonal = np.where(diagonal > 0, diagonal, diagonal.max() or 1.0)
    for share in 100.0 ** np.arange(12) * 10 * epsilon(x):
        try:
            solve = cholesky_solver(matrix + np.diag(share * diagonal))
        except np.linalg.LinAlgError:
            continue
        return lambda b: namespace(b).reshape(solve(namespace(b).reshape(b, (-1,))), b.shape)
    return lambda b: b / like(diagonal.reshape(b.shape), b)


def iterative(bends: Sequence[Bend], x: Array, tol: float, max_steps: int) -> Solver:
    """A solver by conjugate gradients, on the system scaled to a unit diagonal."""
    diagonal = np.broadcast_to(total(bend.diagonal(x) for bend in bends), x.shape)
    scaling = like(np.where(diagonal > 0, diagonal, diagonal.max() or 1.0) ** -0.5, x)

    def multiply(d: Array) -> Array:
        return scaling * total(bend.times(scaling * d) for bend in bends)

    return lambda b: scaling * conjugate_gradients(multiply, scaling * b, tol, max_steps)


def fixed_solver(bends: Sequence[Bend], x: Array, tol: float, grams: dict[Any, Array]) -> Solver:
    """A solver for Hessians that stay for many iterations. `grams` keeps each AᵀA once formed."""
    shift = sum((bend.hessian for bend in bends if bend.is_diagonal), 0.0)
    mapped = [bend for bend in bends if not bend.is_diagonal]
    if not mapped:
        return lambda b: b / shift
    if len(mapped) == 1 and isinstance(shift, float) and shift > 0:
        operator, weights = mapped[0].block.operator, mapped[0].hessian
        if supports(operator, SolvesNormal) and isinstance(weights, float):
            return operator.normal_solver(shift, weights)
        wide = supports(operator, HasColumns) and (x.ndim > 1 or operator.shape[0] < x.shape[0])
        if wide:
            return normal_solver(operator, shift, weights + 0 * operator.apply(x))
    size = math.prod(x.shape)
    if not is_formable(bends, x) and (size > _FORMED_FROM_ENTRIES or x.ndim > 1):
        return iterative(bends, x, tol, 200)
    matrix = np.zeros((size, size))
    for bend in bends:
        if bend.is_diagonal or not isinstance(bend.hessian, float):
            matrix += bend.formed(x)
            continue
        operator = bend.block.operator
        if id(operator) not in grams:  # the operator is kept too, so that its id stays its own
            grams[id(operator)] = operator, Bend(bend.block, 1.0).formed(x)
        matrix += bend.hessian * grams[id(operator)][1]
    return factored(matrix, x)
