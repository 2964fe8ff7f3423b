"""Terms whose prox pools adjacent violators: the monotone cone and the sorted ℓ1 norm."""

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape, detached, flatten, largest, namespace, to_numpy
from proxkit.errors import InputError
from proxkit.validate import as_flag, as_nonnegative, as_weights, checked, refuse_entries
from proxkit_plugins.prox.bases import ConvexSet, Norm, barred_unless
from proxkit_plugins.prox.vectors import count, double, floats, host_doubles, round_off, shaped_like


def _pooled(y: Array, increasing: bool) -> Array:
    from scipy.optimize import isotonic_regression

    return isotonic_regression(y, increasing=increasing).x


@attrs.frozen
class Monotone(ConvexSet):
    """The indicator of x₀ ≤ x₁ ≤ … along the last axis, or of the reverse unless `increasing`."""

    increasing: bool = checked(as_flag, True)

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        rows = host_doubles(v).reshape(-1, v.shape[-1])
        return shaped_like(np.stack([_pooled(row, self.increasing) for row in rows]), v)

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        x = floats(x)
        rising = to_numpy(x if self.increasing else -x)
        fall = np.maximum.accumulate(rising, axis=-1) - rising
        return largest(fall) <= tol * largest(x)

    def conjugate(self, u: Array) -> Scalar:
        xp = namespace(u)
        sums = xp.cumulative_sum(double(u if self.increasing else -u), axis=-1)
        slack = round_off(u) * xp.sum(abs(double(u)), axis=-1, keepdims=True)
        return barred_unless(xp.all(sums >= -slack) and xp.all(sums[..., -1:] <= slack))


@attrs.frozen(eq=False)
class Slope(Norm):
    """lam · Σ wᵢ · (the i-th largest |x|), for weights that never rise."""

    weights: Array = checked(as_weights)
    lam: float = checked(as_nonnegative, 1.0)

    def __attrs_post_init__(self) -> None:
        weights = to_numpy(detached(self.weights))
        if weights.ndim != 1:
            raise InputError(f"weights must be a vector, but its shape is {weights.shape}.")
        rises = np.diff(weights, prepend=weights[0]) > 0
        refuse_entries("weights", weights, rises, "at most the weight before it")

    @property
    def default_shape(self) -> Shape:
        return tuple(self.weights.shape)

    def _weights_for(self, x: Array) -> Array:
        if count(x) != self.weights.shape[0]:
            sizes = f"{self.weights.shape[0]} entries, but the variable has {count(x)}"
            raise InputError(f"weights has {sizes}.")
        return host_doubles(self.weights)

    def value(self, x: Array) -> Scalar:
        x = floats(x)
        return self.lam * float(self._weights_for(x) @ _falling_sizes(x))

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        entries = host_doubles(v)
        thresholds, sizes = float(step) * self.lam * self._weights_for(v), abs(entries)
        order = np.flatnonzero(~(sizes <= thresholds[-1]))  # the rest become zero unsorted
        order = order[np.argsort(-sizes[order])]
        result = np.zeros_like(entries)
        if len(order):
            result[order] = _pooled(sizes[order] - thresholds[: len(order)], False).clip(0)
        return shaped_like(np.copysign(result, entries), v)

    def subgradient(self, x: Array) -> Array:
        entries = to_numpy(flatten(x))
        slopes = np.empty(len(entries))
        slopes[np.argsort(-abs(entries))] = self.lam * self._weights_for(x)
        return shaped_like(slopes * np.sign(entries), x)

    def unit_dual_norm(self, u: Array) -> float:
        weights = self._weights_for(u)
        return float(np.max(_falling_sizes(u).cumsum() / weights.cumsum())) if weights[0] else 0.0

    def unpenalised(self, shape: Shape) -> Array:
        return np.full(shape, self.lam * float(self.weights[0]) == 0)


def _falling_sizes(x: Array) -> Array:
    return np.sort(abs(host_doubles(x)))[::-1]
