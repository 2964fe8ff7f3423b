"""A damped semismooth Newton method for a sum of differentiable blocks."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import attrs

from proxkit.arrays import Array, dot, norm
from proxkit.terms.blocks import Block
from proxkit_plugins.algorithms.splitting.common import may_be_infinite, total
from proxkit_plugins.algorithms.splitting.hessians import Bend, smooth_bend
from proxkit_plugins.algorithms.splitting.systems import changing_solver


class Piece(Protocol):
    """A differentiable function of y = A x + offset."""

    @property
    def block(self) -> Block: ...
    def slope(self, y: Array) -> Array: ...
    def bend(self, y: Array, slope: Array) -> Bend: ...


@attrs.frozen(eq=False)
class Smooth:
    """A smooth term, whose slope is NaN outside its domain."""

    block: Block

    def slope(self, y: Array) -> Array:
        term = self.block.term
        outside = may_be_infinite(term) and not math.isfinite(term.value(y))
        return math.nan * y if outside else term.gradient(y)

    def bend(self, y: Array, slope: Array) -> Bend:
        return smooth_bend(self.block, y)


def gradient_of(pieces: Sequence[Piece], slopes: Sequence[Array]) -> Array:
    return total(piece.block.adjoint(slope) for piece, slope in zip(pieces, slopes, strict=True))


@attrs.define
class Newton:
    """Where the Hessian is singular, damping keeps a step within about `length`.

    That length is of `units` · x, so that it can allow for columns of uneven lengths.
    """

    length: float
    units: Array = 1.0
    _damping: float = 0.1

    def steps(self, pieces: Sequence[Piece], x: Array) -> Iterator[tuple[Array, Array]]:
        """x and its gradient, at the start and after each step, until no step helps."""
        ys = [piece.block.forward(x) for piece in pieces]
        slopes = [piece.slope(y) for piece, y in zip(pieces, ys, strict=True)]
        while True:
            gradient = gradient_of(pieces, slopes)
            yield x, gradient
            if not 0 < norm(gradient) < math.inf:
                return
            bends = [p.bend(y, slope) for p, y, slope in zip(pieces, ys, slopes, strict=True)]
            direction = self._direction(bends, x, gradient)
            moves = [piece.block.apply(direction) for piece in pieces]

            def slope_at(step: float, ys: list[Array] = ys, moves: list[Array] = moves) -> float:
                slopes[:] = (
                    p.slope(y + step * d) for p, y, d in zip(pieces, ys, moves, strict=True)
                )
                return sum(float(dot(slope, d)) for slope, d in zip(slopes, moves, strict=True))

            step = _line_search(slope_at, float(dot(gradient, direction)))
            if step == 0:
                return
            self._damping = min(max(self._damping * (0.25 if step == 1 else 2), 1e-8), 10)
            x, ys = x + step * direction, [y + step * d for y, d in zip(ys, moves, strict=True)]

    def _direction(self, bends: list[Bend], x: Array, gradient: Array) -> Array:
        shift = self._damping * norm(gradient / self.units) / self.length * self.units**2
        direction = -changing_solver([*bends, Bend(Block(None), shift)], x)(gradient)
        return direction if norm(direction) else -gradient / shift


def _line_search(slope_at: Callable[[float], float], first: float) -> float:
    """A step in (0, 1] near the minimum along a line, or zero. It is the last one tried.

    Only slopes are used, since near a solution the values differ by less than their round-off.
    """
    if not first < 0:
        return 0.0
    step, low, low_slope, high, high_slope = 1.0, 0.0, first, 1.0, math.nan
    for trial in range(30):
        slope = slope_at(step)
        if slope <= -0.01 * first and (trial == 0 or slope >= 0.2 * first):
            return step
        if slope < 0:
            low, low_slope = step, slope
        else:
            high, high_slope = step, slope
        share = low_slope / (low_slope - high_slope)
        if trial % 3 == 2 or not 0 < share < 1:  # the secant alone creeps along a kinked slope
            share = 0.5
        step = low + share * (high - low)
    return low if low > 0 and slope_at(low) < 0 else 0.0
