"""What every Frank–Wolfe method does around its own step."""

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

from proxkit.arrays import Array, largest
from proxkit.certificates.oracle import Oracle
from proxkit.errors import InputError
from proxkit.model import Problem
from proxkit.protocols import LMO, Prox, describe, supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.evaluation import reuse
from proxkit_plugins.algorithms.projection_free.active_set import ActiveSet

# Moves the active set, given the oracle's vertex, and returns the step taken.
Update: TypeAlias = Callable[[Array], float]


def suits_oracle(problem: Problem, score: float, reason: str) -> Suitability:
    """This score for a set that cannot project, 10 for one that can, and otherwise why not."""
    sets = problem.nonsmooth_terms
    if len(sets) != 1:
        return unsuited(f"it takes exactly one set, and there are {len(sets)} nonsmooth terms")
    if not supports(sets[0], LMO):
        return unsuited(f"{describe(sets[0])} has no `lmo`")
    return Suitability(10 if supports(sets[0], Prox) else score, reason)


def first_active_set(problem: Problem, start: Start) -> ActiveSet:
    """The start as the only point in hand, once it is known to be in the set."""
    oracle = Oracle.shared(problem, start)
    if oracle.entry.separated:
        oracle(0 * start.x)  # an empty set says so itself
        if start.cold:
            advice = "Pass an x0 in the set at which the objective is finite."
            raise InputError(f"The problem's own start lies outside the set. {advice}")
        advice = "Pass a point of the set, or leave x0 out and the set supplies one."
        raise InputError(f"x0 is infeasible: it lies outside the set. {advice}")
    return ActiveSet(reuse(start.evaluation, problem.smooth, oracle.entry.point))


def states(
    problem: Problem,
    start: Start,
    active: ActiveSet,
    update: Update,
    checkpoint: bool | None = None,
) -> Iterator[State]:
    """Update and call the oracle in turn. The call comes last, for the certificate to share."""
    oracle = Oracle.shared(problem, start)
    finite = True
    while finite:
        step = update(oracle(active.here.gradient))
        if active.is_crowded():
            active.keep(active.weights > 0)
            active.merge_lighter_half()
        here = active.here
        finite = math.isfinite(largest(here.gradient))
        if finite:
            oracle(here.gradient)
        details = active.details() | {"oracle_calls": oracle.calls}
        yield State(here.x, here, step, details=details, checkpoint=checkpoint)
