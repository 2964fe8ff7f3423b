"""Cyclic coordinate descent."""

from collections.abc import Iterator

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.model import Problem
from proxkit.protocols import HasScalarProx, is_convex, supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.forward_backward import composite_of
from proxkit_plugins.algorithms.sparse.block import Block, suits_stored_fit
from proxkit_plugins.algorithms.sparse.model import column_sweeper
from proxkit_plugins.algorithms.sparse.newton import NewtonSteps


@attrs.frozen
class CoordinateDescent:
    """xⱼ ← prox(xⱼ − ∇ⱼf(x)/Lⱼ, 1/Lⱼ) for each j in turn; an iteration is one sweep.

    A loss that is not quadratic is swept through its quadratic model, with a line search.
    """

    def suitability(self, problem: Problem) -> Suitability:
        verdict = suits_stored_fit(problem, 40, "a loss on a matrix and an entrywise penalty")
        if verdict.score and not supports(composite_of(problem).penalty, HasScalarProx):
            return unsuited("it needs an entrywise penalty that offers `scalar_prox`")
        if verdict.score and len(problem.shape or ()) > 1:
            return unsuited("it needs a vector as the variable")
        return verdict

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        here, penalty = start.evaluation, composite_of(problem).penalty
        assert isinstance(here, FitEvaluation)
        block = Block(here.term, here.x, np.arange(here.x.size))
        newton = NewtonSteps(is_convex(penalty))
        sweeper = column_sweeper(block, here, penalty)
        order = block.entries

        def sweep(at: FitEvaluation) -> Array:
            nonlocal sweeper
            if not block.fit.quadratic:
                sweeper = column_sweeper(block, at, penalty)
            x = block.values(at.x)
            sweeper.sweep(order, x, at.slopes.astype(np.float64))
            return x

        while True:
            here = newton.step(block, here, penalty, sweep)
            yield State(here.x, here, 1 / (float(sweeper.diagonal.max()) or 1.0))
