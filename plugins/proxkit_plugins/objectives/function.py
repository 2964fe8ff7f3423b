"""An objective made of two callables."""

from collections.abc import Callable
from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, namespace
from proxkit.errors import InputError, PluginError
from proxkit.terms.forwarding import only_if
from proxkit.validate import as_flag, as_nonnegative


@attrs.frozen(eq=False)
class Function:
    """A black box. It pickles if its callables do."""

    value_of: Callable[[Array], Scalar]
    gradient_of: Callable[[Array], Any]
    bound: float | None
    convex: bool

    def value(self, x: Array) -> Scalar:
        return self.value_of(x)

    def gradient(self, x: Array) -> Array:
        gradient = self.gradient_of(x)
        if gradient is None:
            raise PluginError("The function's `gradient` returned None. Is a `return` missing?")
        # A copy, since the callable may return its argument or reuse one buffer.
        return namespace(x).asarray(gradient, dtype=x.dtype, device=x.device, copy=True)

    @only_if(lambda self: self.bound is not None)
    def lipschitz(self) -> float | None:
        return self.bound


def function(
    value: Callable[[Array], Scalar],
    gradient: Callable[[Array], Any],
    *,
    lipschitz: float | None = None,
    convex: bool = True,
) -> Function:
    """value(x), with gradient(x) as its gradient. Say `convex=False` if it is not convex."""
    for name, given in (("value", value), ("gradient", gradient)):
        if not callable(given):
            raise InputError(f"{name} must be a function of x, but it is {given!r}.")
    bound = None if lipschitz is None else as_nonnegative("lipschitz", lipschitz)
    return Function(value, gradient, bound, as_flag("convex", convex))
