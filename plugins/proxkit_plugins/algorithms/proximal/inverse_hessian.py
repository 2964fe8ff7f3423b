"""The limited-memory BFGS estimate of an inverse Hessian."""

import math

from proxkit.arrays import Array, dot, flatten, namespace, zeros

# More pairs save iterations, and cost next to nothing while they hold fewer numbers than this.
_CHEAP = 1 << 16


class InverseHessian:
    """H, from the last few pairs of a move s and the change y of gradient that it made.

    The two-loop recursion is a pair of triangular solves with Rᵢⱼ = ⟨sᵢ, yⱼ⟩ for i ≤ j. Keeping
    R⁻¹ up to date turns it into a few matrix products, however many pairs there are.
    """

    def __init__(self, memory: int | None, x: Array, metric: Array | None = None) -> None:
        """H starts as a multiple of diag(`metric`), or of the identity."""
        size = math.prod(x.shape)
        self._memory = memory or min(max(_CHEAP // size, 10), 30)
        self._diagonal = metric
        self._metric = None if metric is None else flatten(metric)
        self._moves = zeros((self._memory, size), x)
        self._changes = zeros(self._moves.shape, x)
        self.forget()

    def forget(self) -> None:
        self.pairs = 0
        self.scale = 1.0
        self._inverse = zeros((self._memory,) * 2, self._moves)

    def learn(self, move: Array, change: Array) -> None:
        """Replace the oldest pair, unless this one shows no positive curvature."""
        move, change = flatten(move), flatten(change)
        bend, steepness = float(dot(move, change)), float(dot(change, self._weighted(change)))
        if not (0 < bend < math.inf and 0 < steepness < math.inf):
            return
        # Each pair is stored at unit curvature, so that no product of them can overflow.
        unit, slot = 1 / math.sqrt(bend), self.pairs % self._memory
        self._moves[slot, :], self._changes[slot, :] = unit * move, unit * change
        # R⁻¹ is triangular by age, so the oldest pair's column has no entry outside its row.
        self._inverse[slot, :] = 0
        self._inverse[:, slot] = self._inverse @ (self._moves @ (-unit * change))
        self._inverse[slot, slot] = 1
        self.scale = bend / steepness
        self.pairs += 1

    def times(self, gradient: Array) -> Array:
        flat = flatten(gradient)
        alphas = self._inverse @ (self._moves @ flat)
        middle = self.scale * self._weighted(flat - alphas @ self._changes)
        product = middle + ((alphas - self._changes @ middle) @ self._inverse) @ self._moves
        return product if gradient.ndim == 1 else namespace(flat).reshape(product, gradient.shape)

    def initial_times(self, gradient: Array) -> Array:
        """The product with the diagonal matrix that the pairs correct."""
        return self.scale * (gradient if self._diagonal is None else self._diagonal * gradient)

    def _weighted(self, vector: Array) -> Array:
        return vector if self._metric is None else self._metric * vector
