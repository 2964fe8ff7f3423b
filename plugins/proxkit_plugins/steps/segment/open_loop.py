"""Steps fixed in advance."""

import itertools

import attrs

from proxkit.errors import InputError
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_positive, checked
from proxkit_plugins.steps.segment.base import Segment, SegmentRule, SegmentSearch


@attrs.frozen
class OpenLoop(SegmentRule):
    """γ = ell / (t + ell) at iteration t = 0, 1, …: by default the textbook's 2/(t + 2)."""

    ell: float = checked(as_positive, 2.0)

    def searcher(self, first: Evaluation) -> SegmentSearch:
        count = itertools.count()

        def search(segment: Segment) -> tuple[float, Evaluation]:
            step = min(self.ell / (next(count) + self.ell), segment.limit)
            return step, segment(step)

        return search


@attrs.frozen
class FixedShare(SegmentRule):
    """γ = step each time, or as much of it as the segment allows."""

    step: float = checked(as_positive)

    def __attrs_post_init__(self) -> None:
        if self.step > 1:
            raise InputError(f"step is a share of a segment, at most 1, but it is {self.step}.")

    def searcher(self, first: Evaluation) -> SegmentSearch:
        return lambda segment: (min(self.step, segment.limit), segment(self.step))
