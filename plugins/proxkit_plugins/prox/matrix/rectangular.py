"""Norms and sets defined by singular values."""

import attrs
import numpy as np

from proxkit.arrays import Array, like
from proxkit.calculus.singular_values import SingularValueFunction, as_matrix
from proxkit_plugins.prox.l1 import L1
from proxkit_plugins.prox.largest import L0Ball, Linf
from proxkit_plugins.prox.matrix.extreme import normalised, top_singular_pair
from proxkit_plugins.prox.simplex import L1Ball


def nuclear(lam: float) -> SingularValueFunction:
    """lam · the sum of the singular values."""
    return SingularValueFunction(L1(lam))


def spectral(lam: float) -> SingularValueFunction:
    """lam · the largest singular value."""
    return SingularValueFunction(Linf(lam))


def rank_ball(k: int) -> SingularValueFunction:
    """The indicator of rank(X) ≤ k, which is not convex."""
    return SingularValueFunction(L0Ball(k))


@attrs.frozen(eq=False)
class NuclearBall(SingularValueFunction):
    """Its extreme points have rank one, so the oracle needs one singular pair."""

    def lmo(self, direction: Array) -> Array:
        direction, matrix = normalised(direction)
        if not as_matrix(matrix).any():
            return like(matrix, direction)
        left, right = top_singular_pair(matrix)
        return like(np.outer(-self.inner.radius * left, right), direction)


def nuclear_ball(radius: float = 1.0) -> NuclearBall:
    """The indicator of: the sum of the singular values ≤ radius."""
    return NuclearBall(L1Ball(radius))
