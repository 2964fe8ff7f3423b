"""Total variation along one axis, by dynamic programming (Johnson, 2013)."""

import math

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, dot, largest, namespace
from proxkit.compiled import in_place_kernel
from proxkit.terms.forwarding import only_if
from proxkit.validate import as_nonnegative, checked
from proxkit_plugins.prox.arithmetic import soft
from proxkit_plugins.prox.bases import Norm
from proxkit_plugins.prox.vectors import copy, double, floats, host_doubles, round_off, shaped_like

_ONE = np.uint64(1)


@in_place_kernel
def _denoise(signals: Array, threshold: float, result: Array, work: Array) -> None:
    """Write the prox of each run of n ≥ 2 entries to `result`, given 5n entries of `work`.

    The least cost of the entries so far, as a function of the latest, has a piecewise linear
    derivative. Passing to the next entry clips it to ±lam, which drops knots at each end and adds
    one there. A knot is added once and dropped once, so the time is linear in the worst case.

    A knot is held as its change of slope, `bends`, and that times its position, `moments`. This
    keeps divisions out of the chain from one entry to the next.
    """
    n = len(work) // 5
    moments, bends, ceilings = work[: 2 * n], work[2 * n : 4 * n], work[4 * n :]
    for row in range(len(signals) // n):
        y, x = signals[row * n : row * n + n], result[row * n : row * n + n]
        # Heights are measured from the first entry, so that an offset costs no precision.
        base, lam = y[0], 0.0
        for i in range(n):
            lam += 2 * abs(y[i] - base)  # past this sum, any threshold gives the same constant
            if lam >= threshold:
                lam = threshold
                break
        left, right = np.uint64(n - 1), np.uint64(n)  # unsigned, which spares a test for wrapping
        x[0], ceilings[0] = -lam, lam
        moments[left], bends[left], moments[right], bends[right] = -lam, 1.0, -lam, -1.0
        for i in range(1, n):
            # x holds each entry's floor for now, and the last entry's final value.
            height = y[i] - base
            target = height + (lam if i == n - 1 else 0.0)
            slope, low = 1.0, target
            while (slope * moments[left] - low * bends[left]) * bends[left] < 0:
                slope += bends[left]
                low += moments[left]
                left += _ONE
                if left > right:
                    low = target - 2 * lam  # the same but for round-off, which would pile up
                    break
            left -= _ONE
            moments[left], bends[left], x[i] = low, slope, low / slope
            slope, high = 1.0, height
            while (
                right > left and (slope * moments[right] - high * bends[right]) * bends[right] > 0
            ):
                slope -= bends[right]
                high -= moments[right]
                right -= _ONE
            high = high if right > left else low + 2 * lam
            right += _ONE
            moments[right], bends[right], ceilings[i] = -high, -slope, high / slope
        latest = x[n - 1]
        for i in range(n - 1, -1, -1):
            latest = max(min(latest, ceilings[i]), x[i])
            x[i] = base + latest


@attrs.frozen
class TV1D(Norm):
    """lam · Σ |xᵢ₊₁ − xᵢ| along the last axis."""

    lam: float = checked(as_nonnegative)

    def value(self, x: Array) -> Scalar:
        x = floats(x)
        return self.lam * namespace(x).sum(abs(x[..., 1:] - x[..., :-1]))

    def prox(self, v: Array, step: float) -> Array:
        v, threshold = floats(v), float(step) * self.lam
        n = v.shape[-1]
        if threshold == 0 or n < 2:
            return copy(v)
        signals = host_doubles(v)
        result = np.empty(signals.size)
        _denoise(signals, threshold, result, np.empty(5 * n), steps=4 * signals.size)
        return shaped_like(result, v)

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


@attrs.frozen
class SparseTV1D:
    """lam · Σ |xᵢ₊₁ − xᵢ| + sparsity · ‖x‖₁."""

    lam: float = checked(as_nonnegative)
    sparsity: float = checked(as_nonnegative)

    def value(self, x: Array) -> Scalar:
        return TV1D(self.lam).value(x) + self.sparsity * namespace(x).sum(abs(x))

    def prox(self, v: Array, step: float) -> Array:
        # Shrinking keeps ties and order, so it can follow the fusing (Friedman et al., 2007).
        return soft(TV1D(self.lam).prox(v, step), float(step) * self.sparsity)

    def subgradient(self, x: Array) -> Array:
        return TV1D(self.lam).subgradient(x) + self.sparsity * namespace(x).sign(x)

    @only_if(lambda self: self.sparsity > 0)
    def dual_norm(self, u: Array) -> Scalar:
        """The least step whose prox of u is zero, to which Dinkelbach's method rises."""
        u = rest = double(u)
        step = 0.0
        while (size := float(self.value(rest))) > 0 and (
            ratio := float(dot(u, rest)) / size
        ) > step:
            step, rest = ratio, self.prox(u, ratio)
        return step + largest(rest) / self.sparsity  # what round-off leaves must still be covered
