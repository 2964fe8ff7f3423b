"""Douglas–Rachford splitting."""

from collections.abc import Iterator

import attrs

from proxkit.certificates.splitting_view import Scales, Splitting
from proxkit.model import Problem
from proxkit.protocols import Prox, describe, supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.blocks import Block
from proxkit.validate import as_flag, as_positive, checked
from proxkit_plugins.algorithms.splitting.anderson import Anderson
from proxkit_plugins.algorithms.splitting.balance import Balance
from proxkit_plugins.algorithms.splitting.common import (
    Reporter,
    as_relaxation,
    behind_a_map,
    first_rho,
    has_convex_prox,
    listed,
    without_prox,
)


@attrs.frozen
class DouglasRachford:
    """x ← prox_f(w, t), z ← prox_g(2x − w, t), w ← w + α(z − x), for a sum f + g of two terms.

    t is `step` and α is `relaxation`. Unless `step` is a number, it adapts, and `anderson` mixes
    the last few values of w.
    """

    step: float | None = checked(as_positive, None)
    relaxation: float | None = checked(as_relaxation, None)
    anderson: bool | None = checked(as_flag, None)

    top_score = 10

    def suitability(self, problem: Problem) -> Suitability:
        splitting = Splitting.of(problem)
        if refusal := without_prox(splitting) or behind_a_map(splitting):
            return unsuited(refusal)
        blocks = _blocks(splitting)
        if len(blocks) != 2:
            return unsuited(f"it takes two terms with a prox each, and there are {len(blocks)}")
        for term in splitting.smooth_terms:
            # `auto` does not take this method, and so need not wait for a test of convexity.
            if not supports(term, Prox):
                return unsuited(f"{describe(term)} has no prox")
        return Suitability(10, f"a prox each for {listed(blocks)}")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        splitting = Splitting.of(problem)
        (f, g), report, shown = _blocks(splitting), Reporter(splitting), len(splitting.nonsmooth)
        adapts = self.step is None and problem.convex
        step = self.step or _first_step(problem, splitting, start)
        alpha = self.relaxation or (1.7 if adapts else 1.0)
        mixes = adapts if self.anderson is None else self.anderson
        w, balance, anderson = start.x, Balance([1 / step]), Anderson([1.0])
        while True:
            v_f = f.forward(w)
            x = f.backward(split_f := f.term.prox(v_f, step))
            v_g = g.forward(2 * x - w)
            z = g.backward(split_g := g.term.prox(v_g, step))
            splits = (split_f, split_g)[-shown:]
            duals = ((v_f - split_f) / step, (v_g - split_g) / step)[-shown:]
            ahead = w + alpha * (z - x)
            yield State(report(x, splits), None, step, splits, duals, {"w": ahead})
            slope = (w - x) / step
            if adapts and balance.is_due() and (rhos := balance.revised([1 / step], [x], [slope])):
                step, anderson = 1 / rhos[0], Anderson([1.0])
                w = x + step * slope
            else:
                w = anderson([w], [ahead])[0] if mixes else ahead


def _blocks(splitting: Splitting) -> tuple[Block, ...]:
    return (*map(Block, splitting.smooth_terms), *splitting.nonsmooth)


def _first_step(problem: Problem, splitting: Splitting, start: Start) -> float:
    step = 1 / first_rho(Scales.shared(problem, start))
    for term in splitting.smooth_terms:
        if not has_convex_prox(term) and hasattr(term, "lipschitz"):
            step = min(step, 0.25 / term.lipschitz())  # a longer one has no prox
    return step
