"""Methods with cheap iterations go first, and ADMM goes on with a run that they cannot finish."""

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import attrs

from proxkit.certificates.splitting_view import Splitting
from proxkit.model import Problem
from proxkit.state import Start, State
from proxkit.terms.blocks import Block
from proxkit_plugins.algorithms.splitting.admm import Admm
from proxkit_plugins.algorithms.splitting.common import may_be_infinite, needs_newton

# Each state, with a function that gives its distance from a fixed point.
Steps: TypeAlias = Iterator[tuple[State, Callable[[], float]]]

_LOOK_EVERY = 5


def then_admm(states: Iterator[State], problem: Problem, start: Start) -> Iterator[State]:
    """These states, which end when their method stops gaining, and then ADMM's from the last."""
    for state in states:
        yield state
        start = attrs.evolve(start, x=state.x, previous=state)
    start = attrs.evolve(start, evaluation=start.evaluation.at(start.x), cold=False)
    yield from Admm().iterate(problem, start)


def finished(steps: Steps, problem: Problem, start: Start, by_admm: bool) -> Iterator[State]:
    """A gradient method's states: all of them, or those that gain and then ADMM's."""
    if not by_admm:
        return (state for state, _ in steps)
    return then_admm(_while_gaining(steps, Splitting.of(problem), start), problem, start)


def system_order(block: Block) -> int:
    """The order of the linear system that a quadratic puts into ADMM's step in x."""
    if block.direct:
        return 0
    return min(math.prod(block.operator.input_shape), math.prod(block.operator.output_shape))


def _patience(splitting: Splitting, unknowns: int) -> int:
    """The gradient steps that cost about as much as a digit does by ADMM."""
    if any(map(needs_newton, splitting.smooth)):
        return 200 + min(unknowns, 1000) ** 2 // 150
    return 40 + min(max(map(system_order, splitting.smooth), default=0), 2000) ** 2 // 8000


def _while_gaining(steps: Steps, splitting: Splitting, start: Start) -> Iterator[State]:
    """Along a path, there are no more states once one run has stopped gaining."""
    if _while_gaining in start.workspace:
        return
    has_barrier = any(map(may_be_infinite, splitting.smooth_terms))
    patience = deadline = _patience(splitting, math.prod(start.x.shape))
    goal, digits = math.inf, 0
    for count, (state, distance) in enumerate(steps):
        if has_barrier and state.evaluation and not math.isfinite(state.evaluation.value):
            break
        yield state
        if count % _LOOK_EVERY == 0 and (now := distance()) < goal:
            goal, deadline, digits = now / 10, count + patience, digits + 1
        if count >= deadline:
            break
    start.workspace[_while_gaining] = "slow"
    if digits < 4 and state.evaluation and not state.evaluation.value <= start.evaluation.value:
        yield State(start.x, start.evaluation)  # the run has strayed, and its duals with it
