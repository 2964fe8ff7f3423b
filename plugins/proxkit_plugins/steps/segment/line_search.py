"""The lowest point of a segment, found from slopes."""

import math

import attrs

from proxkit.arrays import epsilon
from proxkit.errors import InputError
from proxkit.protocols import is_convex
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_positive, checked
from proxkit_plugins.steps.segment.base import Segment, SegmentRule, SegmentSearch

_TRIALS = 60


def lowest_point(segment: Segment, step: float, tol: float) -> tuple[float, Evaluation]:
    """Search from the trial `step` until the slope is within `tol` of zero, relative to the first.

    Secants are exact for a quadratic. A point that is higher than the start, or outside the
    objective's domain, counts as too far.
    """
    here, first = segment.here, segment.slope
    if not first < 0:
        return 0.0, here
    low, low_slope = 0.0, first
    best, flattest = (0.0, here), math.inf
    high, high_slope = math.inf, math.nan
    last, last_slope = 0.0, first
    for trial in range(_TRIALS):
        there = segment(step)
        slope = segment.slope_at(there)
        if not math.isfinite(slope):
            slope = math.nan
        elif slope > -first / 2:
            pass  # well past the lowest point, whatever its value
        elif _is_higher(there, here, slope):
            slope = slope if slope > 0 else math.nan
        elif abs(slope) <= -tol * first or (slope < 0 and step >= segment.limit):
            return step, there
        elif abs(slope) <= flattest:
            best, flattest = (step, there), abs(slope)
        if slope < 0:
            low, low_slope = step, slope
        else:
            high, high_slope = step, slope
        if high - low <= tol * low:
            break  # what is left of the slope is a kink, or round-off
        root = _secant(last, last_slope, step, slope)
        last, last_slope = step, slope
        if high == math.inf:
            root = root if root > low else math.inf
            step = min(root if trial < 3 else max(root, 4 * low), segment.limit)
        else:
            root = root if low < root < high else _secant(low, low_slope, high, high_slope)
            halve = trial % 4 == 3 or not low < root < high
            step = _middle(low, high, trial) if halve else root
    return best


def _secant(a: float, slope_a: float, b: float, slope_b: float) -> float:
    return math.nan if slope_a == slope_b else a - slope_a * (b - a) / (slope_b - slope_a)


def _middle(low: float, high: float, trial: int) -> float:
    """Halfway on a log scale, since a step may be of any order of magnitude."""
    return math.sqrt(low) * math.sqrt(high) if low else high / (2 if trial < 4 else 16)


def _is_higher(there: Evaluation, here: Evaluation, slope: float) -> bool:
    """Whether the value has risen beyond round-off. If convex, it has not while still falling."""
    before, after = float(here.value), float(there.value)
    if not math.isfinite(after):
        return True
    may_have = slope > 0 or not is_convex(here.term)
    return may_have and after > before + 100 * epsilon(here.x) * abs(before)


@attrs.frozen
class LineSearch(SegmentRule):
    """The γ at which the slope along the segment has fallen to `tol` times its first size."""

    tol: float = checked(as_positive, 1e-4)

    def __attrs_post_init__(self) -> None:
        if self.tol >= 1:
            raise InputError(f"tol must be below 1, but it is {self.tol}.")

    def searcher(self, first: Evaluation) -> SegmentSearch:
        curvature = 0.0  # along the last segment, which suggests the first trial on the next

        def search(segment: Segment) -> tuple[float, Evaluation]:
            nonlocal curvature
            squared_length = segment.squared_length
            bend = curvature * squared_length
            guess = min(-segment.slope / bend, segment.limit) if bend > 0 else segment.limit
            step, there = lowest_point(segment, guess, self.tol)
            if step * squared_length > 0:
                curvature = (segment.slope_at(there) - segment.slope) / (step * squared_length)
            return step, there

        return search
