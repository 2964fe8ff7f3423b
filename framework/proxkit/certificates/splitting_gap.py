"""The duality gap of Σ hᵢ(Aᵢx + bᵢ), as one Fenchel–Young gap for each term.

The duals must satisfy Σ Aᵢᵀuᵢ = 0. A term on x itself gives up its own dual to make that so, and
it alone needs a conjugate: every other dual is a subgradient at a known point.
"""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from proxkit.arrays import Array, dot, epsilon, like, namespace, norm, to_numpy
from proxkit.lazy import cached
from proxkit.protocols import HasConjugate, HasDualNorm, HasFenchelGap, is_indicator, supports
from proxkit.terms.blocks import Block
from proxkit.terms.fit import beyond_round_off
from proxkit.terms.separable import unpenalised_entries

# Duals are projected along at most this many unpenalised entries, at a prox for each.
_MOST_FREE = 20


@attrs.frozen(eq=False, slots=False)
class Pair:
    """A block at `y` = A x + offset, with a `dual` that is a subgradient at the nearby `split`."""

    block: Block
    y: Array
    value: float
    split: Array
    from_prox: Array | None  # the dual, unless it is a gradient
    step: float | None = None  # of the prox that made the pair; None for a gradient
    noise: float = 0.0  # the round-off in y

    @classmethod
    def through(
        cls, block: Block, y: Array, value: float, v: Array, step: float | None, noise: float = 0.0
    ) -> "Pair":
        """The pair that the prox, or with no step the gradient, gives at v."""
        if step is None:
            return cls(block, y, value, v, None)
        split = block.term.prox(v, step)
        return cls(block, y, value, split, (v - split) / step, step, noise)

    def moved(self, shift: Array) -> "Pair":
        """The pair as if x were shifted."""
        v = self.split + self.block.apply(shift) + (self.step or 0.0) * self.dual
        return Pair.through(self.block, self.y, self.value, v, self.step, self.noise)

    @cached
    def dual(self) -> Array:
        # A gradient can be costly, and the term that balances the others never needs its own.
        return self.block.term.gradient(self.split) if self.from_prox is None else self.from_prox

    @cached
    def image(self) -> Array:
        return self.block.adjoint(self.dual)

    @cached
    def gap(self) -> float:
        """h(y) + h*(dual) − ⟨dual, y⟩. It counts by its size where y is a little infeasible."""
        if self.split is self.y:
            return 0.0
        term = self.block.term
        there = 0.0 if is_indicator(term) else float(term.value(self.split))
        parts = [self.value, -there, -float(dot(self.dual, self.y - self.split))]
        parts = parts if sum(parts) >= 0 else [-part for part in parts]
        gap = float(beyond_round_off(parts, epsilon(self.y)))
        return max(gap - self.noise * norm(self.dual), 0.0)

    def gap_at(self, dual: Array) -> float:
        """The same for another dual, from the conjugate."""
        term = self.block.term
        if supports(term, HasFenchelGap):
            return float(term.fenchel_gap(self.y, dual))
        if supports(term, HasConjugate):
            conjugate = float(term.conjugate(dual))
        elif supports(term, HasDualNorm) and term.dual_norm(dual) <= 1 + 16 * epsilon(dual):
            conjugate = 0.0
        else:
            return math.inf
        parts = [self.value, conjugate, -float(dot(dual, self.y))]
        return float(beyond_round_off(parts, epsilon(dual)))

    def shrunk_gap(self, shrink: float) -> float:
        if shrink == 1 or is_indicator(self.block.term):
            return shrink * self.gap
        exact = self.gap_at(shrink * self.dual)
        if exact < math.inf:
            return exact
        return shrink * self.gap + (1 - shrink) * self.gap_at(0 * self.dual)  # by convexity


def imbalance(pairs: Sequence[Pair]) -> Array:
    """Σ Aᵢᵀuᵢ over at least one pair."""
    return sum((pair.image for pair in pairs[1:]), pairs[0].image)


def duality_gaps(pairs: Sequence[Pair], enough: float) -> Iterator[float]:
    """A bound on F(x) − F* from each term that can balance the others' duals."""
    for own in pairs:
        term = own.block.term
        if not own.block.direct or not (
            supports(term, HasConjugate) or supports(term, HasDualNorm)
        ):
            continue
        others = [pair for pair in pairs if pair is not own]
        free = unpenalised_entries(term, tuple(own.y.shape))
        if len(free) == 0:
            yield _balanced_gap(own, others, free)
        elif len(free) <= _MOST_FREE and _balanced_gap(own, others, free) <= enough:
            # Shrinking cannot make a dual vanish on the free entries, so project it first.
            projected = _projected(own, others, free)
            yield math.inf if projected is None else _balanced_gap(own, projected, free)


def _balance(own: Pair, others: Sequence[Pair]) -> Array:
    """The dual that `own` needs for all to sum to zero."""
    if not others:
        return namespace(own.y).zeros_like(own.y)
    return -own.block.apply(imbalance(others))


def _balanced_gap(own: Pair, others: Sequence[Pair], free: Array) -> float:
    dual = _balance(own, others)
    if len(free):
        kept = np.ones(dual.shape)
        kept.flat[free] = 0
        dual = dual * like(kept, dual)
    term = own.block.term
    excess = float(term.dual_norm(dual)) if supports(term, HasDualNorm) else 1.0
    if not excess < math.inf:
        return math.inf
    shrink = 1 / max(excess, 1.0)
    gap = own.gap_at(dual if shrink == 1 else shrink * dual)
    return gap + sum(pair.shrunk_gap(shrink) for pair in others) if gap < math.inf else math.inf


def _projected(own: Pair, others: Sequence[Pair], free: Array) -> Sequence[Pair] | None:
    """Pairs whose balance is zero, to round-off, on the free entries: Newton's method on them."""

    def shifted(amounts: Array) -> Sequence[Pair]:
        shift = np.zeros(own.y.shape)
        shift.flat[free] = amounts
        return [pair.moved(own.block.adjoint(like(shift, own.y))) for pair in others]

    def left(pairs: Sequence[Pair]) -> Array:
        return to_numpy(_balance(own, pairs)).reshape(-1)[free]

    eps, units = epsilon(own.y), np.eye(len(free))
    # Each entry of the balance sums a dual along one column of the maps.
    column = np.zeros(own.y.shape)
    column.flat[free] = 1
    column = own.block.adjoint(like(column, own.y))
    noise = 64 * eps * sum(norm(p.block.apply(column)) * norm(p.dual) for p in others)
    probe = eps**0.6 * (norm(own.y) or max(norm(pair.split) for pair in others) or 1.0)
    amounts, pairs = np.zeros(len(free)), others
    for _ in range(6):
        error = left(pairs)
        if np.abs(error).max() <= noise:
            return pairs
        slopes = [(left(shifted(amounts + probe * unit)) - error) / probe for unit in units]
        if not np.all(np.isfinite(slopes)):
            break
        amounts = amounts - np.linalg.lstsq(np.transpose(slopes), error)[0]
        pairs = shifted(amounts)
    return None
