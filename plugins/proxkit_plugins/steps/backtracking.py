"""Steps that shrink until the function lies below its quadratic model."""

import math
from collections.abc import Iterator
from typing import Any

import attrs

from proxkit.arrays import dot, epsilon, largest
from proxkit.errors import InputError
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_positive, checked
from proxkit_plugins.steps.base import Move, Search, StepRule

# A search gives up, and stays where it is, once the step has shrunk by this factor.
_SEARCH_RANGE = 1e-60
# Whatever `eta` is, a search that has failed this often goes on by halves at least.
_GENTLE_TRIALS = 2000


def shrinking(step: float, eta: float = 2.0) -> Iterator[float]:
    """step, step/eta, step/eta², … down to where a search should give up."""
    floor, trials = max(_SEARCH_RANGE * step, 1e-300), 0
    while floor < step < math.inf:
        yield step
        trials += 1
        step /= eta if trials < _GENTLE_TRIALS else max(eta, 2.0)


def curvature_between(here: Evaluation, trial: Evaluation) -> float:
    """The least L whose quadratic model at `here` covers the trial; infinite outside the domain."""
    move = trial.x - here.x
    squared_length = float(dot(move, move))
    if squared_length == 0:
        return 0.0 if math.isfinite(here.value) else math.inf
    if not math.isfinite(squared_length):
        return math.inf
    curvature = 2 * here.excess(trial, move) / squared_length
    return curvature if math.isfinite(curvature) else math.inf


def model_holds(here: Evaluation, trial: Evaluation, step: float, curvature: float) -> bool:
    """Whether the step is short enough for that curvature, or the move too short to measure it."""
    if step * curvature <= 1 + 1e-10:
        return True
    move = trial.x - here.x
    round_off = 100 * epsilon(move) ** 2 * float(dot(here.x, here.x))
    return curvature < math.inf and float(dot(move, move)) < round_off


def backtrack(
    here: Evaluation, move: Move, proposal: float, eta: float = 2.0
) -> tuple[float, Evaluation, float]:
    """The first step at which the model holds, where it leads, and the curvature on the way."""
    for step in shrinking(proposal, eta):
        trial = move(step)
        curvature = curvature_between(here, trial)
        if model_holds(here, trial, step, curvature):
            return step, trial, curvature
        if curvature == math.inf and not math.isfinite(here.value):
            break
    return proposal, here, math.inf


@attrs.frozen
class Backtracking:
    """Beck and Teboulle's rule: divide the last step by `eta` until the model holds.

    The step never grows. The first trial is `step`, or else measured at the start.
    """

    step: float | None = checked(as_positive, None)
    eta: float = checked(as_positive, 2.0)

    def __attrs_post_init__(self) -> None:
        if self.eta <= 1:
            raise InputError(f"eta must be above 1, but it is {self.eta}.")

    def next_trial(self, step: float, curvature: float) -> float:
        return step

    def start(self, first: Evaluation, penalty: Any = None) -> Search:
        proposal = self.step or first.trial_step()

        def search(here: Evaluation, move: Move) -> tuple[float, Evaluation]:
            nonlocal proposal
            step, trial, curvature = backtrack(here, move, proposal, self.eta)
            moved = curvature != 0 or largest(trial.x - here.x) > 0
            proposal = self.next_trial(step, curvature) if moved else step
            return step, trial

        return search


@attrs.frozen
class GrowingBacktracking(Backtracking):
    """Backtracking whose step grows again, by `growth`, while the curvature just seen allows."""

    growth: float = checked(as_positive, 1.25)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.growth < 1:
            raise InputError(f"growth must be at least 1, but it is {self.growth}.")

    def next_trial(self, step: float, curvature: float) -> float:
        longer = step * self.growth
        return step if longer * curvature > 0.9 or longer > 1e300 else longer


def within_model(rule: StepRule, first: Evaluation, penalty: Any) -> Search:
    """The rule's search, with its steps cut back to the quadratic model if they may overshoot."""
    search = rule.start(first, penalty)
    if not getattr(rule, "overshoots", False):
        return search
    return lambda here, move: backtrack(here, move, search(here, move)[0])[:2]
