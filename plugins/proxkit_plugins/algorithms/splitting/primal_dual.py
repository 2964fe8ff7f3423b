"""The primal–dual method of Chambolle and Pock, with Condat and Vũ's gradient step."""

import functools
import math
from collections.abc import Iterable, Iterator

import attrs

from proxkit.arrays import Array, dot, epsilon, noise_like, norm
from proxkit.certificates.splitting_view import Scales, Splitting
from proxkit.linear.base import HasNormBound
from proxkit.linear.norms import largest_eigenvalue
from proxkit.model import Problem
from proxkit.protocols import HasLipschitz, is_convex, supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.blocks import Block
from proxkit.terms.compose import is_stored_fit
from proxkit.terms.evaluation import Evaluation, reuse
from proxkit.terms.kinks import Kinks
from proxkit.terms.total import smooth_sum
from proxkit.validate import as_flag, as_positive, checked
from proxkit_plugins.algorithms.splitting.anderson import Anderson, is_worth_mixing
from proxkit_plugins.algorithms.splitting.balance import Balance
from proxkit_plugins.algorithms.splitting.common import (
    first_rho,
    listed,
    needs_newton,
    reported_block,
    warm_duals,
    without_prox,
)
from proxkit_plugins.algorithms.splitting.handover import Steps, finished, system_order

# Up to this order, ADMM's factorisations cost less than the further iterations here.
_QUICK_FACTOR = 700


@attrs.frozen
class PrimalDual:
    """For f(x) + g(x) + Σ hᵢ(Aᵢx + bᵢ), with products by the maps and no linear solve:

        x ← prox_g(x − τ(∇f(x) + Σ Aᵢᵀuᵢ), τ)
        uᵢ ← prox_hᵢ*(uᵢ + σᵢ(Aᵢ(2x − previous x) + bᵢ), σᵢ)

    τ is `step` and σ is `dual_step`; they are safe when 1/τ ≥ L/2 + Σ σᵢ‖Aᵢ‖². Unless one is a
    number, they adapt, and `anderson` mixes the last few iterates. `handover` lets `admm` go on
    with a slow run.
    """

    step: float | None = checked(as_positive, None)
    dual_step: float | None = checked(as_positive, None)
    anderson: bool | None = checked(as_flag, None)
    handover: bool | None = checked(as_flag, None)

    top_score = 57

    def suitability(self, problem: Problem) -> Suitability:
        splitting = Splitting.of(problem)
        if refusal := without_prox(splitting):
            return unsuited(refusal)
        _, _, mapped = _divided(splitting)
        for block in mapped:
            if not is_convex(block.term):
                return unsuited(f"{block.name} is not convex, and so has no dual step")
        dual = f"a dual step for {listed(mapped)}" if mapped else "no term needs a dual step"
        reason = f"{dual}, and a proximal gradient step for x"
        if problem.composite is not None:
            return Suitability(10, reason)
        return Suitability(57 if _has_dear_fit(problem) else 35, reason)

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        usual = self.step is None and self.dual_step is None and _has_dear_fit(problem)
        by_admm = usual and start.tol > 0 if self.handover is None else self.handover
        return finished(self._steps(problem, start), problem, start, by_admm)

    def _steps(self, problem: Problem, start: Start) -> Steps:
        splitting, scales = Splitting.of(problem), Scales.shared(problem, start)
        own, g, blocks = _divided(splitting)
        here = reuse(start.evaluation, smooth_sum(splitting.smooth_terms), start.x)
        known = supports(here.term, HasLipschitz)
        lipschitz = here.term.lipschitz() if known else scales.curvature
        norms = [_norm(block, start.x) for block in blocks]
        adapts = self.step is None and self.dual_step is None
        sigmas = self._first_sigmas(lipschitz, norms, scales)
        us = warm_duals(start, [block.forward(start.x) for block in splitting.nonsmooth])
        us = [u for i, u in enumerate(us) if i != own]
        pays = adapts and problem.convex and is_worth_mixing(splitting, [start.x, *us])
        mixes = pays if self.anderson is None else self.anderson
        balance, anderson, last_steps = Balance(sigmas), Anderson([]), None
        while True:
            load = lipschitz + sum(s * n**2 for s, n in zip(sigmas, norms, strict=True))
            tau = self.step or 0.99 / (load or first_rho(scales))
            pull = sum((b.adjoint(u) for b, u in zip(blocks, us, strict=True)), here.gradient)
            v = g.forward(here.x - tau * pull)
            there = here.at(g.backward(split := g.term.prox(v, tau)))
            if not known and self.step is None and not _is_bounded(here, there, lipschitz):
                lipschitz = 2 * max(lipschitz, load / 4)
                continue
            ahead, splits, duals = 2 * there.x - here.x, [], []
            for block, u, sigma in zip(blocks, us, sigmas, strict=True):
                point = block.forward(ahead) + u / sigma  # Moreau's identity gives the dual prox
                splits.append(block.term.prox(point, 1 / sigma))
                duals.append(sigma * (point - splits[-1]))
            shown = list(zip(splits, duals, strict=True))
            if own is not None:
                shown.insert(own, (split, (v - split) / tau))
            every_split, every_dual = zip(*shown, strict=True)
            moves = zip((here.x, *us), (there.x, *duals), (tau, *sigmas), strict=True)
            state = State(there.x, there, tau, every_split, every_dual)
            yield state, functools.partial(_distance, moves)

            if (tau, sigmas) != last_steps:
                anderson, last_steps = Anderson([1 / s for s in (tau, *sigmas)]), (tau, sigmas)
            x, *us = anderson([here.x, *us], [there.x, *duals]) if mixes else (there.x, *duals)
            here = there if x is there.x else there.at(x)
            if not known and not abs(here.value) < float("inf"):  # a mixture left the domain
                here, us, last_steps = there, duals, None
            if adapts and blocks and balance.is_due():
                sigmas = balance.revised(sigmas, [n * there.x for n in norms], duals) or sigmas

    def _first_sigmas(self, lipschitz: float, norms: list[float], scales: Scales) -> list[float]:
        if self.dual_step is not None:
            return [self.dual_step] * len(norms)
        if self.step is None:
            return [first_rho(scales) / n**2 for n in norms]
        room = max(1 / self.step - lipschitz / 2, 0.01 / self.step)
        return [0.99 * room / sum(n**2 for n in norms) for _ in norms]


