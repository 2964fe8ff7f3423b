"""A sharded term at one point. Each quantity is the sum of the shards' own."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, norm
from proxkit.lazy import cached
from proxkit.terms.compose import Composed
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.fit import FitEvaluation

# A Hessian block of at most this many entries costs little beside a pass over the shard.
_CHEAP_BLOCK = 16
# After a move of less than this share of x, a Newton method does with the Hessian that it has.
_SHORT_MOVE = 0.1

# A quadratic's Hessian of at most this many entries is fetched whole, once, for all its uses.
_SMALL_GRAM = 200

_Block = tuple[tuple[int, ...], bool]  # its entries, and whether a few digits will do


class _FirstOrder(NamedTuple):
    value: Scalar
    gradient: Array
    squared_slopes: float
    curvature: float
    flat: int
    entries: int
    hessians: dict[_Block, Array]


class ShardedEvaluation(FitEvaluation):
    """Stands in for the evaluation that one machine would have, without its predictions.

    A solver that asked for a Hessian block at one point will ask for it at the next, so there it
    comes in the same round trip as the value and the gradient.
    """

    _damping = 0.0
    _gram: Array | None = None
    coupling = None  # it stays inside the shards' Hessians

    def __init__(self, term: Any, x: Array) -> None:
        super().__init__(term, x)
        self._expected: list[_Block] = []
        self._asked: list[_Block] = []

    def at(self, x: Array) -> "ShardedEvaluation":
        there = ShardedEvaluation(self.term, x)
        if self.term.quadratic:
            there._gram = self._gram
        else:
            is_far = norm(x - self.x) > _SHORT_MOVE * norm(x)
            there._expected = [
                (entries, rough)
                for entries, rough in self._asked
                if len(entries) <= _CHEAP_BLOCK or (is_far and len(entries) == x.size)
            ]
        return there

    def _total(self, quantity: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
        sums: list[Any] = self.term.total(
            functools.partial(_at, self.x, self._damping, quantity, arguments)
        )
        return sums

    @cached
    def _first_order(self) -> _FirstOrder:
        sums = self._total(_first_order, self._expected)
        hessians = dict(zip(self._expected, sums[6:], strict=True))
        return _FirstOrder._make([*sums[:6], hessians])

    @cached
    def value(self) -> Scalar:
        return self._first_order.value

    @cached
    def gradient(self) -> Array:
        return self._first_order.gradient

    @cached
    def slope_norm(self) -> float:
        return math.sqrt(self._first_order.squared_slopes)

    @cached
    def mean_curvature(self) -> float:
        return self._first_order.curvature / self._first_order.entries

    @cached
    def flat_share(self) -> float:
        return self._first_order.flat / self._first_order.entries

    def extrapolated(self, previous: Evaluation, weight: float) -> Evaluation:
        return Evaluation.extrapolated(self, previous, weight)

    def excess(self, trial: Evaluation, move: Array) -> float:
        return Evaluation.excess(self, trial, move)

    def damped(self, share: float) -> FitEvaluation:
        twin = ShardedEvaluation(self.term, self.x)
        twin._first_order, twin._damping = self._first_order, share
        return twin

    def gradient_at(self, entries: Array) -> Array:
        return self.gradient.reshape(-1)[entries]

    def hessian(self, entries: Array, rough: bool = False) -> Array:
        if self.term.quadratic and self.x.size <= _SMALL_GRAM:
            if self._gram is None:
                (self._gram,) = self._total(_hessians, [(range(self.x.size), False)])
            return self._gram[np.ix_(entries, entries)]
        block = tuple(entries.tolist()), rough
        if block not in self._asked:
            self._asked.append(block)
        if block in self._expected:
            return self._first_order.hessians[block].copy()
        return self._total(_hessians, [block])[0]

    def hessian_times(self, direction: Array) -> Array:
        if self._gram is not None:
            return (self._gram @ direction.reshape(-1)).reshape(self.x.shape).astype(self.x.dtype)
        return self._total(_hessian_times, direction)[0]

    def dual_point(self, entries: Array | None = None, step: Array | None = None) -> Any:
        image = self.gradient
        if entries is not None:
            image = image + self.hessian_times(self._scattered(entries, step))
        return _ShardedDual(self, image, entries, step)


@attrs.frozen
class _ShardedDual:
    """A dual point, which has an entry for each row and so stays on the workers."""

    primal: ShardedEvaluation
    image: Array
    entries: Array | None
    step: Array | None

    def shrunk(self, shrink: float) -> None:
        return None

    def loss_gap(self, shrink: float) -> float:
        if shrink == 1 and self.entries is None:
            return 0.0
        return float(self.primal._total(_loss_gap, self.entries, self.step, shrink)[0])


def _at(
    x: Array,
    damping: float,
    quantity: Callable[..., list[Any]],
    arguments: tuple[Any, ...],
    shard: Composed,
) -> list[Any]:
    at = FitEvaluation(shard, x)
    return quantity(at.damped(damping) if damping else at, *arguments)


def _first_order(at: FitEvaluation, blocks: Sequence[_Block]) -> list[Any]:
    count = at.slopes.size
    return [
        at.value,
        at.gradient,
        at.slope_norm**2,
        at.mean_curvature * count,
        at.flat_share * count,
        count,
        *_hessians(at, blocks),
    ]


def _hessians(at: FitEvaluation, blocks: Sequence[_Block]) -> list[Any]:
    return [at.hessian(np.array(entries, int), rough) for entries, rough in blocks]


def _hessian_times(at: FitEvaluation, direction: Array) -> list[Any]:
    return [at.hessian_times(direction)]


def _loss_gap(
    at: FitEvaluation, entries: Array | None, step: Array | None, shrink: float
) -> list[Any]:
    return [at.dual_point(entries, step).loss_gap(shrink)]
