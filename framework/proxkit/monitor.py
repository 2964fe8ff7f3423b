"""The driver's view of a run: when to check, the best point so far, and whether to stop."""

import math
import time

from proxkit.arrays import epsilon, largest, namespace
from proxkit.certificates import Assessment, Certifier
from proxkit.result import Record, Status
from proxkit.state import State

# A run has stalled after this many checks with no gain, if they span half of its iterations.
_PATIENCE = 30
# It has diverged once its value has risen by this many times its size, at check after check.
_BLOW_UP = 1e30
# An algorithm may put off a check by this many iterations.
_LONGEST_DELAY = 15


class Monitor:
    """Checks states and remembers what it saw."""

    def __init__(self, certifier: Certifier, tol: float, first: State) -> None:
        self._certifier = certifier
        self._tol = tol
        self._began = time.perf_counter()
        self.history: list[Record] = []
        self.last = self.best = first, certifier(first)
        self._record(first, self.best[1])
        self._lowest = (self.best[1].value, self.best[1].certificate.value)
        self._last_gain = 0  # an index into the history
        self._due = 1

    def is_due(self, state: State) -> bool:
        """The schedule depends on the iteration count alone, so that runs repeat exactly."""
        if state.checkpoint is None:
            return state.iteration >= self._due
        return state.checkpoint or state.iteration >= self._due + _LONGEST_DELAY

    def is_certified(self) -> bool:
        """Whether the last checked state meets the tolerance."""
        assessment = self.last[1]
        certified = assessment.certificate.value <= self._tol and math.isfinite(assessment.value)
        return certified and self._tol > 0

    def check(self, state: State) -> Status | None:
        """Assess a state, and return the status if the run should end with it."""
        # Gaps of 2√k balance the checks' cost against the iterations run past convergence.
        self._due = state.iteration + math.isqrt(4 * state.iteration)
        if not math.isfinite(largest(state.x)):
            return Status.DIVERGED
        assessment = self._certifier(state)
        self._record(state, assessment)
        if math.isnan(assessment.value) or assessment.value == -math.inf:
            return Status.DIVERGED
        before, self.last = self.last[0], (state, assessment)
        if self.is_certified():
            return Status.CONVERGED
        if _is_better(assessment, self.best[1], self._tol, epsilon(state.x)):
            self.best = self.last
        if self._tol == 0:
            return None
        if self._has_blown_up():
            return Status.DIVERGED
        return Status.STALLED if self._has_stalled(before) else None

    def _record(self, state: State, assessment: Assessment) -> None:
        elapsed = time.perf_counter() - self._began
        error = assessment.certificate.value
        self.history.append(Record(state.iteration, elapsed, assessment.value, error))

    def _has_blown_up(self) -> bool:
        if len(self.history) < 4:
            return False
        earlier, middle, now = (record.value for record in self.history[-3:])
        size = max(abs(record.value) for record in self.history[:2])
        if now == math.inf:  # an overflow, unless the run has never been in the domain
            return math.isfinite(self.best[1].value) and earlier == math.inf
        runs_away = earlier < middle < now or earlier > middle > now
        return runs_away and abs(now) > _BLOW_UP * size > 0

    def _has_stalled(self, before: State) -> bool:
        state, now = self.last[0], self.history[-1]
        value, error = self._lowest
        noise = 4 * epsilon(state.x) * abs(now.value)
        if now.value < value - noise or now.certificate < 0.99 * error:
            self._lowest = min(value, now.value), min(error, now.certificate)
            self._last_gain = len(self.history) - 1
            return False
        idle = len(self.history) - 1 - self._last_gain
        # Without a step or duals in the state, x may rest while something unseen moves on.
        self_contained = state.step is not None and not state.duals
        if idle >= 3 and self_contained and namespace(state.x).all(state.x == before.x):
            return True
        return idle >= _PATIENCE and now.iteration >= 2 * self.history[self._last_gain].iteration


def _is_better(new: Assessment, old: Assessment, tol: float, eps: float) -> bool:
    """Lower in value; or better certified where values tie or feasibility muddies them."""
    if not math.isfinite(old.value):
        return math.isfinite(new.value) or new.infeasibility <= old.infeasibility
    if not math.isfinite(new.value):
        return False
    tied = abs(new.value - old.value) <= 8 * eps * abs(old.value)
    if tied or max(new.infeasibility, old.infeasibility) > tol:
        return new.certificate.value <= old.certificate.value
    return new.value < old.value
