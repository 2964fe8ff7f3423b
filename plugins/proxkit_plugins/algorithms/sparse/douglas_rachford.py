"""A quadratic model plus any convex prox, in a few vectorised iterations."""

from typing import Any

import numpy as np

from proxkit.arrays import Array, norm
from proxkit_plugins.algorithms.splitting.anderson import Anderson

_RELAXATION = 1.8
_BURST = 10  # iterations between looks at the residual
_PLAIN_BURSTS = 3  # a model that needs more is ill-conditioned, and repays Anderson's mixing


class ModelSplitter:
    """Douglas–Rachford on ½(y − x)ᵀ gram (y − x) + ⟨gradient, y − x⟩ + penalty(y)."""

    def __init__(
        self, gram: Array, x: Array, gradient: Array, penalty: Any, entrywise: bool
    ) -> None:
        self._gram, self._gradient, self._linear = gram, gradient, gradient - gram @ x
        self._penalty, self._entrywise = penalty, entrywise
        self._x, self._typical = x, _typical_curvature(gram)

    def solve(self, reduction: float, share: float) -> tuple[Array, float]:
        """A point whose residual has shrunk by `reduction`, and the `share` for the next model.

        ρ starts at that share of the typical curvature.
        """
        self._factor(share * self._typical)
        x, penalty = self._x, self._penalty
        v = self._aimed(x)
        last = norm(penalty.prox(v.copy(), self._step) - x) / self._step
        target = max(reduction * last, 1e-15 * norm(self._linear))
        # The plain step's dual is far off when x is; a much shorter step gives one that is near.
        short = 1 / (float(np.trace(self._gram)) or 1.0)
        nudged = x - short * (self._gram @ x + self._linear)
        v = x + self._step / short * (nudged - penalty.prox(nudged.copy(), short))
        ceiling = self._value(x)
        for burst in range(1, 100):
            for _ in range(_BURST):
                ahead = v + self._update(v, penalty.prox(v.copy(), self._step))
                v = ahead if burst <= _PLAIN_BURSTS else self._mix([v], [ahead])[0]
            y, residual = self._probe(v)
            if self._entrywise and residual > target:
                v, y, residual = self._polished(v, y, residual)
            if residual <= target and not self._value(y) > ceiling + 1e-14 * abs(ceiling):
                break
            if burst % 3 == 0:
                if residual > 0.1 * last and (change := self._imbalance(v, y)) != 1:
                    v = y + (v - y) / change
                    self._factor(change / self._step)
                last = residual
        return y, 1 / (self._step * self._typical)

    def _value(self, y: Array) -> float:
        return float(y @ (self._gram @ y / 2 + self._linear) + self._penalty.value(y))

    def _factor(self, rho: float) -> None:
        rho = min(max(rho, 1e-10 * self._typical), 1e6 * self._typical)
        self._step, self._mix = 1 / rho, Anderson([1.0])
        shifted = self._gram.copy()
        shifted.flat[:: len(shifted) + 1] += rho
        self._resolvent = np.linalg.inv(shifted)
        self._centre = self._x + self._gradient / rho
        self._resolvent *= _RELAXATION * rho

    def _aimed(self, y: Array) -> Array:
        """The prox's argument if y were the solution."""
        return y - self._step * (self._gram @ y + self._linear)

    def _update(self, v: Array, y: Array) -> Array:
        # Both parts vanish as x nears the solution, and so does the inverse's round-off.
        return self._resolvent @ (2 * y - v - self._centre) - _RELAXATION * (y - self._x)

    def _probe(self, v: Array) -> tuple[Array, float]:
        """The point that v stands for, and the length of a subgradient of the model there."""
        y = self._penalty.prox(v.copy(), self._step)
        return y, norm(v - self._aimed(y)) / self._step

    def _imbalance(self, v: Array, y: Array) -> float:
        """The factor on ρ that evens out how much of the next update each variable takes."""
        update = self._update(v, y)
        primal = self._penalty.prox(v + update, self._step) - y
        sizes = np.linalg.norm(update - primal), np.linalg.norm(primal)
        return 4.0 if sizes[0] > 4 * sizes[1] else 0.25 if sizes[1] > 4 * sizes[0] else 1.0

    def _polished(self, v: Array, y: Array, residual: float) -> tuple[Array, Array, float]:
        """Newton steps on the entries that the prox lets move, with its slope from differences.

        For a piecewise quadratic penalty this is exact once the right pieces are found.
        """
        best = v, y, residual
        for _ in range(3):
            nudge = 1e-6 * np.abs(v) + 1e-300
            slopes = (self._penalty.prox(v + nudge, self._step) - y) / nudge
            moving = np.flatnonzero(slopes > 1e-6)
            bend = 1 / slopes[moving] - 1
            hessian = self._gram[moving][:, moving]
            hessian.flat[:: len(moving) + 1] += np.where(bend > 1e-8, bend, 0) / self._step
            pull = (self._aimed(y) - v)[moving] / self._step
            y = y.copy()
            try:
                y[moving] += np.linalg.solve(hessian, pull)
            except np.linalg.LinAlgError:
                break
            v = self._aimed(y)
            y, residual = self._probe(v)
            if residual < best[2]:
                best = v, y, residual
            if not 1e-6 * best[2] < residual < 10 * best[2]:
                break
        return best


def _typical_curvature(gram: Array) -> float:
    """The mean eigenvalue, leaving out the one large one that uncentred columns bring."""
    size, trace = len(gram), float(np.trace(gram))
    common = max(float(gram.sum()) / size, 0.0)
    return max(trace - common, 0.01 * trace) / size or 1.0
