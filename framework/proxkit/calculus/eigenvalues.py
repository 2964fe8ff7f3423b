"""A function of the eigenvalues of a symmetric matrix."""

import math
from collections.abc import Callable
from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, Shape, epsilon, largest, namespace
from proxkit.calculus.spectral import SpectralFunction, order_free
from proxkit.calculus.wrapper import first_known
from proxkit.errors import InputError
from proxkit.terms.forwarding import if_inner_has


def symmetric_part(x: Array) -> Array:
    """(X + Xᵀ) / 2, for an X that must be square."""
    if x.ndim != 2 or x.shape[0] != x.shape[1]:
        shape = tuple(x.shape)
        raise InputError(f"Eigenvalues need a square matrix, but the variable has shape {shape}.")
    return (x + x.T) / 2


def is_symmetric(x: Array, tol: float = 0.0) -> bool:
    """Whether X is symmetric, to `tol` or to the round-off that a long run may gather."""
    size, tol = largest(x), max(tol, epsilon(x) ** (2 / 3))
    return math.isfinite(size) and largest(x - symmetric_part(x)) <= tol * size


@attrs.frozen(eq=False)
class EigenvalueFunction(SpectralFunction):
    """X → inner(eigenvalues of X), and infinity if X is not symmetric."""

    @property
    def default_shape(self) -> Shape | None:
        shape = first_known("shape", [self.inner]) or first_known("default_shape", [self.inner])
        return None if shape is None else (shape[0], shape[0])

    def spectrum(self, x: Array) -> Array:
        x = symmetric_part(x)
        return namespace(x).linalg.eigvalsh(x) if math.isfinite(largest(x)) else x[0, :] * math.nan

    def mapped(self, x: Array, function: Callable[[Array], Array]) -> Array:
        xp, x = namespace(x), symmetric_part(x)
        if not math.isfinite(largest(x)):
            return x * math.nan
        values, vectors = xp.linalg.eigh(x)
        values = function(values)
        used = values != 0
        values, rows = values[used], vectors.T[used]
        if xp.all(values > 0):
            roots = rows * xp.sqrt(values)[:, None]
            return roots.T @ roots  # half the work of a general product
        return symmetric_part((rows.T * values) @ rows)

    def value(self, x: Array) -> Scalar:
        return super().value(x) if is_symmetric(x) else math.inf

    @if_inner_has("contains")
    def contains(self, x: Array, tol: float) -> bool:
        return is_symmetric(x, tol) and super().contains(x, tol)


def of_eigenvalues(term: Any) -> EigenvalueFunction:
    """X → term(eigenvalues of X) over symmetric X, for a term blind to the order of its entries."""
    return EigenvalueFunction(order_free(term))
