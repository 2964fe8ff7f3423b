"""The step and the batch size of each epoch."""

import collections
import math
from collections.abc import Callable, Iterator

from proxkit.arrays import epsilon
from proxkit.terms.evaluation import Evaluation
from proxkit_plugins.algorithms.stochastic.finite_sum import FiniteSum
from proxkit_plugins.steps.base import total_value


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


class GuardedPace(Pace):
    """A steady step. An epoch that ends above every recent one is undone, and the step halved."""

    softens = True

    def __init__(
        self, data: FiniteSum, first: Evaluation, batch: int, natural: Callable[[int], float]
    ) -> None:
        self._data, self._natural = data, natural
        self.batch = batch
        self.step = self._ceiling = natural(batch)
        self._values = collections.deque([total_value(first, data.penalty)], maxlen=10)
        self._noise = 100 * epsilon(first.x)

    def keeps(self, there: Evaluation) -> bool:
        value, highest = total_value(there, self._data.penalty), max(self._values)
        if not (value <= highest + self._noise * abs(highest) and value < math.inf):
            self.step, self._ceiling = self.step / 2, 0.8 * self._ceiling
            return False
        self._values.append(value)
        self.step = min(1.2 * self.step, self._ceiling)
        return True


class CoolingPace(GuardedPace):
    """For plain estimates, whose noise never fades: each epoch without gain halves that noise.

    The batch doubles if it may, up to every row. Otherwise the step halves, but not below 1/k of
    the first, so that the steps' sum stays infinite.
    """

    may_grow = False
    _epochs = 0

    def keeps(self, there: Evaluation) -> bool:
        value, lowest = total_value(there, self._data.penalty), min(self._values)
        self._epochs += 1
        if not value <= max(self._values) + self._noise * abs(lowest) or value == math.inf:
            self._cool(0.0)
            return False
        if value >= lowest and self.batch < self._data.rows:
            self._cool(self._ceiling / self._epochs)
        self._values.append(value)
        return True

    def _cool(self, floor: float) -> None:
        rows = self._data.rows
        if self.may_grow and self.batch < rows:
            self.batch = min(2 * self.batch, rows)
            self.step = self._natural(rows) if self.batch == rows else self.step
        else:
            self.step = max(self.step / 2, floor)


class GrowingPace(CoolingPace):
    may_grow = True
