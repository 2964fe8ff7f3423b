"""A piecewise linear loss on a stored matrix: quantile regression, support vector machines."""

import math
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, like, to_numpy
from proxkit.linear import HasColumns, as_operator
from proxkit.model import Problem
from proxkit.protocols import HasCorners, HasKinks, Objective, supports
from proxkit.state import Start, State
from proxkit.terms.blocks import Block
from proxkit.terms.kinks import Kinks


@attrs.frozen(eq=False)
class CorneredFit:
    """loss(A x + offset − centre) + penalty(x), where both are kinks and the loss has no ridge."""

    block: Block
    loss: Kinks
    centre: Array | float
    penalty: Kinks
    split_terms: tuple[bool, ...]  # for each nonsmooth term, whether it is the loss

    @classmethod
    def of(cls, problem: Problem) -> "CorneredFit | None":
        """The problem in this form, if it has it."""
        fits = [term for term in problem.terms if not supports(term, HasKinks)]
        if len(fits) != 1 or len(problem.terms) > 2 or supports(fits[0], Objective):
            return None
        block = Block.of(fits[0])
        if not supports(block.operator, HasColumns) or problem.composite is not None:
            return None
        if supports(block.term, HasCorners):
            loss, centre = block.term.corners()
        elif supports(block.term, HasKinks):
            loss, centre = block.term.kinks(), 0.0
        else:
            return None
        penalty = next((t.kinks() for t in problem.terms if t is not fits[0]), Kinks(0.0, 0.0))
        widths = (to_numpy(kinks.below + kinks.above).max() for kinks in (loss, penalty))
        if len(problem.shape or fits[0].default_shape) != 1 or math.inf in widths:
            return None
        split_terms = tuple(term is fits[0] for term in problem.nonsmooth_terms)
        fit = cls(block, loss, centre, penalty, split_terms)
        return None if to_numpy(loss.ridge).any() else fit

    def in_doubles(self) -> tuple[Any, Array]:
        """A and offset − centre, in double precision."""
        operator, offset = self.block.operator, self.block.offset
        if operator.template.dtype != np.float64:
            operator = as_operator("A", operator.array().astype(np.float64))
        shift = np.zeros(operator.output_shape) - self.centre
        return operator, shift if offset is None else shift + offset

    def state(self, x: Array, duals: tuple[Array, Array], is_near: bool, start: Start) -> State:
        """The state at x, with the loss's dual and the penalty's. Only a near one is checked."""
        shown = tuple(like(duals[0 if is_loss else 1], start.x) for is_loss in self.split_terms)
        x = like(x, start.x)
        if not is_near:
            return State(x, duals=shown, checkpoint=False)
        image = self.block.forward(x)
        splits = tuple(image if is_loss else x for is_loss in self.split_terms)
        return State(x, splits=splits, duals=shown, checkpoint=True)
