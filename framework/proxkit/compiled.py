"""Loops written once in Python, interpreted on small inputs and compiled by Numba on large ones.

Without `reorder`, both forms do the same arithmetic in the same order and agree to the bit.
"""

import functools
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from proxkit.arrays import Array

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Interpreting this many loop steps takes about as long as importing Numba.
INTERPRETED_STEPS = 300_000
# A kernel that has used this much interpreted time is worth compiling for small inputs too.
INTERPRETED_SECONDS = 0.5

_unregistered: list[tuple[Callable[..., Any], Callable[..., Any]]] = []


@attrs.define(slots=False)
class Kernel:
    """A function of NumPy arrays and numbers. Call it with `steps`, a guess at its loop steps."""

    function: Callable[..., Any]
    reorder: bool
    allocates: bool = True
    _compiled: Callable[..., Any] | None = None
    _direct: Callable[..., Any] | None = None  # the same, if no argument needs converting
    _interpreted_seconds: float = 0.0

    def compiles(self, steps: float) -> bool:
        """Whether a call of this size would run compiled."""
        return (
            self._compiled is not None
            or steps > INTERPRETED_STEPS
            or self._interpreted_seconds > INTERPRETED_SECONDS
        )

    def __call__(self, *args: Any, steps: float) -> Any:
        if self._direct is not None:
            return self._direct(*args)
        if self.compiles(steps):
            self._compiled = self._compiled or self._compile()
            if not any(isinstance(argument, ScalarRule) for argument in args):
                self._direct = self._compiled
            return self._compiled(*[_native(a) if isinstance(a, ScalarRule) else a for a in args])
        began = time.perf_counter()
        try:
            return self.function(*[a.function if isinstance(a, ScalarRule) else a for a in args])
        finally:
            self._interpreted_seconds += time.perf_counter() - began

    def _compile(self) -> Callable[..., Any]:
        compiled: Callable[..., Any] = _numba().njit(
            cache=_has_source(self.function),
            nogil=True,
            _nrt=self.allocates,
            error_model="numpy",
            fastmath={"reassoc", "contract"} if self.reorder else False,
        )(self.function)
        return compiled


def kernel(function: Callable[..., Any]) -> Kernel:
    """Mark a loop for compilation on demand."""
    return Kernel(function, reorder=False)


def in_place_kernel(function: Callable[..., Any]) -> Kernel:
    """As `kernel`, for a loop that makes no array: its slices then cost no reference counts."""
    return Kernel(function, reorder=False, allocates=False)


def reordering_kernel(function: Callable[..., Any]) -> Kernel:
    """As `kernel`, but the compiler may reorder sums, which lets it vectorise them."""
    return Kernel(function, reorder=True)


def subroutine(function: FunctionT) -> FunctionT:
    """Let kernels call `function`."""
    return compiled_as(function)(function)


def compiled_as(loop: Callable[..., Any]) -> Callable[[FunctionT], FunctionT]:
    """Let kernels call a vectorised function, with `loop` standing in for it once compiled."""

    def decorate(function: FunctionT) -> FunctionT:
        _unregistered.append((function, loop))
        return function

    return decorate


@attrs.frozen
class ScalarRule:
    """A function from floats to a float, passed to a kernel as an argument.

    It travels as a C function pointer, so one cached kernel serves every rule.
    """

    function: Callable[..., float]


@functools.cache
def _native(rule: ScalarRule) -> Any:
    numba = _numba()
    signature = numba.float64(*[numba.float64] * rule.function.__code__.co_argcount)
    cache = _has_source(rule.function)
    return numba.cfunc(signature, cache=cache, error_model="numpy")(rule.function)


def _has_source(function: Callable[..., Any]) -> bool:
    return os.path.exists(function.__code__.co_filename)  # Numba's cache is keyed on the file


def _numba() -> Any:
    import numba
    import numba.extending

    while _unregistered:
        function, loop = _unregistered.pop()
        options = {"error_model": "numpy"}
        numba.extending.overload(function, jit_options=options, strict=False)(_always(loop))
    return numba


def _always(loop: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: loop


def _add_multiple_loop(target: Array, factor: float, source: Array, count: int) -> None:
    for i in range(count):
        target[i] += factor * source[i]


@compiled_as(_add_multiple_loop)
def add_multiple(target: Array, factor: float, source: Array, count: int) -> None:
    """target += factor · source on the first `count` entries, as one step of a kernel."""
    target[:count] += factor * source[:count]


def _lanes_product_loop(a: Array, b: Array) -> float:
    p = q = r = s = 0.0
    for k in range(len(a) // 4):
        p += a[4 * k] * b[4 * k]
        q += a[4 * k + 1] * b[4 * k + 1]
        r += a[4 * k + 2] * b[4 * k + 2]
        s += a[4 * k + 3] * b[4 * k + 3]
    whole = len(a) - len(a) % 4
    return p + q + r + s + inner_product(a[whole:], b[whole:])


@compiled_as(_lanes_product_loop)
def lanes_product(a: Array, b: Array) -> float:
    """⟨a, b⟩ over the length of a, in four running sums that the processor can overlap."""
    whole = len(a) - len(a) % 4
    p, q, r, s = (a[:whole] * b[:whole]).reshape(-1, 4).sum(axis=0)
    return float(p + q + r + s) + inner_product(a[whole:], b[whole : len(a)])


def _inner_product_loop(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled_as(_inner_product_loop)
def inner_product(a: Array, b: Array) -> float:
    """⟨a, b⟩ summed from left to right, as one step of a kernel."""
    return float((a * b).cumsum()[-1]) if len(a) else 0.0


def _add_rows_loop(target: Array, matrix: Array, rows: Array, factors: Array, count: int) -> None:
    for k in range(0, count - 3, 4):  # four at a time, so the target is written a quarter as often
        a, b, c, d = matrix[rows[k]], matrix[rows[k + 1]], matrix[rows[k + 2]], matrix[rows[k + 3]]
        p, q, r, s = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
        for i in range(len(target)):
            target[i] = target[i] + p * a[i] + q * b[i] + r * c[i] + s * d[i]
    for k in range(count - count % 4, count):
        add_multiple(target, factors[k], matrix[rows[k]], len(target))


@compiled_as(_add_rows_loop)
def add_rows(target: Array, matrix: Array, rows: Array, factors: Array, count: int) -> None:
    """target += Σ factors[k] · matrix[rows[k]] over k < count, as one step of a kernel."""
    for k in range(count):
        target += factors[k] * matrix[rows[k]]
