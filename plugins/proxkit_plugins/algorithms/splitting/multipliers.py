"""The method of multipliers, which finishes what ADMM approaches slowly.

It minimises the augmented Lagrangian over x and every split at once, by Newton's method on the
Moreau envelopes. So ρ can grow large, and then each update of the duals gains several digits.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon, norm
from proxkit.certificates.splitting_view import Scales, Splitting
from proxkit.terms.blocks import Block
from proxkit_plugins.algorithms.splitting.common import total
from proxkit_plugins.algorithms.splitting.hessians import Bend, envelope_bend
from proxkit_plugins.algorithms.splitting.newton import Newton, Piece, Smooth

_ROUNDS = 40
_STEPS_A_ROUND = 40


@attrs.frozen(eq=False)
class Envelope:
    """y → min over z of g(z) + ⟨dual, y − z⟩ + (ρ/2)‖y − z‖²."""

    block: Block
    dual: Array
    rho: float

    def split(self, y: Array) -> Array:
        return self.block.term.prox(y + self.dual / self.rho, 1 / self.rho)

    def slope(self, y: Array) -> Array:
        return self.dual + self.rho * (y - self.split(y))

    def bend(self, y: Array, slope: Array) -> Bend:
        return envelope_bend(self.block, y + self.dual / self.rho, self.split(y), self.rho)


@attrs.frozen(eq=False)
class Round:
    """The variables after one update of the duals."""

    x: Array
    images: list[Array]
    splits: list[Array]
    duals: list[Array]
    rhos: list[float]
    dual_residual: float


def multiplier_rounds(
    splitting: Splitting, scales: Scales, x: Array, duals: Sequence[Array], rhos: Sequence[float]
) -> Iterator[Round]:
    """A limited number of rounds from ADMM's variables; fewer if Newton's method is not working."""
    blocks = splitting.nonsmooth
    smooth: list[Piece] = [Smooth(block) for block in splitting.smooth]
    length = norm(x - scales.cold) or scales.length
    newton = Newton(length, _metric([*splitting.smooth, *blocks], x))
    boost, ceiling, failures, last = 3.0, epsilon(x) ** -0.45, 0, math.inf
    for _ in range(_ROUNDS):
        given = zip(blocks, duals, rhos, strict=True)
        envelopes = [Envelope(block, dual, boost * rho) for block, dual, rho in given]
        smallest, steps = math.inf, newton.steps([*smooth, *envelopes], x)
        for taken, (x, gradient) in enumerate(itertools.islice(steps, _STEPS_A_ROUND + 1)):
            images = [block.forward(x) for block in blocks]
            splits = [envelope.split(y) for envelope, y in zip(envelopes, images, strict=True)]
            misses = [norm(y - z) for y, z in zip(images, splits, strict=True)]
            weighted = list(zip(envelopes, scales.gains, misses, strict=True))
            change = math.hypot(*(e.rho * gain * miss for e, gain, miss in weighted))
            noise = epsilon(x) * norm(x) * sum(e.rho * gain**2 for e, gain, _ in weighted)
            size = norm(gradient)
            solved = size <= 0.1 * change / math.sqrt(boost) or smallest / 2 <= size <= 10 * noise
            if solved and taken:
                break
            smallest = min(smallest, size)
        if not math.isfinite(size):
            return
        duals = [
            e.dual + e.rho * (y - z) for e, y, z in zip(envelopes, images, splits, strict=True)
        ]
        yield Round(x, images, splits, duals, [e.rho for e in envelopes], size)
        primal = math.hypot(*(miss / gain for _, gain, miss in weighted))
        if not solved:
            failures, boost = failures + 1, max(boost / 3, 1.0)
            if failures > 5:
                return
        elif size <= 10 * noise and change <= 100 * noise:
            boost = max(boost / 10, 1.0)  # ρ multiplies the round-off in the duals
        elif primal > last / 30:
            boost = min(boost * (10 if taken <= 3 else 4), ceiling)
        last = primal


def _metric(blocks: Sequence[Block], x: Array) -> Array:
    """The squared lengths of the stored maps' columns, each map counting alike."""
    bends = [Bend(block, 1.0) for block in blocks]
    diagonals = [bend.diagonal(x) for bend in bends if bend.is_stored(x)]
    if not diagonals:
        return 1.0
    metric = total(diagonal / (diagonal.mean() or 1.0) for diagonal in diagonals)
    metric = np.where(metric > 0, metric, 1.0)
    return metric / metric.mean()
