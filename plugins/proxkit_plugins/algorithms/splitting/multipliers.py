"""The method of multipliers, which finishes what ADMM approaches slowly.

It minimises the augmented Lagrangian over x and every split at once, by Newton's method on the
Moreau envelopes. So ρ can grow large, and then each update of the duals gains several digits.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon, like, noise_like, norm
from proxkit.certificates.splitting_view import Scales, Splitting
from proxkit.terms.blocks import Block
from proxkit_plugins.algorithms.splitting.common import total
from proxkit_plugins.algorithms.splitting.hessians import Bend, envelope_bend
from proxkit_plugins.algorithms.splitting.newton import Newton, Piece, Smooth

_ROUNDS = 40
_STEPS_A_ROUND = 40
_FAILURES = 5


@attrs.frozen(eq=False)
class Envelope:
    """y → min over z of g(z) + ⟨dual, y − z⟩ + (ρ/2)‖y − z‖²."""

    block: Block
    dual: Array
    rho: float

    def split(self, y: Array) -> Array:
        return self.block.term.prox(y + self.dual / self.rho, 1 / self.rho)

    def extent(self, y: Array) -> float:
        """The size of the numbers that the prox's argument is made of."""
        offset = 0.0 if self.block.offset is None else norm(self.block.offset)
        return norm(y) + offset + norm(self.dual) / self.rho

    def slope(self, y: Array) -> Array:
        return self.dual + self.rho * (y - self.split(y))

    def bend(self, y: Array, slope: Array) -> Bend:
        return envelope_bend(self.block, y + self.dual / self.rho, self.split(y), self.rho)


@attrs.frozen(eq=False)
class Iterate:
    """The variables after a Newton step. Once `solved`, the duals start the next round."""

    x: Array
    images: list[Array]
    splits: list[Array]
    duals: list[Array]
    rhos: list[float]
    dual_residual: float
    solved: bool
    at_round_off: bool


def multiplier_steps(
    splitting: Splitting, scales: Scales, x: Array, duals: Sequence[Array], rhos: Sequence[float]
) -> Iterator[Iterate]:
    """A limited number of rounds from ADMM's variables; fewer if Newton's method is not working."""
    blocks = splitting.nonsmooth
    smooth: list[Piece] = [Smooth(block) for block in splitting.smooth]
    # Sizes are measured with each unknown scaled by its column's length.
    units = like(np.broadcast_to(_metric([*splitting.smooth, *blocks], x), x.shape) ** 0.5, x)
    newton = Newton(norm(units * (x - scales.cold)) or scales.length, units)
    probe = noise_like(tuple(x.shape), x)
    gains = [norm(block.apply(probe / units)) / norm(probe) or 1.0 for block in blocks]
    boost, ceiling, failures, last = 3.0, epsilon(x) ** -0.45, 0, math.inf
    for _ in range(_ROUNDS):
        given = zip(blocks, duals, rhos, strict=True)
        envelopes = [Envelope(block, dual, boost * rho) for block, dual, rho in given]
        points = ((at, slope / units) for at, slope in newton.steps([*smooth, *envelopes], x))
        taken = 0
        for now in _round(points, envelopes, gains, 0.1 / math.sqrt(max(boost, 1.0))):
            yield now
            x, duals, taken = now.x, now.duals, taken + 1
        if taken == 0:
            return
        parts = zip(now.images, now.splits, gains, strict=True)
        primal = math.hypot(*(norm(y - z) / gain for y, z, gain in parts))
        if not now.solved:
            failures, boost = failures + 1, boost / 3
            if failures > _FAILURES:
                return
        elif now.at_round_off:
            boost = max(boost / 10, 1e-3)  # ρ multiplies the round-off in the duals
        elif primal > last / 30:
            boost = min(boost * (10 if taken <= 4 else 4), ceiling)
        last = primal


def _round(
    points: Iterator[tuple[Array, Array]],
    envelopes: Sequence[Envelope],
    gains: Sequence[float],
    share: float,
) -> Iterator[Iterate]:
    """Newton steps until the gradient is this share of the change in the duals, or is noise."""
    rhos, smallest = [envelope.rho for envelope in envelopes], math.inf
    for taken, (x, gradient) in enumerate(itertools.islice(points, _STEPS_A_ROUND)):
        size = norm(gradient)
        if not math.isfinite(size):
            return
        images = [envelope.block.forward(x) for envelope in envelopes]
        splits = [envelope.split(y) for envelope, y in zip(envelopes, images, strict=True)]
        changes = [rho * (y - z) for rho, y, z in zip(rhos, images, splits, strict=True)]
        duals = [e.dual + change for e, change in zip(envelopes, changes, strict=True)]
        change = math.hypot(*(gain * norm(c) for gain, c in zip(gains, changes, strict=True)))
        parts = zip(envelopes, gains, images, strict=True)
        noise = 10 * epsilon(x) * sum(e.rho * gain * e.extent(y) for e, gain, y in parts)
        solved = size <= share * change or smallest / 2 <= size <= noise
        yield Iterate(x, images, splits, duals, rhos, size, solved, max(size, change / 10) <= noise)
        if solved and taken:
            return
        smallest = min(smallest, size)


def _metric(blocks: Sequence[Block], x: Array) -> Array:
    """The squared lengths of the stored maps' columns, each map counting alike."""
    bends = [Bend(block, 1.0) for block in blocks]
    diagonals = [bend.diagonal(x) for bend in bends if bend.is_stored(x)]
    if not diagonals:
        return 1.0
    metric = total(diagonal / (diagonal.mean() or 1.0) for diagonal in diagonals)
    metric = np.where(metric > 0, metric, 1.0)
    return metric / metric.mean()
