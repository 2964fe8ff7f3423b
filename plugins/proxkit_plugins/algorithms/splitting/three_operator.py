"""Davis and Yin's three-operator splitting."""

import functools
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
from proxkit_plugins.algorithms.splitting.anderson import Anderson
from proxkit_plugins.algorithms.splitting.common import (
    Reporter,
    behind_a_map,
    first_rho,
    listed,
    may_be_infinite,
    warm_duals,
    without_prox,
)
from proxkit_plugins.algorithms.splitting.handover import Steps, finished
from proxkit_plugins.steps.backtracking import Backtracking
from proxkit_plugins.steps.base import StepRule, as_step_rule, is_fixed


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
        by_admm = usual and start.tol > 0 if self.handover is None else self.handover
        return finished(self._steps(problem, start), problem, start, by_admm)

    def _steps(self, problem: Problem, start: Start) -> Steps:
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
            state = State(report(x, splits), there, step, splits, duals, {"w": ahead})
            yield state, functools.partial(_distance, x, z)
            if step != tried:
                anderson = Anderson([1.0])
            w = anderson([w], [ahead])[0] if mixes and step == tried else ahead


def _distance(x: Array, z: Array) -> float:
    return norm(x - z)


def _move(here: Evaluation, slope: Array, h: Block, step: float) -> Evaluation:
    v = h.forward(here.x - step * (slope + here.gradient))
    return here.at(h.backward(h.term.prox(v, step)))
