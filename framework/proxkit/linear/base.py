"""What a linear operator is, and what a stored matrix can do besides."""

from collections.abc import Callable
from typing import Any, Protocol

import attrs

from proxkit.arrays import Array, Shape, epsilon, namespace, noise_like, norm
from proxkit.lazy import cached


class Operator(Protocol):
    """A linear map between two shapes.

    With `first_axis = True` it is a matrix: further axes of its argument pass through. With
    `orthogonal = True` it is square and its adjoint is its inverse; with `frame_bound = c`, A Aᵀ
    is c times the identity.
    """

    @property
    def input_shape(self) -> Shape: ...
    @property
    def output_shape(self) -> Shape: ...
    def apply(self, x: Array) -> Array: ...
    def adjoint(self, u: Array) -> Array: ...


class HasNormBound(Protocol):
    def norm_bound(self) -> float:
        """An upper bound on the spectral norm."""


class SolvesNormal(Protocol):
    def normal_solver(self, shift: float, weight: float) -> Callable[[Array], Array]:
        """A function that solves (shift·I + weight·AᵀA) x = b, factored once."""


class HasColumns(Protocol):
    """A stored matrix. Index arguments are NumPy integer arrays or slices."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def stored(self) -> int:
        """The number of stored entries, which a product's cost follows."""

    def take_columns(self, columns: Array) -> Any:
        """The operator made of these columns."""

    def take_rows(self, rows: Array) -> Any:
        """The operator made of these rows."""

    def multiplied(self, factors: Array) -> Any:
        """The operator whose entries are these times the dense `factors`."""

    def gram(self, weights: Array | float = 1.0) -> Array:
        """Aᵀ diag(weights) A as a dense array, for nonnegative weights."""

    def squared_column_norms(self, weights: Array | float = 1.0) -> Array:
        """The diagonal of `gram(weights)`."""

    def array(self, by_rows: bool = False) -> Array:
        """The entries: a dense array, or for sparse data a SciPy CSC array (CSR if `by_rows`)."""


@attrs.frozen
class Identity:
    """x → x."""

    input_shape: Shape
    orthogonal = True

    @property
    def output_shape(self) -> Shape:
        return self.input_shape

    def apply(self, x: Array) -> Array:
        return x

    def adjoint(self, u: Array) -> Array:
        return u

    def norm_bound(self) -> float:
        return 1.0

    def normal_solver(self, shift: float, weight: float) -> Callable[[Array], Array]:
        return lambda b: b / (shift + weight)


class FirstAxis:
    """Shared by matrices: they act on the first axis of an array of any rank."""

    first_axis = True

    @property
    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    @property
    def input_shape(self) -> Shape:
        return (self.shape[1],)

    @property
    def output_shape(self) -> Shape:
        return (self.shape[0],)

    @cached
    def orthogonal(self) -> bool:
        """Whether the matrix is square and its transpose undoes it, on a random vector."""
        template = getattr(self, "template", None)
        if self.shape[0] != self.shape[1] or template is None:
            return False
        probe = noise_like(self.input_shape, template)
        error = norm(self.adjoint(self.apply(probe)) - probe)
        return bool(error <= 30 * epsilon(probe) * self.shape[0] ** 0.5 * norm(probe))

    def apply(self, x: Array) -> Array:
        return self._times(x) if x.ndim <= 2 else _through_columns(self._times, x)

    def adjoint(self, u: Array) -> Array:
        multiply = self._transpose_times
        return multiply(u) if u.ndim <= 2 else _through_columns(multiply, u)

    def _times(self, x: Array) -> Array:
        raise NotImplementedError

    def _transpose_times(self, u: Array) -> Array:
        raise NotImplementedError


def _through_columns(multiply: Callable[[Array], Array], x: Array) -> Array:
    xp = namespace(x)
    return xp.reshape(multiply(xp.reshape(x, (x.shape[0], -1))), (-1, *x.shape[1:]))


def uniform(weights: Array) -> Array | float:
    """Weights that are all equal as one number, which spares a weighted copy of the data."""
    first = float(weights[0])
    return first if first == weights[-1] and namespace(weights).all(weights == first) else weights
