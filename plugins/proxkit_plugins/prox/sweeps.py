"""Entrywise formulas on long arrays, where NumPy's temporaries would cost more than the sums."""

import functools
from collections.abc import Callable

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import INTERPRETED_STEPS, Kernel, kernel, subroutine

# This many entries, and a formula's temporaries, stay in the processor's cache.
_BLOCK = 16_000


def blockwise(formula: Callable[..., Array], v: Array, *numbers: float) -> Array:
    """`formula(v, *numbers)`, in pieces that fit the cache."""
    if not isinstance(v, np.ndarray) or v.size <= 2 * _BLOCK:
        return formula(v, *numbers)
    entries, result = v.reshape(-1), np.empty(v.size, v.dtype)
    for first in range(0, v.size, _BLOCK):
        result[first : first + _BLOCK] = formula(entries[first : first + _BLOCK], *numbers)
    return result.reshape(v.shape)


def swept(rule: Callable[..., Array], v: Array, step: float, a: float, b: float, c: float) -> Array:
    """`rule(v, step, a, b, c)`, in one compiled pass if v is long enough to repay the compiler."""
    if not isinstance(v, np.ndarray) or v.size <= 2 * _BLOCK:
        return rule(v, step, a, b, c)
    if v.size <= INTERPRETED_STEPS:
        return blockwise(rule, v, step, a, b, c)
    result = np.empty(v.size, v.dtype)
    _loop_over(rule)(v.ravel(), step, a, b, c, result, steps=v.size)
    return result.reshape(v.shape)


@functools.cache
def _loop_over(rule: Callable[..., float]) -> Kernel:
    """A loop with the rule inlined, so that it vectorises, as one with a `ScalarRule` cannot."""
    subroutine(rule)

    def loop(v: Array, step: float, a: float, b: float, c: float, result: Array) -> None:
        for i in range(len(v)):
            result[i] = rule(np.float64(v[i]), step, a, b, c)

    # Numba caches by name and file: each rule needs its own entry, renewed when the rule changes.
    loop.__qualname__ = f"{rule.__name__}_loop"
    loop.__code__ = loop.__code__.replace(co_filename=rule.__code__.co_filename)
    return kernel(loop)
