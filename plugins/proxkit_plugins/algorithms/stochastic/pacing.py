"""The step and the batch size of each epoch."""

import collections
import math
from collections.abc import Callable, Iterator

from proxkit.arrays import dot, epsilon, norm
from proxkit.terms.evaluation import Evaluation
from proxkit_plugins.algorithms.stochastic.finite_sum import FiniteSum
from proxkit_plugins.steps.base import total_value

# How far a tuned step may stray from the one that the worst row allows.
_SHORTEST, _LONGEST = 0.25, 64.0
# The cosine between successive epochs' moves at which the step is left as it is.
_AGREEMENT = 0.3


class Pace:
    """Steps as the caller scheduled them."""

    # Whether a short last batch, whose estimate is noisier, takes a shorter step in proportion.
    softens = False

    def __init__(self, batch: int, steps: Iterator[float]) -> None:
        self.batch, self.step, self._steps = batch, next(steps), steps

    def keeps(self, there: Evaluation) -> bool:
        """Whether the epoch that led here stands. Sets the next epoch's step and batch."""
        self.step = next(self._steps)
        return True


class _WatchfulPace(Pace):
    """Begins at the method's `natural` step for the batch size, and keeps the recent values."""

    softens = True

    def __init__(
        self, data: FiniteSum, first: Evaluation, batch: int, natural: Callable[[int], float]
    ) -> None:
        self._data, self._natural = data, natural
        self.batch = batch
        self.step = self._first_step = natural(batch)
        self._first_value = total_value(first, data.penalty)
        self._values = collections.deque([self._first_value], maxlen=10)
        self._x, self._move = first.x, 0 * first.x

    def _is_above(self, value: float, bar: float) -> bool:
        noise = 100 * epsilon(self._x) * max(map(abs, self._values))
        return not (value <= bar + noise and value < math.inf)

    def _advance(self, there: Evaluation, value: float) -> tuple[float, float]:
        """Keep an epoch. Returns the cosine and the ratio of its move to the last one."""
        self._values.append(value)
        before, self._move, self._x = self._move, there.x - self._x, there.x
        old, new = norm(before), norm(self._move)
        if not old * new > 0:
            return _AGREEMENT, 1.0
        return float(dot(self._move, before)) / old / new, new / old


class TunedPace(_WatchfulPace):
    """The step grows while epochs move the same way, and shrinks while they undo each other.

    An epoch that ends above every recent one is taken back, and its step avoided for a while.
    """

    _unsafe = math.inf

    def keeps(self, there: Evaluation) -> bool:
        value = total_value(there, self._data.penalty)
        if self._is_above(value, max(self._values)):
            self.step, self._unsafe = self.step / 2, self.step
            return False
        cosine, contraction = self._advance(there, value)
        factor = 1.0 if contraction < 0.5 else 2 ** (cosine - _AGREEMENT)  # quick enough as it is
        floor = min(self.step, _SHORTEST * self._first_step)
        self._unsafe *= 1.01  # the curvature that made it so may have been left behind
        ceiling = min(0.8 * self._unsafe, _LONGEST * self._first_step)
        self.step = min(max(factor * self.step, floor), ceiling)
        return True


class CoolingPace(_WatchfulPace):
    """For plain estimates, whose noise never fades: a spell without gain halves the step.

    Spells lengthen with the run, so that slow progress shows through the noise. The step stays
    above 1/k of the first, which keeps the steps' sum infinite.
    """

    _epochs = _last_change = 0
    _lowest, _warming = math.inf, False

    def keeps(self, there: Evaluation) -> bool:
        value, self._epochs = total_value(there, self._data.penalty), self._epochs + 1
        exact = self.batch == self._data.rows
        if self._is_above(value, self._values[-1] if exact else self._first_value):
            self._cool(0.0)
            return False
        cosine, _ = self._advance(there, value)
        if value < self._lowest:
            self._lowest, self._last_change = value, self._epochs
            if self._warming and cosine > _AGREEMENT and not exact:
                self.step = min(2 * self.step, _LONGEST * self._first_step)
        elif self._epochs - self._last_change > self._patience() and not exact:
            self._cool(self._first_step / self._epochs)
            self._last_change = self._epochs
        return True

    def _patience(self) -> int:
        return self._epochs // 8

    def _cool(self, floor: float) -> None:
        self.step = max(self.step / 2, min(floor, self.step))


class GrowingPace(CoolingPace):
    """Halves the noise by doubling the batch instead, until it holds every row.

    At first the step doubles while epochs move the same way. That is undone before the batch grows.
    """

    _warming = True

    def _patience(self) -> int:
        return 0

    def _cool(self, floor: float) -> None:
        rows, self._warming = self._data.rows, False
        if self.batch == rows or self.step > self._first_step:
            super()._cool(floor)
            return
        self.batch = min(2 * self.batch, rows)
        self.step = self._natural(rows) if self.batch == rows else self.step
