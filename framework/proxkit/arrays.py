"""The few array operations that every term and algorithm shares, for any array library."""

import math
import sys
from typing import Any, TypeAlias

import numpy as np

# The array API standard has no static type that NumPy and torch both satisfy.
Array: TypeAlias = Any
# A Python number or a 0-d array, which may live on a device until `float` is called on it.
Scalar: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]

_HOST_TYPES = (np.ndarray, np.generic, float, int)


def namespace(x: Array) -> Any:
    """The array API module that works on `x`."""
    if isinstance(x, _HOST_TYPES):
        return np  # conforms by itself, and the compatibility layer is slow to import
    import array_api_compat

    return array_api_compat.array_namespace(x)


def is_sparse(x: object) -> bool:
    """Whether `x` is a SciPy sparse array or matrix, without importing SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(x))


def is_host(x: Array) -> bool:
    """Whether `x` is a NumPy array or a plain number."""
    return isinstance(x, _HOST_TYPES)


def to_numpy(x: Array) -> Array:
    """`x` as a NumPy array, sharing memory when it is on the CPU."""
    return np.asarray(x) if is_host(x) else np.from_dlpack(x, device="cpu")


def like(values: Any, template: Array) -> Array:
    """`values` in the library, dtype and device of `template`."""
    if isinstance(template, np.ndarray):
        return np.asarray(values, dtype=template.dtype)
    return namespace(template).asarray(values, dtype=template.dtype, device=template.device)


def zeros(shape: Shape, template: Array) -> Array:
    """Zeros in the library, dtype and device of `template`."""
    return namespace(template).zeros(shape, dtype=template.dtype, device=template.device)


def copy(x: Array) -> Array:
    """An array with the same entries and memory of its own."""
    return namespace(x).asarray(x, copy=True)


def flatten(x: Array) -> Array:
    """The entries of `x` in row-major order."""
    return x if x.ndim == 1 else namespace(x).reshape(x, (-1,))


def dot(a: Array, b: Array) -> Scalar:
    """The inner product of two arrays of one shape."""
    if not isinstance(a, np.ndarray):
        return flatten(a) @ flatten(b)
    if a.ndim > 1 and a.flags.f_contiguous:
        return np.vdot(a.T, b.T)  # flattening by rows would copy
    return np.vdot(a, b)


def norm(x: Array) -> float:
    """The Euclidean norm of all entries."""
    return math.sqrt(float(dot(x, x)))


def largest(x: Array) -> float:
    """The largest absolute entry, or NaN if there is one."""
    xp = namespace(x)
    return float(xp.max(xp.abs(x)))


def epsilon(x: Array) -> float:
    """The relative round-off of `x`'s dtype."""
    return float(namespace(x).finfo(x.dtype).eps)


def noise_like(shape: Shape, template: Array, seed: int = 0) -> Array:
    """Repeatable standard normal entries, for probes that must not favour any direction."""
    return like(np.random.default_rng(seed).standard_normal(shape), template)
