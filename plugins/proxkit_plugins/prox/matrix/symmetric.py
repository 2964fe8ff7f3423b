"""Functions and sets of symmetric matrices, defined by eigenvalues."""

import attrs
import numpy as np

from proxkit.arrays import Array, like
from proxkit.calculus.eigenvalues import EigenvalueFunction, symmetric_part
from proxkit.validate import as_nonnegative
from proxkit_plugins.prox.barriers import LogBarrier
from proxkit_plugins.prox.kinked import Nonnegative
from proxkit_plugins.prox.largest import Maximum
from proxkit_plugins.prox.matrix.extreme import normalised, top_eigenvector
from proxkit_plugins.prox.matrix.reciprocal import Reciprocal
from proxkit_plugins.prox.simplex import CappedSimplex, Simplex


def neg_log_det(lam: float = 1.0) -> EigenvalueFunction:
    """−lam · log det X, over X ≻ 0."""
    return EigenvalueFunction(LogBarrier(lam))


def trace_inverse(lam: float = 1.0) -> EigenvalueFunction:
    """lam · trace(X⁻¹), over X ≻ 0."""
    return EigenvalueFunction(Reciprocal(lam))


def max_eigenvalue(lam: float = 1.0) -> EigenvalueFunction:
    """lam · the largest eigenvalue of a symmetric X."""
    return EigenvalueFunction(Maximum(lam))


def psd() -> EigenvalueFunction:
    """The indicator of X ⪰ 0."""
    return EigenvalueFunction(Nonnegative())


def fantope(k: float) -> EigenvalueFunction:
    """The indicator of 0 ⪯ X ⪯ I with trace k."""
    return EigenvalueFunction(CappedSimplex(as_nonnegative("k", k)))


@attrs.frozen(eq=False)
class Spectraplex(EigenvalueFunction):
    """Its extreme points have rank one, so the oracle needs one eigenvector."""

    def lmo(self, direction: Array) -> Array:
        direction, matrix = normalised(direction)
        vector = top_eigenvector(-symmetric_part(matrix))
        return like(self.inner.radius * np.outer(vector, vector), direction)


def spectraplex(trace: float = 1.0) -> Spectraplex:
    """The indicator of X ⪰ 0 with this trace."""
    return Spectraplex(Simplex(as_nonnegative("trace", trace)))
