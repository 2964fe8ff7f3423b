"""What the named operators share: every argument is checked before a formula sees it."""

from typing import Any

from proxkit.arrays import Array, Shape
from proxkit.errors import InputError
from proxkit.validate import as_floats, as_nonnegative, as_positive


class NamedOperator:
    """A subclass gives the two shapes, `_apply` and `_adjoint`."""

    first_axis = False

    @property
    def input_shape(self) -> Shape:
        raise NotImplementedError

    @property
    def output_shape(self) -> Shape:
        raise NotImplementedError

    def apply(self, x: Array) -> Array:
        return self._apply(self._fitted("x", x, self.input_shape))

    def adjoint(self, u: Array) -> Array:
        return self._adjoint(self._fitted("u", u, self.output_shape))

    def _apply(self, x: Array) -> Array:
        raise NotImplementedError

    def _adjoint(self, u: Array) -> Array:
        raise NotImplementedError

    def _fitted(self, name: str, value: Any, shape: Shape) -> Array:
        array = as_floats(name, value)
        given = tuple(array.shape)
        if (given[:1] if self.first_axis else given) != shape:
            owner = type(self).__name__
            raise InputError(f"{name} has shape {given}, but this {owner} takes shape {shape}.")
        return array


def as_coefficients(shift: float, weight: float) -> tuple[float, float]:
    """The two numbers of shift·I + weight·AᵀA, which make it positive definite for any A."""
    return as_positive("shift", shift), as_nonnegative("weight", weight)


def along(axis: int, start: int | None, stop: int | None) -> tuple[Any, ...]:
    """The index that takes `start:stop` of one nonnegative axis."""
    return (*[slice(None)] * axis, slice(start, stop), ...)
