"""Davis and Yin's three-operator splitting."""

import functools
import math
from collections.abc import Iterator

import attrs

from proxkit.arrays import Array, norm
from proxkit.certificates.splitting_view import Scales, Splitting
from proxkit.model import Problem
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.blocks import Block
from proxkit.terms.evaluation import Evaluation, reuse
from proxkit.terms.kinks import Kinks
from proxkit.terms.total import smooth_sum
from proxkit.validate import as_flag, checked
from proxkit_plugins.algorithms.splitting.admm import then_admm
from proxkit_plugins.algorithms.splitting.anderson import Anderson
from proxkit_plugins.algorithms.splitting.common import (
    Reporter,
    behind_a_map,
    first_rho,
    is_quadratic,
    listed,
    may_be_infinite,
    warm_duals,
    without_prox,
)
from proxkit_plugins.steps.backtracking import Backtracking
from proxkit_plugins.steps.base import StepRule, as_step_rule, is_fixed

# The iterations in which to gain a digit: fewer if ADMM's step would be a mere linear solve.
_PATIENCE = {True: 40, False: 200}


@attrs.frozen
class ThreeOperator:
    """z ← prox_g(w, t), x ← prox_h(2z − w − t·∇f(z), t), w ← w + x − z, for a sum f + g + h.

    With one nonsmooth term, g is zero. Unless `step` is a number, t comes from backtracking,
    `anderson` mixes the last few values of w, and `handover` lets `admm` go on with a slow run.
    """

    step: StepRule | None = checked(as_step_rule, None)
    anderson: bool | None = checked(as_flag, None)
    handover: bool | None = checked(as_flag, None)

    top_score = 58

    def suitability(self, problem: Problem) -> Suitability:
        splitting = Splitting.of(problem)
        blocks = splitting.nonsmooth
        if refusal := without_prox(splitting) or behind_a_map(splitting):
            return unsuited(refusal)
        if len(blocks) > 2:
            return unsuited(f"it takes up to two nonsmooth terms, and there are {len(blocks)}")
        reason = f"a gradient step for the smooth part, and a prox each for {listed(blocks)}"
        if problem.composite is not None:
            return Suitability(10, reason)
        # Without convexity its backtracking is a surer guide than ADMM's search for a ρ.
        # With it, a gradient is far cheaper than ADMM's step in x, but may leave a domain.
        smooth = splitting.smooth_terms
        suits = smooth and not (problem.convex and any(map(may_be_infinite, smooth)))
        return Suitability(58 if suits else 40, reason)

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        usual = self.step is None and problem.convex and problem.composite is None
        if not (usual if self.handover is None else self.handover):
            return self._states(problem, start)
        gaining = _while_gaining(self._states(problem, start), problem, start)
        return then_admm(gaining, problem, start)

    def _states(self, problem: Problem, start: Start) -> Iterator[State]:
        splitting = Splitting.of(problem)
        report, shown = Reporter(splitting, self.step is None), len(splitting.nonsmooth)
        g, h = (Block(Kinks(0.0, 0.0)), *splitting.nonsmooth)[-2:]
        here = reuse(start.evaluation, smooth_sum(splitting.smooth_terms), start.x)
        if self.step is not None and is_fixed(self.step):
            rule, step = self.step, getattr(self.step, "step", None) or 1.0
        else:
            scales = Scales.shared(problem, start)
            step = 1 / (scales.curvature or first_rho(scales))
            rule = self.step or Backtracking(step)
        mixes = self.step is None and problem.convex if self.anderson is None else self.anderson
        search, anderson, w = rule.start(here), Anderson([1.0]), start.x
        if shown == 2 and start.previous is not None:
            w = w + step * g.adjoint(warm_duals(start, [g.forward(w), h.forward(w)])[0])
        while True:
            z = g.backward(split_g := g.term.prox(g.forward(w), step))
            here, slope, tried = here.at(z), (w - z) / step, step
            step, there = search(here, functools.partial(_move, here, slope, h))
            x = there.x
            splits = (split_g, h.forward(x))[-shown:]
            duals = (g.apply(slope), h.apply((z - x) / step - slope - here.gradient))[-shown:]
            ahead = x + step * slope
            yield State(report(x, splits), there, step, splits, duals, {"w": ahead})
            if step != tried:
                anderson = Anderson([1.0])
            w = anderson([w], [ahead])[0] if mixes and step == tried else ahead


def _while_gaining(states: Iterator[State], problem: Problem, start: Start) -> Iterator[State]:
    """These states, until the distance between the two proxes' answers stops falling tenfold.

    Along a path, there are none once that has happened.
    """
    splitting = Splitting.of(problem)
    patience = _PATIENCE[all(map(is_quadratic, splitting.smooth))]
    first, goal, idle = splitting.nonsmooth[0], math.inf, 0
    while ThreeOperator not in start.workspace:
        yield (state := next(states))
        assert state.evaluation is not None
        apart = norm(state.evaluation.x - first.backward(state.splits[0]))
        goal, idle = (apart / 10, 0) if apart < goal else (goal, idle + 1)
        if idle >= patience:
            start.workspace[ThreeOperator] = "slow"


def _move(here: Evaluation, slope: Array, h: Block, step: float) -> Evaluation:
    v = h.forward(here.x - step * (slope + here.gradient))
    return here.at(h.backward(h.term.prox(v, step)))
