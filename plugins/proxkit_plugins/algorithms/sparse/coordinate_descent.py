"""Cyclic coordinate descent."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.certificates.gap import DualityGap, has_gap
from proxkit.certificates.reference import Reference
from proxkit.model import Problem
from proxkit.protocols import HasLipschitz, HasScalarProx, is_convex, supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.compose import is_sharded
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.kinks import Kinks
from proxkit_plugins.algorithms.forward_backward import composite_of
from proxkit_plugins.algorithms.sparse.block import Block, suits_stored_fit
from proxkit_plugins.algorithms.sparse.column_sweeps import ColumnSweeper
from proxkit_plugins.algorithms.sparse.newton import NewtonSteps

_FIRST_SCREEN, _SCREEN_EVERY = 6, 20


@attrs.frozen
class CoordinateDescent:
    """xⱼ ← prox(xⱼ − ∇ⱼf(x)/Lⱼ, 1/Lⱼ) for each j in turn; an iteration is one sweep.

    A loss that is not quadratic is swept through its quadratic model, with a line search. Gap-safe
    screening drops the entries that are sure to stay at zero.
    """

    host_only = True
    top_score = 40

    def suitability(self, problem: Problem) -> Suitability:
        verdict = suits_stored_fit(problem, 40, "a loss on a matrix and an entrywise penalty")
        if verdict.score and is_sharded(composite_of(problem).smooth):
            return unsuited("it visits whole columns, and so would gather the rows on one machine")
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
        sweeper = ColumnSweeper(block, here, penalty)
        screen = _screen(problem, start)
        order, slopes = block.entries, here.slopes.astype(np.float64)

        def sweep_model(at: FitEvaluation) -> Array:
            nonlocal sweeper
            sweeper, x = ColumnSweeper(block, at, penalty), block.values(at.x)
            sweeper.sweep(order, x, at.slopes.astype(np.float64))
            return x

        x, screen_at = block.values(here.x), _FIRST_SCREEN
        for iteration in itertools.count(1):
            if block.fit.quadratic:
                sweeper.sweep(order, x, slopes)
                here = block.moved(here, x)
            else:
                here = newton.step(block, here, penalty, sweep_model)
            yield State(here.x, here, sweeper.shortest_step)
            if iteration == screen_at:
                screen_at += min(iteration, _SCREEN_EVERY)
                order = order if screen is None else order[~screen(here)[order]]
                slopes = here.slopes.astype(np.float64)  # the running ones gather round-off


def _screen(problem: Problem, start: Start) -> Callable[[FitEvaluation], Array] | None:
    """The gap-safe rule, if the problem has one: a mask of the entries that need no more visits."""
    composite = composite_of(problem)
    fit, kinks = composite.smooth, composite.penalty
    if not (isinstance(kinks, Kinks) and has_gap(composite) and supports(fit, HasLipschitz)):
        return None
    from proxkit.screening import gradient_reach, provably_zero

    gap = DualityGap(kinks, Reference.shared(problem, start))
    reach = functools.cache(lambda: gradient_reach(composite.smooth))  # a short run never needs it

    def discarded(at: FitEvaluation) -> Array:
        # Twice the radius covers every later iterate as well, so the sweeps stay the textbook's.
        bound = 4 * gap(at, float(kinks.value(at.x)), math.inf)[0]
        return provably_zero(at, kinks, bound, reach=reach()) & (at.x == 0)

    return discarded
