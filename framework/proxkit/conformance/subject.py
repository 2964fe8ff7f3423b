"""The thing under test, behind calls that hold it to what every method must do."""

import functools
import math
from collections.abc import Callable
from typing import Any, NoReturn

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, epsilon, like, namespace, to_numpy
from proxkit.conformance.laws import Refusal, Violation
from proxkit.conformance.report import show
from proxkit.errors import ProxkitError
from proxkit.lazy import cached
from proxkit.protocols import HasLipschitz, is_convex, supports

_NOT_FINITE = "A division by zero, the root or logarithm of a negative number, or an overflow."


@attrs.define(slots=False, eq=False)
class Subject:
    """Takes and returns float64 NumPy arrays, whatever library and dtype the thing's data has."""

    thing: Any
    shape: Shape
    notes: dict[str, str] = attrs.Factory(dict)  # one for each topic

    def about(self, thing: Any, shape: Shape) -> "Subject":
        """A thing that this one holds or makes."""
        return Subject(thing, tuple(shape), self.notes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached
    def template(self) -> Array:
        template = getattr(self.thing, "template", None)
        return np.zeros(0) if template is None else template

    @cached
    def eps(self) -> float:
        return epsilon(self.template)

    @cached
    def accuracy(self) -> float:
        """The relative error allowed: 1e-7 in float64, which a method that iterates can meet."""
        return float(self.eps**0.447)

    @cached
    def stiffness(self) -> float:
        """The declared curvature, which sizes the cancellation in a value; zero if unknown."""
        bound = self.number("lipschitz") if supports(self.thing, HasLipschitz) else 0.0
        return bound if 0 < bound < math.inf else 0.0

    def effort(self, count: int) -> int:
        """How many of `count` trials a variable of this size can afford."""
        return max(math.ceil(count * min(1, 40 / self.size)), math.ceil(count / 12))

    def differ(self, a: Array | float, b: Array | float, scale: float = 0.0) -> bool:
        """Whether two results are further apart than the allowed error explains."""
        if np.array_equal(a, b):
            return False
        size = np.linalg.norm(a) + np.linalg.norm(b) + scale
        return not np.linalg.norm(a - b) <= self.accuracy * size + 100 * self.eps < math.inf

    def call(self, method: str, **arguments: Any) -> Any:
        """The method's raw result on private copies of the arguments, which it must not change."""
        passed = [self._own(a) if _is_point(a) else a for a in arguments.values()]
        before = [to_numpy(p).tobytes() for p in passed if _is_point(p)]
        try:
            result = getattr(self.thing, method)(*passed)
        except Exception as error:
            if isinstance(error, ProxkitError) and self._may_refuse(method):
                raise Refusal(str(error)) from error
            cause = "It does not handle this input. If it needs another shape, pass `shape=`."
            if not callable(getattr(self.thing, method, None)):
                cause = f"`{method}` must be a method."
            observed = f"{type(error).__name__}: {error}"
            self._fail(self.call, method, arguments, "does not raise", observed, cause)
        if before != [to_numpy(p).tobytes() for p in passed if _is_point(p)]:
            cause = "An in-place operation such as `-=`, `out=`, `.sort()` or `v[mask] = 0`."
            observed = "the argument was overwritten"
            self._fail(self.call, method, arguments, "leaves its input alone", observed, cause)
        return result

    def number(self, method: str, **arguments: Any) -> float:
        """A result that must be one real number."""
        result = self.call(method, **arguments)
        if isinstance(result, float):
            return float(result)
        is_real = hasattr(result, "__float__") and not np.iscomplexobj(result)
        if not is_real or getattr(result, "ndim", 0) != 0:
            cause = "A `return` or a `.sum()` is missing."
            self._fail(self.number, method, arguments, "returns a number", _what(result), cause)
        return float(result)

    def array(
        self, method: str, shape: Shape | None = None, finite: bool = True, /, **arguments: Any
    ) -> Array:
        """A result that must be a real array, by default shaped like the first argument."""

        def fail(rule: str, observed: str, cause: str) -> NoReturn:
            def again(method: str, **simpler: Any) -> Array:
                return self.array(method, shape, finite, **simpler)

            self._fail(again, method, arguments, rule, observed, cause)

        result = self.call(method, **arguments)
        wanted = next(iter(arguments.values())).shape if shape is None else shape
        if not hasattr(result, "shape") or isinstance(result, np.matrix):
            fail("returns an array", _what(result), "A `return` or an `np.asarray` is missing.")
        if tuple(result.shape) != wanted:
            cause = "A `reshape` is missing, or an axis was reduced or broadcast."
            fail("keeps the shape", f"{_what(result)}, not {wanted}", cause)
        result = to_numpy(result)
        if result.dtype.kind not in "fiub":
            fail("returns real numbers", f"dtype {result.dtype}", "Use `eigh`, or take `.real`.")
        if finite and not math.isfinite(result.sum()):
            fail("returns finite values", f"it returned {show(result)}", _NOT_FINITE)
        return result.astype(np.float64)

    def value(self, x: Array) -> float:
        """The value, or infinity outside the domain."""
        value = self.number("value", x=x)
        if math.isnan(value) and "NaN" not in self.notes:
            self.notes["NaN"] = f"value is NaN at {show(x)}, taken to be outside its domain."
        return value if math.isfinite(value) else math.inf

    def prox(self, v: Array, step: float) -> Array:
        return self.array("prox", v=v, step=step)

    def gradient(self, x: Array) -> Array:
        return self.array("gradient", x=x)

    def _own(self, x: Array) -> Array:
        if x.dtype == np.float32:  # asked for on purpose
            return x.copy()
        if isinstance(self.template, np.ndarray):
            return x.astype(self.template.dtype)
        return namespace(self.template).asarray(like(x, self.template), copy=True)

    def _may_refuse(self, method: str) -> bool:
        """A set may be unbounded in some direction, and so may a nonconvex prox at some step."""
        return method == "lmo" or (method == "prox" and not is_convex(self.thing))

    def _fail(
        self,
        caller: Callable[..., Any],
        method: str,
        arguments: dict[str, Any],
        rule: str,
        observed: str,
        cause: str,
    ) -> NoReturn:
        replay = functools.partial(caller, method)
        raise Violation(observed, cause, f"{method} {rule}", arguments, replay) from None


def _is_point(argument: object) -> bool:
    if isinstance(argument, np.ndarray):
        return bool(argument.dtype.kind == "f")
    return hasattr(argument, "__dlpack__")


def _what(result: object) -> str:
    shape = getattr(result, "shape", None)
    if shape is None or isinstance(result, np.matrix):
        return f"it returned {'None' if result is None else 'a ' + type(result).__name__}"
    return f"it returned shape {tuple(shape)}"
