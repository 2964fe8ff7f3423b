"""What each step of a sparse solver minimises."""

import itertools
from typing import Any, NamedTuple

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.model import Problem
from proxkit.protocols import HasGroupSlopes, HasScalarProx, supports
from proxkit.state import Start
from proxkit.terms.evaluation import evaluate
from proxkit.terms.fit import FitEvaluation
from proxkit_plugins.algorithms.proximal.fista import Fista
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.costs import Costs

MOST_PASSES = 2000


@attrs.frozen
class Model:
    """The loss to second order at a point of a block, plus the block's part of the penalty."""

    block: Block
    at: FitEvaluation
    penalty: Any
    whole_penalty: Any
    reduction: float  # the factor by which a solve must shrink the error
    costs: Costs

    @property
    def has_rule(self) -> bool:
        """Whether the penalty is entrywise, with a prox that can be compiled."""
        return supports(self.penalty, HasScalarProx)

    @property
    def has_groups(self) -> bool:
        """Whether the penalty is a sum of Euclidean norms, which has compiled sweeps."""
        return supports(self.whole_penalty, HasGroupSlopes)

    def centre(self) -> Array:
        """The block's values at the point, as a new vector."""
        return self.block.values(self.at.x)


class Outcome(NamedTuple):
    """Where a solve ended."""

    x: Array
    passes: int = 1
    done: bool = True  # whether the passes were enough
    step: float | None = None  # the shortest that the prox was given, which a nonconvex one needs


def by_fista(smooth: Any, model: Model, budget: int) -> Outcome:
    """The solve that suits any prox, given the model's smooth part as an objective."""
    x, target, step = model.centre(), None, None
    start = Start(x, evaluate(smooth, x), 0.0, {})
    states = Fista().iterate(Problem(smooth, model.penalty), start)
    for count, state in enumerate(itertools.islice(states, budget), 1):
        assert state.step is not None
        speed, x, step = np.abs(state.x - x).max() / state.step, state.x, state.step
        target = model.reduction * speed if target is None else target
        if speed <= target:
            return Outcome(x, count, True, step)
    return Outcome(x, budget, False, step)
