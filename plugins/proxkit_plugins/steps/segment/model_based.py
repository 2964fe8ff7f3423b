"""Steps that minimise a quadratic upper model: γ = min(limit, −slope / (L · ‖direction‖²))."""

import math
import numbers
from typing import Any

import attrs

from proxkit.errors import InputError
from proxkit.protocols import HasLipschitz, describe, supports
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_positive, checked
from proxkit_plugins.steps.backtracking import GrowingBacktracking
from proxkit_plugins.steps.base import Search, StepRule, as_step_rule
from proxkit_plugins.steps.constant import Constant
from proxkit_plugins.steps.segment.base import Segment, SegmentRule, SegmentSearch
from proxkit_plugins.steps.segment.open_loop import FixedShare


def _projected(search: Search, segment: Segment) -> tuple[float, Evaluation]:
    """A gradient step of length 1/L, projected onto the segment, is the model's minimiser."""
    if not segment.slope < 0:
        return 0.0, segment.here
    rate = -segment.slope / segment.squared_length
    length, there = search(segment.here, lambda length: segment(rate * length))
    return (0.0 if there is segment.here else min(rate * length, segment.limit)), there


@attrs.frozen
class Projected(SegmentRule):
    """Any rule for gradient steps, with each of its steps projected onto the segment."""

    rule: StepRule

    def searcher(self, first: Evaluation) -> SegmentSearch:
        search = self.rule.start(first)
        return lambda segment: _projected(search, segment)


@attrs.frozen
class ShortStep(SegmentRule):
    """γ = min(limit, −slope / (L · ‖direction‖²)), where L is `lipschitz` or the objective's."""

    lipschitz: float | None = checked(as_positive, None)

    def searcher(self, first: Evaluation) -> SegmentSearch:
        if self.lipschitz is None and not supports(first.term, HasLipschitz):
            advice = "Give the rule its `lipschitz`, or use step='adaptive'."
            raise InputError(f"{describe(first.term)} has no Lipschitz constant. {advice}")
        return Projected(Constant(self.lipschitz and 1 / self.lipschitz)).searcher(first)


@attrs.frozen
class Adaptive(SegmentRule):
    """The short step for an estimate of L that falls while the model holds, and doubles if not."""

    def searcher(self, first: Evaluation) -> SegmentSearch:
        backtrack: Search | None = None

        def search(segment: Segment) -> tuple[float, Evaluation]:
            nonlocal backtrack
            if not segment.slope < 0:
                return 0.0, segment.here
            if backtrack is None:
                backtrack = GrowingBacktracking(_first_length(segment)).start(first)
            step, there = _projected(backtrack, segment)
            if step == segment.limit:  # the estimate was not tested: measure it afresh
                backtrack = None
            return step, there

        return search


def _first_length(segment: Segment) -> float:
    """1/L as seen near the start, without leaving the segment; at most what reaches its end."""
    step = 1e-3 * segment.limit
    bend = (segment.slope_at(segment(step)) - segment.slope) / step
    least = -segment.slope / (2 * segment.limit)
    return min(segment.squared_length / (bend if least < bend < math.inf else least), 1e300)


def as_segment_rule(name: str, step: Any) -> StepRule:
    """A rule for segments from a number, which is γ itself, or from any rule or its name."""
    if isinstance(step, numbers.Real) or getattr(step, "ndim", None) == 0:
        return FixedShare(step)
    rule = as_step_rule(name, step)
    return rule if getattr(rule, "on_segment", False) else Projected(rule)
