"""Arithmetic that reads the same on a float, in a compiled loop and on an array of any library.

A formula written with these serves as both the vectorised prox and the `scalar_prox`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from proxkit import arrays
from proxkit.arrays import Array, like, namespace
from proxkit.compiled import compiled_as


def _unary(name: str, on_float: Callable[[float], float]) -> Callable[[Any], Any]:
    on_host = getattr(np, name)

    @compiled_as(on_float)
    def operation(a: Any) -> Any:
        if isinstance(a, np.ndarray):
            return on_host(a)
        return on_float(a) if isinstance(a, float) else getattr(namespace(a), name)(a)

    return operation


def _binary(name: str, on_floats: Callable[[float, float], float]) -> Callable[[Any, Any], Any]:
    on_host = getattr(np, name)

    @compiled_as(on_floats)
    def operation(a: Any, b: Any) -> Any:
        if isinstance(a, np.ndarray):
            return on_host(a, b)
        if isinstance(a, float):
            return on_floats(a, b)
        return getattr(namespace(a), name)(a, like(b, a) if isinstance(b, float) else b)

    return operation


# The first argument of each is an array if either is.
sqrt = _unary("sqrt", lambda a: math.sqrt(a))
log1p = _unary("log1p", lambda a: math.log1p(a))
smaller = _binary("minimum", lambda a, b: b if b < a else a)
larger = _binary("maximum", lambda a, b: b if b > a else a)
copysign = _binary("copysign", lambda a, b: math.copysign(a, b))
clip = compiled_as(lambda a, low, high: min(max(a, low), high))(arrays.clip)
positive_part = compiled_as(lambda a: max(a, 0.0))(arrays.positive_part)


def soft(a: Array, reach: Array | float) -> Array:
    """Each entry moved towards zero by `reach`, but not past it."""
    inner = clip(a, -reach, reach)
    return np.subtract(a, inner, out=inner) if isinstance(inner, np.ndarray) else a - inner


def plus_multiple(a: Array, factor: float, b: Array) -> Array:
    """a + factor · b for arrays of one shape, with no temporary."""
    result = b * factor
    result += a
    return result


@compiled_as(lambda a, condition: a * (1.0 if condition else 0.0))
def kept(a: Any, condition: Any) -> Any:
    """A finite `a` where the condition holds, and zero elsewhere."""
    if isinstance(a, (np.ndarray, float)):
        return a * condition  # several times faster than `where`, which branches
    return a * namespace(a).astype(condition, a.dtype)


@compiled_as(lambda condition: condition)
def anywhere(condition: Any) -> bool:
    """Whether the condition holds for some entry."""
    return condition if isinstance(condition, bool) else bool(namespace(condition).any(condition))
