"""How ADMM divides the terms, and its step in x: argmin f(x) + Σ (ρᵢ/2)‖Aᵢx + bᵢ − targetᵢ‖²."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import attrs

from proxkit.arrays import Array, epsilon, norm
from proxkit.certificates.splitting_view import Scales, Splitting
from proxkit.linear.base import HasColumns, SolvesNormal
from proxkit.protocols import supports
from proxkit.state import Start
from proxkit.terms.blocks import Block
from proxkit_plugins.algorithms.splitting.common import (
    has_convex_prox,
    is_quadratic,
    listed,
    reported_block,
    total,
)
from proxkit_plugins.algorithms.splitting.hessians import Bend, smooth_bend
from proxkit_plugins.algorithms.splitting.newton import Newton, Piece, Smooth
from proxkit_plugins.algorithms.splitting.systems import (
    FORMED_FROM_ENTRIES,
    FORMED_FROM_PRODUCTS,
    fixed_solver,
)

# From the last x, its images Aᵢx + bᵢ and the targets, to the next x.
Update: TypeAlias = Callable[[Array, Sequence[Array], Sequence[Array]], Array]


@attrs.frozen(eq=False)
class Plan:
    """The terms that the step in x keeps, and the `split` ones, nonsmooth first."""

    kept: tuple[Block, ...]
    split: tuple[Block, ...]
    by_prox: bool = False
    folded: int | None = None  # the position among the nonsmooth terms of one that is kept

    @classmethod
    def of(cls, splitting: Splitting) -> "Plan":
        smooth, blocks = splitting.smooth_terms, splitting.nonsmooth
        if all(block.direct for block in blocks):
            if len(smooth) == 1 and has_convex_prox(smooth[0]):
                return cls((Block(smooth[0]),), blocks, by_prox=True)
            spare = [i for i in range(len(blocks)) if i != reported_block(blocks)]
            if not smooth and spare:
                i = spare[0]
                return cls((blocks[i],), blocks[:i] + blocks[i + 1 :], by_prox=True, folded=i)
        # A smooth term with a prox is cheaper to split off than to minimise by iteration.
        kept, off = [], []
        for term, block in zip(smooth, splitting.smooth, strict=True):
            if not is_quadratic(block) and has_convex_prox(block.term):
                off.append(block)
            elif _solves_alone(block) and not all(other.direct for other in blocks):
                off.append(Block(term))  # two quick solves, where the joint one would iterate
            else:
                kept.append(block)
        return cls(tuple(kept), (*blocks, *off))

    @property
    def is_linear(self) -> bool:
        return not self.by_prox and all(map(is_quadratic, self.kept))

    def describe(self) -> str:
        how = "Newton's method" if not self.is_linear else "a linear solve"
        kept = f" with {listed(self.kept)}" if self.kept else ""
        step = f"the prox of {listed(self.kept)}" if self.by_prox else how + kept
        return f"a prox for {listed(self.split)} on split copies, and {step} for x"

    def update(self, rhos: Sequence[float], start: Start, scales: Scales) -> Update:
        """The step in x for these penalties, with any factorisation done now."""
        if self.by_prox:
            return self._by_prox(rhos)
        if not self.is_linear:
            return self._by_newton(rhos, scales)
        bends = [smooth_bend(block, block.forward(start.x)) for block in self.kept]
        bends += [Bend(block, rho) for block, rho in zip(self.split, rhos, strict=True)]
        solve = fixed_solver(bends, start.x, start.workspace.setdefault(Plan, {}))

        def update(x: Array, images: Sequence[Array], targets: Sequence[Array]) -> Array:
            # Solving for the change in x corrects the error of the last solve as well.
            slopes = [b.adjoint(b.term.gradient(b.forward(x))) for b in self.kept]
            for block, rho, image, target in zip(self.split, rhos, images, targets, strict=True):
                slopes.append(rho * block.adjoint(image - target))
            return x - solve(total(slopes))

        return update

    def centre(self, rhos: Sequence[float], targets: Sequence[Array]) -> Array:
        """The mean of the points that direct blocks map to their targets."""
        if len(targets) == 1:
            return self.split[0].backward(targets[0])
        parts = zip(self.split, rhos, targets, strict=True)
        return total(rho / sum(rhos) * block.backward(target) for block, rho, target in parts)

    def _by_prox(self, rhos: Sequence[float]) -> Update:
        (kept,) = self.kept

        def update(x: Array, images: Sequence[Array], targets: Sequence[Array]) -> Array:
            v = kept.forward(self.centre(rhos, targets))
            return kept.backward(kept.term.prox(v, 1 / sum(rhos)))

        return update

    def _by_newton(self, rhos: Sequence[float], scales: Scales) -> Update:
        newton = Newton(scales.length)

        def update(x: Array, images: Sequence[Array], targets: Sequence[Array]) -> Array:
            pieces: list[Piece] = [*map(Smooth, self.kept), *map(_Pull, self.split, rhos, targets)]
            sizes = [math.inf]
            for x, gradient in itertools.islice(newton.steps(pieces, x), 30):  # noqa: B020
                sizes.append(size := norm(gradient))
                at_round_off = min(sizes[:-1]) / 2 < size < math.sqrt(epsilon(x)) * scales.force
                if size <= 1e-4 * sizes[1] or at_round_off:
                    break
            return x

        return update


def _solves_alone(block: Block) -> bool:
    """Whether this is a large quadratic whose own prox is a direct solve."""
    operator = block.operator
    if block.direct or not is_quadratic(block):
        return False
    unknowns = math.prod(operator.input_shape)
    if supports(operator, SolvesNormal):
        return unknowns > FORMED_FROM_PRODUCTS
    rows = operator.output_shape[0]
    return supports(operator, HasColumns) and rows <= FORMED_FROM_ENTRIES < unknowns


@attrs.frozen(eq=False)
class _Pull:
    """y → (ρ/2)‖y − target‖²."""

    block: Block
    rho: float
    target: Array

    def slope(self, y: Array) -> Array:
        return self.rho * (y - self.target)

    def bend(self, y: Array, slope: Array) -> Bend:
        return Bend(self.block, self.rho)