def _has_dear_fit(problem: Problem) -> bool:
    """Whether a convex sum has a term whose gradient costs far less than ADMM's step in x."""
    if problem.composite is not None or not problem.convex:
        return False
    return any(
        needs_newton(block) or (is_stored_fit(term) and system_order(block) > _QUICK_FACTOR)
        for term, block in ((term, Block.of(term)) for term in problem.smooth_terms)
    )


def _distance(moves: Iterable[tuple[Array, Array, float]]) -> float:
    """The length of a move from old to new values, in the metric of their steps."""
    return math.hypot(*(norm(new - old) / math.sqrt(step) for old, new, step in moves))


def _divided(splitting: Splitting) -> tuple[int | None, Block, list[Block]]:
    """The block whose prox acts on x, with its position, and those that get a dual variable."""
    blocks = splitting.nonsmooth
    bent = [i for i, block in enumerate(blocks) if block.direct and not is_convex(block.term)]
    own = bent[0] if bent else reported_block(blocks)
    g = Block(Kinks(0.0, 0.0)) if own is None else blocks[own]
    return own, g, [block for i, block in enumerate(blocks) if i != own]


def _norm(block: Block, x: Array) -> float:
    if block.direct:
        return 1.0
    if supports(block.operator, HasNormBound):
        return block.operator.norm_bound() or 1.0
    probe = noise_like(tuple(x.shape), x)
    return float(largest_eigenvalue(lambda d: block.adjoint(block.apply(d)), probe) ** 0.5) or 1.0


def _is_bounded(here: Evaluation, there: Evaluation, lipschitz: float) -> bool:
    """Whether the curvature along this move is within the estimate, or too short to measure."""
    move = there.x - here.x
    if not norm(move) > 100 * epsilon(move) * norm(here.x) or not lipschitz < 1e100:
        return True
    return 2 * here.excess(there, move) <= lipschitz * float(dot(move, move))
