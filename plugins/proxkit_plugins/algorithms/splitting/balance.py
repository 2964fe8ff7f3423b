"""Penalties that adapt during a run."""

import math
from collections.abc import Sequence

from proxkit.arrays import Array, epsilon, norm


class Balance:
    """Moves each block's ρ towards ‖change of dual‖ / ‖change of split‖.

    That ratio is a curvature, and so is free of units. The looks are ever further apart, so
    factorisations are few, and a run is for the most part one with a fixed ρ.
    """

    def __init__(self, rhos: Sequence[float], wait: int = 4, lean: float = 1.0) -> None:
        """The looks are at least `wait` iterations apart, and aim at `lean` times the ratio."""
        self._first, self._wait, self._lean = list(rhos), wait, lean
        self._seen: list[tuple[Array, Array]] = []
        self._iteration, self._due = 0, wait // 2

    def is_due(self) -> bool:
        """Count an iteration, and say whether `revised` should follow it."""
        self._iteration += 1
        return self._iteration >= self._due

    def revised(
        self, rhos: Sequence[float], splits: Sequence[Array], duals: Sequence[Array]
    ) -> list[float] | None:
        """Better penalties, or None if these are near enough."""
        self._due = self._iteration + max(self._wait, self._iteration // 2)
        before, self._seen = self._seen, list(zip(splits, duals, strict=True))
        if not before:
            return None
        wanted = [self._wanted(i, rho, *before[i]) for i, rho in enumerate(rhos)]
        near = all(1 / 1.5 < new / old < 1.5 for new, old in zip(wanted, rhos, strict=True))
        return None if near else wanted

    def _wanted(self, i: int, rho: float, old_split: Array, old_dual: Array) -> float:
        split, dual = self._seen[i]
        moved, pulled = norm(split - old_split), norm(dual - old_dual) / rho
        eps = epsilon(split)
        if not moved + pulled > 100 * eps * (norm(split) + norm(dual) / rho):
            return rho
        factor = self._factor(i, moved, pulled)
        spread = eps**-0.55
        return float(min(max(rho * factor, self._first[i] / spread), self._first[i] * spread))

    def _factor(self, i: int, moved: float, pulled: float) -> float:
        return min(max(math.sqrt(self._lean * pulled / moved), 0.2), 5.0) if moved else 5.0


class Stiffening(Balance):
    """A nonconvex prox cycles until ρ is large: raise that ρ while its dual does not settle."""

    def __init__(self, rhos: Sequence[float], convex: Sequence[bool]) -> None:
        super().__init__(rhos)
        self._convex = convex
        self._pulled = [math.inf] * len(rhos)

    def _factor(self, i: int, moved: float, pulled: float) -> float:
        if self._convex[i]:
            return super()._factor(i, moved, pulled)
        restless, self._pulled[i] = pulled > max(self._pulled[i] / 2, moved / 10), pulled
        return 3.0 if restless else 1.0
