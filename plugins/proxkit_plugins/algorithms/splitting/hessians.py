"""The Hessian AᵀHA of one block, from its capabilities or from differences."""

import math
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon, largest, like, namespace, norm, to_numpy
from proxkit.linear import HasColumns
from proxkit.linear.solve import Solver
from proxkit.protocols import HasCoupling, HasCurvature, supports
from proxkit.terms.blocks import Block

# A matrix is applied to all unit vectors at once if the result has at most this many entries.
_AT_ONCE = 4_000_000


@attrs.frozen(eq=False)
class Bend:
    """One block's Hessian H: a number, a diagonal shaped like A x, or a product with it."""

    block: Block
    hessian: Any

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
            columns = self._by_products(x)
            return (columns + columns.T) / 2
        operator, weights = self.block.operator, self.hessian
        if not isinstance(weights, float):
            rows = np.flatnonzero(to_numpy(weights))
            if len(rows) == 0:
                return np.zeros((size, size))
            if len(rows) < weights.shape[0] / 2:
                operator, weights = operator.take_rows(rows), like(to_numpy(weights)[rows], x)
        return to_numpy(operator.gram(weights))

    def forms_quickly(self, x: Array) -> bool:
        """Whether `formed` needs no more than two matrix products."""
        operator = self.block.operator
        is_matrix = isinstance(x, np.ndarray) and x.ndim == 1 and supports(operator, HasColumns)
        at_once = is_matrix and len(x) * max(operator.output_shape[0], 3 * len(x)) <= _AT_ONCE
        return at_once or self.is_diagonal or self.is_stored(x)

    def _by_products(self, x: Array) -> Array:
        size, operator, hessian = math.prod(x.shape), self.block.operator, self.hessian
        if callable(hessian) and self.forms_quickly(x):
            columns = np.ascontiguousarray(operator.apply(np.eye(size, dtype=x.dtype)).T)
            return operator.adjoint(np.array([hessian(column) for column in columns]).T)
        units = np.eye(size).reshape(size, *x.shape)
        return np.array([to_numpy(self.times(like(unit, x))).ravel() for unit in units])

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
