"""The level at which to cut a vector so that what lies above it has a given sum.

A level comes as an entry of the vector and an offset from it. Subtracting the two in turn keeps
the sum exact to round-off, however large the entries are beside it.
"""

import math

import numpy as np

from proxkit.arrays import Array, namespace
from proxkit_plugins.prox.arithmetic import clip
from proxkit_plugins.prox.vectors import DOUBLE_EPSILON, count_true, kth_largest, total

# Up to this many entries, one sort is faster than several passes.
_SORTED = 1024
_RANKS = np.arange(1.0, _SORTED + 1)


def level(x: Array, mass: float) -> tuple[float, float]:
    """The entry and offset of θ with Σ max(xᵢ − θ, 0) = mass, for a vector of doubles.

    Expected linear time: any subset's level bounds θ from below, which discards most entries.
    """
    if x.shape[0] <= _SORTED:
        return _level_by_sorting(x, mass)
    top = float(namespace(x).max(x))
    if mass == 0 or not math.isfinite(top):
        return top, 0.0
    # A sample, given more than its share of the mass, nearly always guesses a little low.
    stride = x.shape[0] // _SORTED + 1
    guess = max(sum(_level_by_sorting(x[::stride], 2 * mass / stride)), top - mass)
    offset = _offset_below(_at_least(x, guess) - top, mass)
    if offset < guess - top and guess > top - mass:
        offset = _offset_below(_at_least(x, top + offset) - top, mass)
    return top, offset


def _offset_below(drops: Array, mass: float) -> float:
    """The level of entries whose largest is zero, by Michelot's method."""
    while drops.shape[0] > _SORTED:
        offset: float = (total(drops) - mass) / drops.shape[0]
        rest = _at_least(drops, offset)
        if rest is drops:
            return offset
        drops = rest
    return _level_by_sorting(drops, mass)[1]


def _at_least(x: Array, bound: float) -> Array:
    mask = x >= bound
    if count_true(mask) == x.shape[0]:
        return x
    return x.compress(mask) if isinstance(x, np.ndarray) else x[mask]


def _level_by_sorting(x: Array, mass: float) -> tuple[float, float]:
    if not isinstance(x, np.ndarray):
        xp = namespace(x)
        x = xp.sort(x, descending=True)
        ranks = xp.arange(1, x.shape[0] + 1, dtype=x.dtype, device=x.device)
        return float(x[0]), float(xp.max((xp.cumulative_sum(x - x[0]) - mass) / ranks))
    x = x.copy()
    x.sort()
    top = x.item(-1)
    drops = x[::-1] - top
    drops[0] = -mass
    offsets = np.add.accumulate(drops) / _RANKS[: len(x)]
    return top, offsets.item(offsets.argmax())


def capped_level(x: Array, mass: float, cap: float) -> tuple[float, float]:
    """The entry and offset of θ with Σ clip(xᵢ − θ, 0, cap) = mass, for a vector of doubles.

    Selection brackets θ to within `cap`, and a safeguarded Newton search finds its linear piece.
    """
    if mass == 0:
        return kth_largest(x, 1), 0.0
    cap = min(cap, mass)
    needed = min(math.ceil(mass / cap), x.shape[0])
    pivot = kth_largest(x, needed)
    if not math.isfinite(pivot):
        return pivot, 0.0
    x = _at_least(x, pivot - cap) - pivot
    low, high, offset = -cap, 0.0, -cap / 2
    for _ in range(200):
        shares = clip(x - offset, 0.0, cap)
        excess = total(shares) - mass
        moving = count_true(shares > 0) - count_true(shares >= cap)
        if abs(excess) <= 8 * DOUBLE_EPSILON * mass:
            break
        low, high = (offset, high) if excess > 0 else (low, offset)
        newton = offset + excess / max(moving, 1)
        if newton == offset or high - low <= DOUBLE_EPSILON * abs(low):
            break
        offset = newton if low < newton < high else (low + high) / 2
    return pivot, offset
