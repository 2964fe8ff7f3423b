"""Total variation along one axis, by dynamic programming (Johnson, 2013)."""

import math

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, largest, namespace, to_numpy
from proxkit.compiled import kernel
from proxkit.validate import as_nonnegative, checked
from proxkit_plugins.prox.bases import Norm
from proxkit_plugins.prox.vectors import copy, double, floats, round_off, shaped_like

_ONE = np.uint64(1)


@kernel
def _denoise(signals: Array, n: int, threshold: float) -> Array:
    """The prox of each run of n ≥ 2 entries.

    The least cost of the entries so far, as a function of the latest, has a piecewise linear
    derivative. Passing to the next entry clips it to ±lam, which drops knots at each end and adds
    one there. A knot is added once and dropped once, so the time is linear in the worst case.
    """
    result = np.empty(len(signals))
    work = np.empty(5 * n)
    knots, bends, ceilings = work[: 2 * n], work[2 * n : 4 * n], work[4 * n :]
    for first in range(0, len(signals), n):
        y, x = signals[first : first + n], result[first : first + n]
        # Heights are measured from the first entry, so that an offset costs no precision.
        base, lam = y[0], 0.0
        for i in range(n):
            lam += 2 * abs(y[i] - base)  # past this sum, any threshold gives the same constant
            if lam >= threshold:
                lam = threshold
                break
        left, right = np.uint64(n - 1), np.uint64(n)  # unsigned, which spares a test for wrapping
        x[0] = knots[left] = -lam
        ceilings[0] = knots[right] = lam
        bends[left], bends[right] = 1.0, -1.0
        for i in range(1, n):
            # x holds each entry's floor for now, and the last entry's final value.
            height = y[i] - base
            target = height + (lam if i == n - 1 else 0.0)
            slope, offset = 1.0, target
            while left <= right and slope * knots[left] < offset:
                slope += bends[left]
                offset += bends[left] * knots[left]
                left += _ONE
            # Past the last knot the line is known, so round-off need not be carried along.
            low = offset if left <= right else target - 2 * lam
            left -= _ONE
            x[i] = knots[left] = low / slope
            bends[left] = slope
            slope, offset = 1.0, height
            while right > left and slope * knots[right] > offset:
                slope -= bends[right]
                offset -= bends[right] * knots[right]
                right -= _ONE
            high = offset if right > left else low + 2 * lam
            right += _ONE
            ceilings[i] = knots[right] = high / slope
            bends[right] = -slope
        latest = x[n - 1]
        for i in range(n - 1, -1, -1):
            latest = max(min(latest, ceilings[i]), x[i])
            x[i] = base + latest
    return result


@attrs.frozen
class TV1D(Norm):
    """lam · Σ |xᵢ₊₁ − xᵢ| along the last axis."""

    lam: float = checked(as_nonnegative)

    def value(self, x: Array) -> Scalar:
        x = floats(x)
        return self.lam * namespace(x).sum(abs(x[..., 1:] - x[..., :-1]))

    def prox(self, v: Array, step: float) -> Array:
        v, threshold = floats(v), float(step) * self.lam
        if threshold == 0 or v.shape[-1] < 2:
            return copy(v)
        signals = to_numpy(double(v)).ravel()
        return shaped_like(_denoise(signals, v.shape[-1], threshold, steps=4 * len(signals)), v)

    def subgradient(self, x: Array) -> Array:
        xp = namespace(x)
        signs, end = xp.sign(x[..., 1:] - x[..., :-1]), xp.zeros_like(x[..., :1])
        return self.lam * (xp.concat([end, signs], axis=-1) - xp.concat([signs, end], axis=-1))

    def unit_dual_norm(self, u: Array) -> float:
        xp = namespace(u)
        sums = xp.cumulative_sum(double(u), axis=-1)
        # Constants cost nothing, so a dual point must be orthogonal to them.
        balanced = abs(sums[..., -1]) <= round_off(u) * xp.sum(abs(double(u)), axis=-1)
        return largest(sums) if xp.all(balanced) else math.inf
