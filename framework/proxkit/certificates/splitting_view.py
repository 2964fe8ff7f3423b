"""A problem as blocks, and the sizes that it has whatever a run starts from."""

import math
from typing import Any

import attrs

from proxkit.arrays import Array, epsilon, namespace, noise_like, norm
from proxkit.lazy import cached
from proxkit.model import Problem
from proxkit.protocols import Prox, is_indicator, supports
from proxkit.starting import cold_start
from proxkit.state import Start
from proxkit.terms.blocks import Block
from proxkit.terms.evaluation import evaluate
from proxkit.terms.total import SmoothSum, smooth_sum


@attrs.frozen(eq=False)
class Splitting:
    """Smooth terms plus nonsmooth blocks. A state has a split and a dual for each of the latter."""

    smooth_terms: tuple[Any, ...]
    nonsmooth: tuple[Block, ...]

    @classmethod
    def of(cls, problem: Problem) -> "Splitting":
        if problem.composite is None:
            return cls(problem.smooth_terms, tuple(map(_block, problem.nonsmooth_terms)))
        smooth = problem.composite.smooth
        terms = smooth.terms if isinstance(smooth, SmoothSum) else (smooth,)
        return cls(terms, (Block(problem.composite.penalty),))

    @property
    def smooth(self) -> tuple[Block, ...]:
        return tuple(map(Block.of, self.smooth_terms))


def _block(term: Any) -> Block:
    """The term without its maps, unless that would cost it a prox in x."""
    block = Block.of(term)
    return Block(term) if not block.direct and supports(term, Prox) else block


class Scales:
    """Typical sizes near the cold start, which follow any rescaling of the data."""

    def __init__(self, problem: Problem, start: Start) -> None:
        self._splitting = Splitting.of(problem)
        self._first = start.x
        self._smooth = smooth_sum(self._splitting.smooth_terms)
        cold = cold_start(problem, namespace(start.x).zeros_like(start.x))
        self._at = evaluate(self._smooth, cold)
        if not math.isfinite(self._at.value):
            self._at = evaluate(self._smooth, start.x)
        self.cold = self._at.x

    @staticmethod
    def shared(problem: Problem, start: Start) -> "Scales":
        """The one that a run's algorithm and its certificate have in common."""
        known = start.workspace.get(Scales)
        if known is None or known[0] is not problem:
            known = start.workspace[Scales] = problem, Scales(problem, start)
        scales: Scales = known[1]
        return scales

    @property
    def gradient(self) -> Array:
        """That of the smooth terms at the cold start."""
        return self._at.gradient

    @cached
    def _direction(self) -> Array:
        noise = noise_like(tuple(self.cold.shape), self.cold)
        return noise / norm(noise)

    def gain(self, block: Block) -> float:
        """How much a block's map stretches a typical direction."""
        return 1.0 if block.direct else norm(block.apply(self._direction)) or 1.0

    @cached
    def gains(self) -> tuple[float, ...]:
        """The gain of each nonsmooth block."""
        return tuple(map(self.gain, self._splitting.nonsmooth))

    @cached
    def curvature(self) -> float:
        """That of the smooth terms along their gradient, or zero if they show none."""
        at = self._at
        if not self._splitting.smooth_terms:
            return 0.0
        step, slope = at.trial_step(), norm(at.gradient)
        flat = step == ((norm(at.x) or 1.0) / slope if slope else 1.0)  # the answer for no bend
        if flat and norm(at.at(at.x + self._direction).gradient - at.gradient) == 0:
            return 0.0
        return 1 / step

    @cached
    def length(self) -> float:
        """How far x may have to move: to the constraints if it breaks one, else downhill."""
        to_sets, to_minima = [0.0], [0.0]
        for block, gain in zip(self._splitting.nonsmooth, self.gains, strict=True):
            if supports(block.term, Prox):
                distance = _distance_to_minimum(block.term, block.forward(self.cold)) / gain
                (to_sets if is_indicator(block.term) else to_minima).append(distance)
        if max(to_sets) > 0:
            return max(*to_sets, norm(self.cold))
        if self.curvature:
            to_minima.append(norm(self._at.gradient) / self.curvature)
        return max(to_minima) or norm(self.cold) or norm(self._first) or 1.0

    @cached
    def force(self) -> float:
        """The steepest slope among the terms that are not constraints."""
        slopes = [norm(self._at.gradient)]
        for block, gain in zip(self._splitting.nonsmooth, self.gains, strict=True):
            if supports(block.term, Prox) and not is_indicator(block.term):
                near = block.forward(self.cold + self.length / 10 * self._direction)
                slopes.append(gain * _slope(block.term, near, gain * self.length))
        return max(slopes) or self.curvature * self.length


def _distance_to_minimum(term: Any, y: Array) -> float:
    """How far an endless prox step leads; zero if it never comes to rest."""
    if is_indicator(term):
        return 0.0 if math.isfinite(term.value(y)) else norm(term.prox(y, 1.0) - y)
    step = epsilon(y) ** -3
    near, far = (norm(term.prox(y, t) - y) for t in (step, 4 * step))
    return far if far <= 1.1 * near < math.inf else 0.0


def _slope(term: Any, y: Array, length: float) -> float:
    """The size of a subgradient near y, from a prox step that is short beside `length`."""
    y = y if math.isfinite(term.value(y)) else term.prox(y, epsilon(y) ** 2)
    if hasattr(term, "subgradient") and math.isfinite(slope := norm(term.subgradient(y))):
        return slope
    step, move = 1.0, 0.0
    for _ in range(12):
        move = norm(y - term.prox(y, step))
        if 1e-4 * length <= move <= 1e-2 * length:
            break
        step, tried = step * (1e-3 * length / move if move else 1e4), step
    else:
        step = tried
    return move / step
