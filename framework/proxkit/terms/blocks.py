"""A sum of terms with the linear maps taken out, which is how splitting methods see it."""

from typing import Any

import attrs

from proxkit.arrays import Array, Shape, zeros
from proxkit.linear import Identity
from proxkit.protocols import describe
from proxkit.terms.compose import Composed


@attrs.frozen(eq=False)
class Chain:
    """x → second(first(x))."""

    first: Any
    second: Any

    def _both(self, flag: str) -> bool:
        return all(getattr(part, flag, False) for part in (self.first, self.second))

    @property
    def orthogonal(self) -> bool:
        return self._both("orthogonal")

    @property
    def first_axis(self) -> bool:
        return self._both("first_axis")

    @property
    def input_shape(self) -> Shape:
        return tuple(self.first.input_shape)

    @property
    def output_shape(self) -> Shape:
        return tuple(self.second.output_shape)

    def apply(self, x: Array) -> Array:
        return self.second.apply(self.first.apply(x))

    def adjoint(self, u: Array) -> Array:
        return self.first.adjoint(self.second.adjoint(u))


@attrs.frozen(eq=False)
class Block:
    """x → term(A x + offset), where `term` is no longer a composition. No operator is A = I."""

    term: Any
    operator: Any = None
    offset: Array | None = None

    @classmethod
    def of(cls, term: Any) -> "Block":
        """The innermost term of nested compositions, under their combined map."""
        operator = offset = None
        while isinstance(term, Composed):
            offset = term.offset if offset is None else term.forward(_spread(offset, term))
            if not isinstance(term.operator, Identity):
                operator = term.operator if operator is None else Chain(operator, term.operator)
            term = term.inner
        return cls(term, operator, offset)

    @property
    def direct(self) -> bool:
        """Whether the map keeps lengths, so that the term's prox gives a prox in x."""
        return self.operator is None or bool(getattr(self.operator, "orthogonal", False))

    @property
    def name(self) -> str:
        return describe(self.term) + ("" if self.operator is None else "(Ax)")

    def apply(self, x: Array) -> Array:
        return x if self.operator is None else self.operator.apply(x)

    def adjoint(self, u: Array) -> Array:
        return u if self.operator is None else self.operator.adjoint(u)

    def forward(self, x: Array) -> Array:
        """A x + offset."""
        return self.apply(x) if self.offset is None else self.apply(x) + self.offset

    def backward(self, z: Array) -> Array:
        """The x that a direct block maps to z."""
        return self.adjoint(z if self.offset is None else z - self.offset)


def _spread(offset: Array, term: Composed) -> Array:
    """An offset that only broadcasts against the term's argument, in that argument's shape."""
    shape = term.shape or term.default_shape
    return offset if offset.ndim > len(shape) else offset + zeros(shape, offset)
