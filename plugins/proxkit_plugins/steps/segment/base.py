"""The segment along which a Frank–Wolfe method moves, and what a rule for it is."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import attrs

from proxkit.arrays import Array, dot
from proxkit.errors import InputError
from proxkit.terms.evaluation import Evaluation
from proxkit_plugins.steps.base import Move, Search


@attrs.define
class Segment:
    """The points x + γ · direction for 0 ≤ γ ≤ limit, the last of which is `end`."""

    here: Evaluation
    direction: Array
    limit: float
    end: Array
    slope: float = attrs.field(init=False)  # of the objective at γ = 0
    _tried: tuple[float, Evaluation] | None = attrs.field(init=False, default=None)

    def __attrs_post_init__(self) -> None:
        self.slope = self.slope_at(self.here)

    def __call__(self, step: float) -> Evaluation:
        """The objective at γ = step. The point is nonnegative wherever both ends are."""
        if step <= 0:
            return self.here
        share = step / self.limit
        if self._tried is not None and share <= 0.5:
            known, there = self._tried
            # This spares a data fit its products. Further off, their round-off would build up.
            if 0.02 <= step / known <= 1.9:
                return there.extrapolated(self.here, step / known - 1)
        x = self.here.x
        there = self.here.at(self.end if share >= 1 else x + share * (self.end - x))
        self._tried = min(step, self.limit), there
        return there

    def slope_at(self, point: Evaluation) -> float:
        return float(dot(point.gradient, self.direction))

    @property
    def squared_length(self) -> float:
        return float(dot(self.direction, self.direction))


# Picks γ on a segment, and returns it with where it leads.
SegmentSearch: TypeAlias = Callable[[Segment], tuple[float, Evaluation]]


class SegmentRule:
    """A step rule that needs a `Segment`. A subclass writes `searcher`."""

    __slots__ = ()
    on_segment: ClassVar[bool] = True

    def searcher(self, first: Evaluation) -> SegmentSearch:
        """The search for one run, which may remember its earlier steps."""
        raise NotImplementedError

    def start(self, first: Evaluation, penalty: Any = None) -> Search:
        search = self.searcher(first)

        def on_segment(here: Evaluation, move: Move) -> tuple[float, Evaluation]:
            if not isinstance(move, Segment):
                name, advice = type(self).__name__, "Give `step` a number or 'backtracking'."
                raise InputError(f"The step rule {name} is for Frank–Wolfe methods. {advice}")
            return search(move)

        return on_segment
