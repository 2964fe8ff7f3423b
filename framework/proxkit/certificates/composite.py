"""The certificate of smooth + prox: the duality gap where there is one, else the residual."""

import math

from proxkit.arrays import epsilon, norm
from proxkit.certificates.base import Assessment, Certificate, relative
from proxkit.certificates.gap import DualityGap, has_gap
from proxkit.certificates.reference import Reference
from proxkit.certificates.residual import FixedPointResidual
from proxkit.lazy import cached
from proxkit.model import Problem
from proxkit.state import Start, State
from proxkit.terms.evaluation import Evaluation, reuse


def gap_certificate(value: float) -> Certificate:
    """A duality gap that is already relative to the problem's scale."""
    return Certificate("duality gap", value, proves_optimality=True)


class CompositeCertifier:
    """The gap is relative to F(null model) − F*: all that there was to gain."""

    def __init__(self, problem: Problem, start: Start) -> None:
        assert problem.composite is not None
        self._smooth, self._penalty = problem.composite.smooth, problem.composite.penalty
        self._start = start
        self._reference = Reference.shared(problem, start)
        self._gap = (
            DualityGap(self._penalty, self._reference) if has_gap(problem.composite) else None
        )
        self._residual = FixedPointResidual(self._penalty, self._reference, start.evaluation)

    def __call__(self, state: State) -> Assessment:
        at, tol = reuse(state.evaluation, self._smooth, state.x), self._start.tol
        penalty = float(self._penalty.value(at.x))
        value = float(at.value) + penalty
        if not math.isfinite(value):
            distance = norm(at.x - self._penalty.prox(at.x, 1.0)) if penalty == math.inf else 0.0
            return Assessment(value, Certificate("fixed-point residual", 1.0), distance)
        if self._gap is not None:
            gained = self._null_value - value
            gap, dual = self._gap(at, penalty, tol * gained)
            if not 0 < gained < math.inf and at is not self._start.evaluation and gap > 0:
                gained = self._fallback_value - value
            if gap < math.inf:
                scale = gained + gap if 0 < gained < math.inf else gap
                return Assessment(value, gap_certificate(relative(gap, scale)), dual=dual)
        residual = self._residual(at, state.step, tol)
        if residual <= tol:
            gained = self._null_value - value
            if gained > math.sqrt(epsilon(at.x)) * abs(value):
                residual = max(residual, self._residual.still_to_gain(at, value, gained, tol))
        return Assessment(value, Certificate("fixed-point residual", residual))

    def _value_at(self, at: Evaluation) -> float:
        return float(at.value) + float(self._penalty.value(at.x))

    @cached
    def _null_value(self) -> float:
        return self._value_at(self._reference.null)

    @cached
    def _fallback_value(self) -> float:
        """Where the null model is optimal or outside the domain, the next point that is neither."""
        for at in (self._reference.null, self._reference.cold, self._start.evaluation):
            value = self._value_at(at)
            assert self._gap is not None
            if math.isfinite(value) and self._gap(at, value - float(at.value), 0.0)[0] > 0:
                return value
        return -math.inf
