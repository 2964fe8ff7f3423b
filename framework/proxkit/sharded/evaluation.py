"""A sharded term at one point. Each quantity is the sum of the shards' own."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs

from proxkit.arrays import Array, Scalar
from proxkit.terms.compose import Composed
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.fit import FitEvaluation


class _FirstOrder(NamedTuple):
    value: Scalar
    gradient: Array
    squared_slopes: float
    curvature: float
    flat: int
    entries: int


class ShardedEvaluation(FitEvaluation):
    """Stands in for the evaluation that one machine would have, without its predictions."""

    _damping = 0.0
    coupling = None  # it stays inside the shards' Hessians

    def _total(self, quantity: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
        sums: list[Any] = self.term.total(
            functools.partial(_at, self.x, self._damping, quantity, arguments)
        )
        return sums

    @functools.cached_property
    def _first_order(self) -> _FirstOrder:
        return _FirstOrder(*self._total(_first_order))

    @functools.cached_property
    def value(self) -> Scalar:
        return self._first_order.value

    @functools.cached_property
    def gradient(self) -> Array:
        return self._first_order.gradient

    @functools.cached_property
    def slope_norm(self) -> float:
        return math.sqrt(self._first_order.squared_slopes)

    @functools.cached_property
    def mean_curvature(self) -> float:
        return self._first_order.curvature / self._first_order.entries

    @functools.cached_property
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
        return self._total(_hessian, entries, rough)[0]

    def hessian_times(self, direction: Array) -> Array:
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


def _first_order(at: FitEvaluation) -> list[Any]:
    count = at.slopes.size
    return [
        at.value,
        at.gradient,
        at.slope_norm**2,
        at.mean_curvature * count,
        at.flat_share * count,
        count,
    ]


def _hessian(at: FitEvaluation, entries: Array, rough: bool) -> list[Any]:
    return [at.hessian(entries, rough)]


def _hessian_times(at: FitEvaluation, direction: Array) -> list[Any]:
    return [at.hessian_times(direction)]


def _loss_gap(
    at: FitEvaluation, entries: Array | None, step: Array | None, shrink: float
) -> list[Any]:
    return [at.dual_point(entries, step).loss_gap(shrink)]
