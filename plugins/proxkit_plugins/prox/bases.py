"""What sets, norms and entrywise penalties each have in common."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape, like, namespace, to_numpy
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.terms.separable import ScalarProx
from proxkit_plugins.prox.sweeps import blockwise, swept
from proxkit_plugins.prox.vectors import floats, round_off

Parameters = tuple[Array | float, Array | float, Array | float]


def barred_unless(inside: object) -> float:
    """The value of an indicator."""
    return 0.0 if inside else math.inf


class Set:
    """An indicator, whose value comes from `contains`."""

    indicator = True

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        raise NotImplementedError

    def value(self, x: Array) -> Scalar:
        x = floats(x)
        return barred_unless(self.contains(x, round_off(x)))


class ConvexSet(Set):
    def subgradient(self, x: Array) -> Array:
        """Zero, which is normal to the set at each of its points."""
        return namespace(x).zeros_like(x)


class Penalty:
    """A multiple `lam` of a function that is finite everywhere."""

    lam: float

    def unpenalised(self, shape: Shape) -> Array:
        return np.full(shape, self.lam == 0)


class Norm(Penalty):
    """A norm or seminorm, whose conjugate is the indicator of its dual ball."""

    def dual_norm(self, u: Array) -> Scalar:
        return self.unit_dual_norm(u) / self.lam if self.lam else 0.0

    def unit_dual_norm(self, u: Array) -> float:
        """The dual norm at lam = 1."""
        raise NotImplementedError

    def conjugate(self, u: Array) -> Scalar:
        return barred_unless(self.dual_norm(u) <= 1 + round_off(u))


class Entrywise:
    """An attrs class that sums over entries, with one `rule` for its prox on floats and arrays.

    Each array among its fields holds a value for each entry, and broadcasts against the variable.
    """

    separable = True
    rule: ClassVar[Callable[[Any, float, Any, Any, Any], Any]]
    # NumPy vectorises powers and logarithms, and a compiled loop does not.
    transcendental: ClassVar[bool] = False

    def parameters(self) -> Parameters:
        """The last three arguments of `rule`."""
        raise NotImplementedError

    @cached
    def _parameters(self) -> Parameters:
        return self.parameters()

    @cached
    def _arrays(self: Any) -> dict[str, Array]:
        fields = attrs.asdict(self, recurse=False)
        return {name: value for name, value in fields.items() if hasattr(value, "shape")}

    def __attrs_post_init__(self) -> None:
        shapes = {name: tuple(array.shape) for name, array in self._arrays.items()}
        try:
            np.broadcast_shapes(*shapes.values())
        except ValueError:
            listed = " and ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
            raise InputError(f"{listed}, which do not match.") from None

    @property
    def default_shape(self) -> Shape | None:
        return np.broadcast_shapes(*(tuple(a.shape) for a in self._arrays.values())) or None

    def beside(self, x: Array) -> Parameters:
        """The parameters, ready for arithmetic with x."""
        if not self._arrays:
            return self._parameters
        a, b, c = (p if isinstance(p, float) else like(p, x) for p in self._parameters)
        return a, b, c

    def prox(self, v: Array, step: float) -> Array:
        v, rule = floats(v), type(self).rule
        if self._arrays:
            return rule(v, float(step), *self.beside(v))
        sweep = blockwise if self.transcendental else swept
        return sweep(rule, v, float(step), *self._parameters)

    def scalar_prox(self) -> ScalarProx:
        return ScalarProx(type(self).rule, self._parameters)

    def restrict(self: Any, entries: Array, shape: Shape) -> Any:
        parts = {
            name: np.broadcast_to(to_numpy(array), shape).flat[entries]
            for name, array in self._arrays.items()
        }
        return attrs.evolve(self, **parts) if parts else self
