"""The certificate of a sum in which some term has only a subgradient."""

import math

from proxkit.arrays import Array, norm
from proxkit.certificates.base import Assessment, Certificate, relative
from proxkit.model import Problem
from proxkit.protocols import HasSubgradient, Prox, is_indicator, supports
from proxkit.starting import cold_start
from proxkit.state import Start, State


class SubgradientCertifier:
    """The length of a projected subgradient step, relative to the same at the cold start.

    It sees one subgradient of the many at a kink, so it proves much but passes seldom.
    """

    def __init__(self, problem: Problem, start: Start) -> None:
        self._problem = problem
        terms = problem.nonsmooth_terms
        self._sloped = [t for t in terms if supports(t, HasSubgradient) and not is_indicator(t)]
        self._held = [t for t in terms if not any(t is sloped for sloped in self._sloped)]
        anchor = cold_start(problem, 0 * start.x)
        if not 0 < norm(self._subgradient(anchor)) < math.inf:
            anchor = start.x
        self._scale = norm(self._subgradient(anchor))

    def _subgradient(self, x: Array) -> Array:
        return sum((t.subgradient(x) for t in self._sloped), self._problem.smooth.gradient(x))

    def _residual(self, x: Array) -> float:
        slope = self._subgradient(x)
        if not self._held or norm(slope) == 0:
            return norm(slope) if all(map(is_indicator, self._held)) else math.inf
        if len(self._held) > 1 or not supports(self._held[0], Prox):
            return math.inf
        step = 1e-3 * (norm(x) or 1.0) / norm(slope)  # short, or a small set would hide the slope
        return norm(x - self._held[0].prox(x - step * slope, step)) / step

    def __call__(self, state: State) -> Assessment:
        value = float(self._problem.value(state.x))
        error = relative(self._residual(state.x), self._scale) if math.isfinite(value) else 1.0
        return Assessment(value, Certificate("subgradient residual", error))
