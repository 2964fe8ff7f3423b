"""Accelerated steps that look at no number between the driver's checks, and so stall no device.

The step is fixed for a stretch of iterations. Only the stretch's end is examined: it sizes the
next step, decides on a restart, and undoes the stretch if the value rose.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from proxkit.arrays import dot, epsilon
from proxkit.state import State
from proxkit.terms.evaluation import Evaluation
from proxkit_plugins.algorithms.forward_backward import prox_gradient_move
from proxkit_plugins.steps.backtracking import backtrack, curvature_between, model_holds
from proxkit_plugins.steps.base import total_value

# The step's growth from one stretch to the next, before and after it has once been too long.
_BOLD, _WARY = 2.0, 1.2
# Longer stretches lose more iterations to late restarts than they save in checks.
_LONGEST = 8


def in_stretches(
    first: Evaluation, penalty: Any, momentum: Callable[[], Iterator[float]], restart: bool
) -> Iterator[State]:
    """FISTA's iterates from `first`. The end of each stretch asks for a check."""
    step, here, _ = backtrack(first, prox_gradient_move(first, penalty), first.trial_step())
    previous, weights, growth, done = first, momentum(), _BOLD, 1
    while True:
        yield State(here.x, here, step, checkpoint=True)
        anchor, behind, value = here, previous, total_value(here, penalty)
        weights, spare = itertools.tee(weights)
        trusted = State(anchor.x, anchor, step, checkpoint=False)
        for count in range(min(math.isqrt(4 * done), _LONGEST)):
            if count:
                yield State(here.x, here, step, checkpoint=False, best=trusted)
            weight = next(weights)
            ahead = here.extrapolated(previous, weight) if weight else here
            previous, here, done = here, prox_gradient_move(ahead, penalty)(step), done + 1
        curvature = curvature_between(ahead, here)
        too_long = not model_holds(ahead, here, step, curvature)
        if too_long:
            step, growth = step / 2, _WARY
        if not total_value(here, penalty) <= value + 16 * epsilon(here.x) * abs(value):
            step, here, _ = backtrack(anchor, prox_gradient_move(anchor, penalty), step)
            previous, weights = anchor, momentum()
            if too_long and curvature < math.inf:  # the step was at fault, and not the momentum
                previous, weights = here.at(here.x - anchor.x + behind.x), spare
        elif not too_long:
            if restart and dot(ahead.x - here.x, here.x - previous.x) > 0:
                weights = momentum()
            if 0 < growth * step * curvature < 0.9:
                step *= growth
