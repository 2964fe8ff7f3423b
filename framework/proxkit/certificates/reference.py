"""The point against which a certificate is measured, whatever the run started from."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array, epsilon, largest, like, namespace, to_numpy
from proxkit.lazy import cached
from proxkit.linear.base import HasColumns
from proxkit.linear.norms import ColumnNorms
from proxkit.linear.solve import pseudo_inverse
from proxkit.model import Problem
from proxkit.protocols import HasCurvature, supports
from proxkit.starting import cold_start
from proxkit.state import Start
from proxkit.terms.compose import is_fit, is_sharded
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.separable import unpenalised_entries


def can_form_hessian(term: Any, entries: int) -> bool:
    """Whether a Hessian block of this size costs little beside solving the problem."""
    return is_fit(term) and entries <= (
        2000 if is_sharded(term) or supports(term.operator, HasColumns) else 20
    )


class Reference:
    """The cold start and the null model of a composite problem. Neither depends on `lam`."""

    def __init__(self, problem: Problem, start: Start, free: Array) -> None:
        self.free = free
        self.cold = first = start.evaluation
        if not start.cold:
            x = cold_start(problem, namespace(start.x).zeros_like(start.x))
            self.cold = first if namespace(x).all(x == start.x) else first.at(x)

    @staticmethod
    def shared(problem: Problem, start: Start) -> "Reference":
        """The one that the runs along a path have in common."""
        assert problem.composite is not None
        free = unpenalised_entries(problem.composite.penalty, tuple(start.x.shape))
        key = (Reference, id(start.evaluation.term), free.tobytes())
        if key not in start.workspace:
            start.workspace[key] = Reference(problem, start, free)
        reference: Reference = start.workspace[key]
        return reference

    @cached
    def null(self) -> Evaluation:
        """The cold start with its unpenalised entries fitted, so that offsets set no scale."""
        here, free = self.cold, self.free
        if not 0 < len(free) < math.prod(here.x.shape) or not can_form_hessian(
            here.term, len(free)
        ):
            return here
        if not supports(here.term.inner, HasCurvature):
            return here
        for _ in range(50):
            there = _newton_step(here, free)
            if there is None:
                break
            here = there
        return here

    @cached
    def steepness(self) -> float:
        """The largest entry of the gradient at the cold start."""
        return largest(self.cold.gradient)

    @property
    def explains_all(self) -> bool:
        """Whether fitting the unpenalised entries left a gradient that is mere round-off."""
        null, share = self.null, 64 * epsilon(self.cold.x)
        if null is self.cold or not largest(null.gradient) <= share * self.steepness:
            return False
        lengths = self.column_norms(np.arange(math.prod(null.x.shape)))
        lengths = np.where(lengths > 0, lengths, np.inf)  # a short column has a small gradient
        left, first = (largest(to_numpy(at.gradient).ravel() / lengths) for at in (null, self.cold))
        return left <= share * first

    @cached
    def _column_norms(self) -> ColumnNorms:
        return ColumnNorms(self.cold.term.operator, self.cold.x)

    def column_norms(self, entries: Array) -> Array:
        """The length of the column of a composed term that each flat entry multiplies."""
        per_column = math.prod(self.cold.x.shape) // math.prod(self.cold.term.operator.input_shape)
        term, columns = self.cold.term, entries // per_column
        return term.column_norms[columns] if is_sharded(term) else self._column_norms.of(columns)


def _newton_step(here: Evaluation, free: Array) -> Evaluation | None:
    """A damped Newton step on the free entries, or None once they no longer improve."""
    assert isinstance(here, FitEvaluation)
    gradient = here.gradient_at(free)
    step = np.zeros(here.x.shape)
    step.flat[free] = newton = -pseudo_inverse(here.hessian(free)) @ gradient
    value, eps = float(here.value), epsilon(here.x)
    decrease = -float(gradient @ newton)
    reach = np.abs(to_numpy(here.x).flat[free])
    if not decrease > 100 * eps**2 * abs(value) or np.all(np.abs(newton) <= 2 * eps * reach):
        return None
    for length in 0.5 ** np.arange(30):
        there = here.at(here.x + like(length * step, here.x))
        if float(there.value) <= value - 0.1 * length * decrease + 8 * eps * abs(value):
            return there
    return None
