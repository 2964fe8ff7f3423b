"""The alternating direction method of multipliers."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from proxkit.arrays import Array, norm
from proxkit.certificates.splitting_view import Scales, Splitting
from proxkit.model import Problem
from proxkit.protocols import is_convex
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.separable import is_entrywise
from proxkit.validate import as_flag, as_positive, checked
from proxkit_plugins.algorithms.splitting.anderson import Anderson, is_worth_mixing
from proxkit_plugins.algorithms.splitting.balance import Stiffening
from proxkit_plugins.algorithms.splitting.common import (
    Reporter,
    as_relaxation,
    first_rho,
    total,
    warm_duals,
    without_prox,
)

if TYPE_CHECKING:
    from proxkit_plugins.algorithms.splitting.x_update import Plan

# Unless every prox is entrywise, a Newton step takes hundreds of prox calls.
_POLISHED_UNKNOWNS = 5000


@attrs.frozen
class Admm:
    """Scaled-form ADMM for f(x) + Σ gᵢ(zᵢ) with zᵢ = Aᵢx + bᵢ:

        x ← argmin f(x) + Σ (ρᵢ/2)‖Aᵢx + bᵢ − zᵢ + uᵢ‖²
        zᵢ ← prox(α(Aᵢx + bᵢ) + (1 − α)zᵢ + uᵢ, 1/ρᵢ)
        uᵢ ← uᵢ + α(Aᵢx + bᵢ) + (1 − α)(previous zᵢ) − zᵢ

    α is `relaxation`. Unless `rho` is a number, each ρᵢ is `adaptive`, `anderson` mixes the last
    few iterates, and `polish` hands a slow run to Newton's method.
    """

    rho: float | None = checked(as_positive, None)
    relaxation: float | None = checked(as_relaxation, None)
    adaptive: bool | None = checked(as_flag, None)
    anderson: bool | None = checked(as_flag, None)
    polish: bool | None = checked(as_flag, None)

    top_score = 55
    max_iter = 20_000

    def suitability(self, problem: Problem) -> Suitability:
        splitting = Splitting.of(problem)
        if refusal := without_prox(splitting):
            return unsuited(refusal)
        if problem.composite is not None:  # spare `auto` the plan, which may look at the data
            return Suitability(15, f"a split copy of x for {splitting.nonsmooth[0].name}")
        why = "the sum has no single prox, so it takes"
        return Suitability(55, f"{why} {_plan(splitting).describe()}")

    def _wants(self, option: bool | None, by_default: bool = True) -> bool:
        return by_default and self.rho is None if option is None else option

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        splitting, scales = Splitting.of(problem), Scales.shared(problem, start)
        states = self._alternate(problem, splitting, scales, start)
        unknowns = math.prod(start.x.shape)
        entrywise = all(is_entrywise(block.term) for block in splitting.nonsmooth)
        affordable = entrywise or unknowns <= _POLISHED_UNKNOWNS
        if not self._wants(self.polish, affordable):
            yield from states
        # ADMM first gets about as long as Newton's method would take, and longer after each try.
        patience = 60 + (min(unknowns, 1000) if entrywise else min(5 * unknowns, 1500))
        while True:
            for state in itertools.islice(states, patience):
                yield state
            yield from _polished(splitting, scales, state)
            patience *= 3

    def _alternate(
        self, problem: Problem, splitting: Splitting, scales: Scales, start: Start
    ) -> Iterator[State]:
        plan, report, x = _plan(splitting), Reporter(splitting, self.rho is None), start.x
        blocks, convex = plan.split, problem.convex
        images = zs = [block.forward(x) for block in blocks]
        rhos = self._first_rhos(plan, scales, start)
        us = [dual / rho for dual, rho in zip(_first_duals(plan, start, zs), rhos, strict=True)]
        mixes = self._wants(self.anderson, is_worth_mixing(splitting, zs))
        alpha = self.relaxation or (1.0 if self.rho or not convex else 1.8)
        balance = Stiffening(rhos, [is_convex(b.term) for b in blocks])
        update, anderson, vs = plan.update(rhos, start, scales), Anderson(rhos), None
        while True:
            targets = [z - u for z, u in zip(zs, us, strict=True)]
            x = update(x, images, targets)
            images = [block.forward(x) for block in blocks]
            points, previous = vs, zs
            vs = [_relaxed(alpha, y, z) + u for y, z, u in zip(images, zs, us, strict=True)]
            if mixes and points is not None:
                vs = list(anderson(points, vs))
            zs = [b.term.prox(v, 1 / rho) for b, v, rho in zip(blocks, vs, rhos, strict=True)]
            us = [v - z for v, z in zip(vs, zs, strict=True)]

            duals = [rho * u for rho, u in zip(rhos, us, strict=True)]
            moves = zip(blocks, rhos, zs, previous, strict=True)
            drift = norm(total(rho * b.adjoint(z - old) for b, rho, z, old in moves))
            details = _details(x, images, zs, us, rhos, drift)
            splits, shown, used = _by_term(plan, splitting, x, targets, zs, duals, rhos)
            details["rhos"] = used
            yield State(report(x, splits), None, 1 / max(rhos), splits, shown, details)

            if self._wants(self.adaptive) and balance.is_due():
                rhos_next = balance.revised(rhos, zs, duals)
                if rhos_next is not None:
                    rhos, us = rhos_next, [d / r for d, r in zip(duals, rhos_next, strict=True)]
                    update, anderson, vs = plan.update(rhos, start, scales), Anderson(rhos), None

    def _first_rhos(self, plan: "Plan", scales: Scales, start: Start) -> list[float]:
        if self.rho is not None:
            return [self.rho] * len(plan.split)
        return [first_rho(scales) / scales.gain(block) ** 2 for block in plan.split]


def _plan(splitting: Splitting) -> "Plan":
    # Imported late, like the polish: `auto` loads every algorithm, whatever the problem.
    from proxkit_plugins.algorithms.splitting.x_update import Plan

    return Plan.of(splitting)


def _relaxed(alpha: float, image: Array, z: Array) -> Array:
    return image if alpha == 1 else z + alpha * (image - z)


def _first_duals(plan: "Plan", start: Start, zs: Sequence[Array]) -> list[Array]:
    if plan.folded is None:
        return warm_duals(start, zs)
    duals = warm_duals(start, [*zs[: plan.folded], start.x, *zs[plan.folded :]])
    return duals[: plan.folded] + duals[plan.folded + 1 :]


def _by_term(
    plan: "Plan",
    splitting: Splitting,
    x: Array,
    targets: Sequence[Array],
    zs: Sequence[Array],
    duals: Sequence[Array],
    rhos: Sequence[float],
) -> tuple[tuple[Array, ...], tuple[Array, ...], tuple[float, ...]]:
    """The split, dual and ρ of each nonsmooth term, the one in the step for x included."""
    rows = list(zip(zs, duals, rhos, strict=True))
    if plan.folded is not None:
        (kept,) = plan.kept
        dual = sum(rhos) * kept.apply(plan.centre(rhos, targets) - x)
        rows.insert(plan.folded, (kept.forward(x), dual, sum(rhos)))
    splits, shown, used = zip(*rows[: len(splitting.nonsmooth)], strict=True)
    return splits, shown, used


def _details(
    x: Array,
    images: Sequence[Array],
    zs: Sequence[Array],
    us: Sequence[Array],
    rhos: Sequence[float],
    dual_residual: float,
) -> dict[str, Any]:
    """ADMM's own variables. With a single split, `z`, `u` and `rho` are not tuples."""
    misses = (norm(image - z) for image, z in zip(images, zs, strict=True))
    named = {"z": zs, "u": us, "rho": rhos}
    return {name: parts[0] if len(zs) == 1 else tuple(parts) for name, parts in named.items()} | {
        "x_update": x,
        "primal_residual": math.hypot(*misses),
        "dual_residual": dual_residual,
    }


def _polished(splitting: Splitting, scales: Scales, state: State) -> Iterator[State]:
    from proxkit_plugins.algorithms.splitting.multipliers import multiplier_steps

    report = Reporter(splitting, exact_zeros=True)
    for now in multiplier_steps(splitting, scales, state.x_update, state.duals, state.rhos):
        us = [dual / rho for dual, rho in zip(now.duals, now.rhos, strict=True)]
        details = _details(now.x, now.images, now.splits, us, now.rhos, now.dual_residual)
        x, splits, duals = report(now.x, now.splits), tuple(now.splits), tuple(now.duals)
        yield State(
            x, None, 1 / max(now.rhos), splits, duals, details, checkpoint=now.solved or None
        )
