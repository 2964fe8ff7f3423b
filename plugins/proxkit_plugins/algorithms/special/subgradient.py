"""The subgradient method."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, norm, to_numpy
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.model import Problem
from proxkit.protocols import HasKinks, HasSubgradient, Prox, describe, is_indicator, supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.blocks import Block
from proxkit.terms.evaluation import Evaluation, evaluate
from proxkit.validate import checked
from proxkit_plugins.algorithms.forward_backward import gradient_move, prox_gradient_move
from proxkit_plugins.steps.base import StepRule, as_step_rule, total_value
from proxkit_plugins.steps.polyak import Polyak

# Past this multiple of the first values, the iterates count as running away.
_RUNAWAY = 1e10


@attrs.frozen(eq=False)
class NonsmoothSum:
    """The smooth terms, and those that are followed along a subgradient."""

    smooth: Any
    blocks: tuple[Block, ...]


class _SubgradientEvaluation(Evaluation):
    """A `NonsmoothSum` at x, where a subgradient stands in for the gradient."""

    @cached
    def _smooth(self) -> Evaluation:
        return evaluate(self.term.smooth, self.x)

    @cached
    def _images(self) -> list[tuple[Block, Array]]:
        return [(block, block.forward(self.x)) for block in self.term.blocks]

    @cached
    def value(self) -> Scalar:
        return sum((block.term.value(y) for block, y in self._images), self._smooth.value)

    @cached
    def duals(self) -> list[Array]:
        """Each nonsmooth term's subgradient, before its linear map."""
        return [block.term.subgradient(y) for block, y in self._images]

    @cached
    def gradient(self) -> Array:
        pairs = zip(self.term.blocks, self.duals, strict=True)
        return sum((block.adjoint(dual) for block, dual in pairs), self._smooth.gradient)

    def trial_step(self, project: Any = None) -> float:
        """The step that would reach zero if the function were linear, or less if it is curved."""
        slope = norm(self.gradient)
        if slope == 0:
            return 1.0
        step = abs(float(self.value)) / slope / slope or (norm(self.x) or 1.0) / slope
        return min(step, self._smooth.trial_step()) if norm(self._smooth.gradient) else step


@attrs.frozen
class Subgradient:
    """x ← P(x − t·g), for a subgradient g of the sum. A run reports its best iterate.

    P is the prox of the one term, if any, that is a set or has no subgradient. By default t is
    Polyak's step, aimed a little below the best value yet.
    """

    step: StepRule = checked(as_step_rule, Polyak())

    max_iter = 10_000
    top_score = 5

    def suitability(self, problem: Problem) -> Suitability:
        held = [term for term in problem.nonsmooth_terms if _needs_prox(term)]
        if len(held) > 1:
            names = " and ".join(map(describe, held))
            return unsuited(
                f"it takes one set or term without a subgradient, and there are {names}"
            )
        if held and not supports(held[0], Prox):
            return unsuited(f"{describe(held[0])} has neither a subgradient nor a prox")
        return Suitability(5, "a sum of terms with subgradients, over at most one set")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        terms = problem.nonsmooth_terms
        place = next((i for i, term in enumerate(terms) if _needs_prox(term)), None)
        held = None if place is None else terms[place]
        blocks = tuple(Block.of(term) for i, term in enumerate(terms) if i != place)
        here: Any = _SubgradientEvaluation(NonsmoothSum(problem.smooth, blocks), start.x)
        best, lowest = here.x, total_value(here, held)
        if not math.isfinite(norm(here.gradient)):
            raise InputError("A subgradient has NaN or infinity at the start. Pass another x0.")
        search = self.step.start(here, None if is_indicator(held) else held)
        ceiling = _RUNAWAY * (abs(lowest) + here.trial_step() * norm(here.gradient) ** 2)
        average = _Average()
        for k in itertools.count(1):
            move = gradient_move(here) if held is None else prox_gradient_move(here, held)
            last, (step, here) = here, search(here, move)
            duals = list(last.duals)
            if place is not None:
                duals.insert(place, Block.of(held).apply((last.x - here.x) / step - last.gradient))
            value = total_value(here, held)
            if value < lowest:
                best, lowest = here.x, value
            # The average subgradient approaches a dual solution, and so gives a certificate.
            report = State(best, duals=average.including(duals, k * step))
            runs_away = not abs(value) <= ceiling
            yield State(here.x, step=step, best=None if runs_away else report)


@attrs.define
class _Average:
    means: tuple[Array, ...] = ()
    weight: float = 0.0

    def including(self, arrays: list[Array], weight: float) -> tuple[Array, ...]:
        self.weight += weight
        pairs = zip(self.means or arrays, arrays, strict=True)
        self.means = tuple(mean + weight / self.weight * (new - mean) for mean, new in pairs)
        return self.means


def _needs_prox(term: Any) -> bool:
    """Whether a step along the term's subgradient is impossible, or could leave its domain."""
    inner = Block.of(term).term
    if supports(inner, HasKinks):
        kinks = inner.kinks()
        return bool(np.isinf(to_numpy(kinks.below + kinks.above)).any())
    return is_indicator(inner) or not supports(inner, HasSubgradient)
