"""The few array operations that every term and algorithm shares, for any array library."""

import math
import sys
from typing import Any, TypeAlias

import numpy as np

from proxkit.errors import InputError

# The array API standard has no static type that NumPy and torch both satisfy.
Array: TypeAlias = Any
# A Python number or a 0-d array, which may live on a device until `float` is called on it.
Scalar: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]

_HOST_TYPES = (np.ndarray, np.generic, float, int)
_DOUBLE = np.dtype(np.float64)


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


def densified(x: Any) -> Array:
    """A SciPy sparse matrix as a NumPy array. Anything else is left as it is."""
    return x.toarray() if is_sparse(x) else x


def is_host(x: Array) -> bool:
    """Whether `x` is a NumPy array or a plain number."""
    return isinstance(x, _HOST_TYPES)


def is_foreign(x: object) -> bool:
    """Whether `x` is an array of a library other than NumPy."""
    return not isinstance(x, np.ndarray) and hasattr(type(x), "__dlpack__") and hasattr(x, "device")


def is_tensor(x: object) -> bool:
    """Whether `x` is a torch tensor, without importing torch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def is_tracked(x: object) -> bool:
    """Whether `x` is a tensor that requires gradients."""
    return getattr(x, "requires_grad", False) is True


def detached(x: Array) -> Array:
    """`x` without its graph, for a look at its entries that no result depends on."""
    return x.detach() if is_tracked(x) else x


def untracked(x: Array) -> Array:
    """`x`, on its way into code that autograd cannot follow. It must not need a gradient."""
    if is_tracked(x) and sys.modules["torch"].is_grad_enabled():
        raise InputError(
            f"A tensor of shape {tuple(x.shape)} requires gradients, but goes into a computation "
            "that cannot give them. Detach it."
        )
    return detached(x)


def to_numpy(x: Array) -> Array:
    """`x` as a NumPy array, sharing memory when it is on the CPU."""
    if isinstance(x, _HOST_TYPES):
        return np.asarray(x)
    return untracked(x).numpy(force=True) if is_tensor(x) else np.from_dlpack(x, device="cpu")


def same_device(name: str, array: Array, other_name: str, other: Array) -> None:
    """Refuse two arrays on different devices. NumPy's count as being on the CPU."""
    first, second = str(array.device), str(other.device)
    if first != second and not ("cpu" in first.lower() and "cpu" in second.lower()):
        where = f"{name} is on the device {first}, but {other_name} is on {second}"
        raise InputError(f"Mixed devices: {where}. Move them to one device.")


def like(values: Any, template: Array) -> Array:
    """`values` in the library, dtype and device of `template`. A tensor keeps its graph."""
    if isinstance(template, np.ndarray):
        try:
            return np.asarray(values, dtype=template.dtype)
        except (RuntimeError, TypeError):
            if not is_foreign(values):
                raise
            same_device("an array", values, "the data", template)
            return values.float() if template.dtype == np.float32 else values.double()
    if is_foreign(values) and values.ndim:
        same_device("an array", values, "the data", template)
    if is_tensor(values) and is_tensor(template):
        return values.to(template)
    if isinstance(values, np.ndarray) and not values.flags.carray:
        values = values.copy()  # torch shares neither a read-only nor a reversed array
    return namespace(template).asarray(values, dtype=template.dtype, device=template.device)


def zeros(shape: Shape, template: Array) -> Array:
    """Zeros in the library, dtype and device of `template`."""
    return namespace(template).zeros(shape, dtype=template.dtype, device=template.device)


def copy(x: Array) -> Array:
    """An array with the same entries and memory of its own."""
    if isinstance(x, np.ndarray):
        return x.copy("K")
    return x.clone() if is_tensor(x) else namespace(x).asarray(x, copy=True)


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
    if type(x) is np.ndarray:
        return float(np.maximum.reduce(abs(x), None))
    xp = namespace(x)
    return float(xp.max(xp.abs(x)))


def summed(x: Array, axes: tuple[int, ...] | None = None) -> Array:
    """The sum along some axes or all, without the microseconds that `np.sum` spends in Python."""
    return np.add.reduce(x, axes) if type(x) is np.ndarray else namespace(x).sum(x, axis=axes)


def clip(x: Array, low: Array | float, high: Array | float) -> Array:
    """The nearest entries between two bounds."""
    has_numbers = isinstance(low, float) and isinstance(high, float)
    if isinstance(x, np.ndarray):
        return x.clip(low, high) if has_numbers else np.minimum(np.maximum(x, low), high)
    if has_numbers and isinstance(x, float):
        return min(max(x, low), high)
    return namespace(x).clip(x, low, high)


def positive_part(x: Array) -> Array:
    """max(x, 0) for each entry."""
    if isinstance(x, np.ndarray):
        # `clip` is slower to call, but only it is vectorised against a single number.
        return x.clip(0.0, math.inf) if x.size > 1000 else np.maximum(x, 0.0)
    return max(x, 0.0) if isinstance(x, float) else namespace(x).clip(x, min=0.0)


def epsilon(x: Array) -> float:
    """The relative round-off of `x`'s dtype."""
    if type(x) is np.ndarray and x.dtype is _DOUBLE:
        return sys.float_info.epsilon
    return float(namespace(x).finfo(x.dtype).eps)


def noise_like(shape: Shape, template: Array, seed: int = 0) -> Array:
    """Repeatable standard normal entries, for probes that must not favour any direction."""
    return like(np.random.default_rng(seed).standard_normal(shape), template)
