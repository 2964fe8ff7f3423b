"""Terms that look only at the largest entries."""

import math

import attrs

from proxkit.arrays import Array, Scalar, flatten, largest, namespace
from proxkit.validate import as_count, as_nonnegative, checked
from proxkit_plugins.prox.arithmetic import clip, kept, larger, smaller
from proxkit_plugins.prox.bases import Norm, Penalty, Set
from proxkit_plugins.prox.levels import capped_level, level
from proxkit_plugins.prox.simplex import CappedSimplex, Simplex
from proxkit_plugins.prox.vectors import (
    copy,
    count_true,
    flat_doubles,
    floats,
    indicated,
    require_entries,
    shaped_like,
    signed_spike,
    spike,
    top_mask,
    total,
)


@attrs.frozen
class Linf(Norm):
    """lam · ‖x‖∞."""

    lam: float = checked(as_nonnegative)

    def value(self, x: Array) -> Scalar:
        return self.lam * largest(floats(x))

    def prox(self, v: Array, step: float) -> Array:
        # v less its projection onto an ℓ1 ball. Clipping makes the largest entries tie exactly.
        v = floats(v)
        height = max(sum(level(abs(flat_doubles(v)), float(step) * self.lam)), 0.0)
        return clip(v, -height, height)

    def subgradient(self, x: Array) -> Array:
        return signed_spike(self.lam, x)

    def unit_dual_norm(self, u: Array) -> float:
        return total(abs(u))


@attrs.frozen
class Maximum(Penalty):
    """lam · max xᵢ."""

    lam: float = checked(as_nonnegative)

    def value(self, x: Array) -> Scalar:
        x = floats(x)
        return self.lam * namespace(x).max(x)

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        return clip(v, -math.inf, sum(level(flat_doubles(v), float(step) * self.lam)))

    def subgradient(self, x: Array) -> Array:
        return spike(int(namespace(x).argmax(x)), self.lam, x)

    def conjugate(self, u: Array) -> Scalar:
        return Simplex(self.lam).value(u) if self.lam else 0.0


@attrs.frozen
class SumLargest(Penalty):
    """lam · the sum of the k largest entries."""

    lam: float = checked(as_nonnegative)
    k: int = checked(as_count)

    def _chosen(self, x: Array) -> Array:
        require_entries("k", self.k, x)
        return top_mask(flatten(x), self.k)

    def value(self, x: Array) -> Scalar:
        x = floats(x)
        return self.lam * total(kept(flatten(x), self._chosen(x)))

    def prox(self, v: Array, step: float) -> Array:
        v, reach = floats(v), float(step) * self.lam
        require_entries("k", self.k, v)
        height = sum(capped_level(flat_doubles(v), self.k * reach, reach))
        return larger(smaller(v, height), v - reach)

    def subgradient(self, x: Array) -> Array:
        return self.lam * indicated(self._chosen(x), x)

    def conjugate(self, u: Array) -> Scalar:
        return CappedSimplex(self.k * self.lam, self.lam).value(u) if self.lam else 0.0


@attrs.frozen
class L0Ball(Set):
    """The indicator of at most k nonzero entries. Of equal entries, the first are kept."""

    k: int = checked(as_count, minimum=0)

    convex = False

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        entries = flatten(v)
        if not 0 < self.k < entries.shape[0]:
            return copy(v) if self.k else namespace(v).zeros_like(v)
        return shaped_like(kept(entries, top_mask(abs(entries), self.k)), v)

    def value(self, x: Array) -> Scalar:
        return 0.0 if self.contains(x, 0.0) else math.inf

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        x = floats(x)
        return count_true(~(abs(x) <= tol * largest(x))) <= self.k
