"""Steps that shrink until the function lies below its quadratic model."""

import math

import attrs

from proxkit.arrays import dot, epsilon
from proxkit.errors import InputError
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_positive, checked
from proxkit_plugins.steps.base import Move, Search

# The search gives up, and stays where it is, once the step has shrunk by this factor.
_SEARCH_RANGE = 1e-60


def _curvature(here: Evaluation, trial: Evaluation) -> float:
    """The least L whose quadratic model at `here` covers the trial; infinite outside the domain."""
    move = trial.x - here.x
    squared_length = float(dot(move, move))
    if squared_length == 0:
        return 0.0
    if not math.isfinite(squared_length):
        return math.inf
    curvature = 2 * here.excess(trial, move) / squared_length
    if curvature > 0 and squared_length < 100 * epsilon(move) ** 2 * float(dot(here.x, here.x)):
        return 0.0  # the move is round-off, and so is what it measures
    return curvature if math.isfinite(curvature) else math.inf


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

    def start(self, first: Evaluation) -> Search:
        proposal = self.step or first.trial_step()

        def search(here: Evaluation, move: Move) -> tuple[float, Evaluation]:
            nonlocal proposal
            step = proposal
            while step > max(_SEARCH_RANGE * proposal, 1e-300):
                trial = move(step)
                curvature = _curvature(here, trial)
                if step * curvature <= 1 + 1e-10:
                    proposal = self.next_trial(step, curvature)
                    return step, trial
                step /= self.eta
            return proposal, here

        return search


@attrs.frozen
class GrowingBacktracking(Backtracking):
    """Backtracking whose step grows again, as far as the curvature just seen allows."""

    growth: float = checked(as_positive, 1.25)

    def next_trial(self, step: float, curvature: float) -> float:
        if curvature == 0 or step * self.growth * curvature > 0.9:
            return step
        return step * self.growth
