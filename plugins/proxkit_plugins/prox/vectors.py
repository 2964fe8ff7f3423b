"""Whole-array operations that the proxes share, safe at any scale and in single precision."""

import math
from typing import Any

import numpy as np

from proxkit import arrays
from proxkit.arrays import (
    Array,
    detached,
    dot,
    epsilon,
    flatten,
    largest,
    like,
    namespace,
    to_numpy,
    untracked,
)
from proxkit.errors import InputError
from proxkit.validate import as_array, as_floats

DOUBLE_EPSILON = 2.0**-52
_DOUBLE = np.dtype(np.float64)


def floats(v: Any) -> Array:
    """The argument of a prox, which someone calling it by hand may give as a list or integers."""
    return v if type(v) is np.ndarray and v.dtype is _DOUBLE else as_floats("v", v)


def double(x: Array) -> Array:
    """`x` in double precision, copied only if it must be."""
    if x.dtype is _DOUBLE:
        return x
    xp = namespace(x)
    return xp.astype(x, xp.float64, copy=False)


def flat_doubles(x: Array) -> Array:
    """The entries of `x` as a vector in double precision."""
    return x if x.ndim == 1 and x.dtype is _DOUBLE else double(flatten(untracked(x)))


def host_doubles(x: Array) -> Array:
    """The entries of `x` as a contiguous NumPy vector in double precision."""
    return (x if x.dtype is _DOUBLE else to_numpy(double(x))).ravel()


def shaped_like(entries: Array, v: Array) -> Array:
    """A result in the library, dtype and shape of the argument that it came from."""
    if not (entries.dtype is v.dtype is _DOUBLE):
        entries = like(entries, v)
    if isinstance(entries, np.ndarray):
        return entries if entries.ndim == v.ndim == 1 else entries.reshape(v.shape)
    return namespace(v).reshape(entries, v.shape)


def copy(x: Array) -> Array:
    return x.copy() if isinstance(x, np.ndarray) else arrays.copy(x)


def count(x: Array) -> int:
    """The number of entries."""
    return math.prod(x.shape)


def total(x: Array) -> float:
    """The sum of all entries, accumulated in double precision."""
    if isinstance(x, np.ndarray):
        return float(np.add.reduce(x, None, _DOUBLE))
    return float(namespace(x).sum(double(untracked(x))))


def count_true(mask: Array) -> int:
    if isinstance(mask, np.ndarray):
        return int(np.count_nonzero(mask))
    return int(namespace(mask).count_nonzero(mask))


def length(x: Array) -> float:
    """The Euclidean norm, even where the squares of the entries overflow or vanish."""
    x = flat_doubles(x)  # `vdot` would copy a column-major matrix twice
    square = float(dot(x, x))
    if 1e-280 < square < math.inf:
        return math.sqrt(square)
    peak = largest(x) if count(x) else 0.0
    return peak * length(x / peak) if 0 < peak < math.inf else peak


def resized(v: Array, old_length: float, new_length: float) -> Array:
    """A nonzero `v` with another length."""
    factor = new_length / old_length
    if 1e-30 < factor < 1e30:
        return v * factor
    return like(double(v) / old_length * new_length, v)


def kth_largest(x: Array, k: int) -> float:
    """The k-th largest entry of a vector, counting from 1. In linear time on the host."""
    position = x.shape[0] - k
    if not isinstance(x, np.ndarray):
        return float(namespace(x).sort(detached(x))[position])
    x = x.copy()
    x.partition(position)
    return float(x[position])


def top_mask(x: Array, k: int) -> Array:
    """Marks exactly the k largest entries of a vector. Of equal entries the first are taken."""
    cut = kth_largest(x, k)
    chosen = x >= cut
    if count_true(chosen) <= k:
        return chosen
    xp, above, tied = namespace(x), x > cut, x == cut
    rank = xp.cumulative_sum(xp.astype(tied, xp.int64))
    return above | (tied & (rank <= k - count_true(above)))


def indicated(mask: Array, v: Array) -> Array:
    """Ones where a flat mask holds and zeros elsewhere, in the dtype and shape of `v`."""
    return shaped_like(namespace(v).astype(mask, v.dtype), v)


def spike(position: int, height: float, v: Array) -> Array:
    """An array like `v` that is zero except at one flat position."""
    entries = namespace(v).zeros(count(v), dtype=v.dtype, device=v.device)
    entries[position] = height
    return shaped_like(entries, v)


def signed_spike(height: float, v: Array) -> Array:
    """A spike where |v| is largest, with the sign of v there."""
    entries = flatten(v)
    position = int(namespace(v).argmax(abs(entries)))
    return spike(position, -height if entries[position] < 0 else height, v)


def round_off(x: Array) -> float:
    """The relative error allowed in a condition that would be exact without rounding."""
    return max(128 * epsilon(x), 1e-11, 8 * DOUBLE_EPSILON * count(x))


def as_direction(direction: Any) -> Array:
    """The argument of an oracle, which must be finite."""
    direction = floats(direction)
    if math.isfinite(dot(direction, direction)):
        return direction
    return as_array("direction", direction)


def require_entries(name: str, needed: float, x: Array) -> None:
    """Refuse a variable with fewer entries than a parameter calls for."""
    if needed > count(x) * (1 + 4 * DOUBLE_EPSILON):
        raise InputError(f"{name} is {needed:g}, but the variable has only {count(x)} entries.")
