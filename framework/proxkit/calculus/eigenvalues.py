"""A function of the eigenvalues of a symmetric matrix."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape, epsilon, largest, like, namespace
from proxkit.calculus.eigensystem import eigensystem, leading_zeros
from proxkit.calculus.spectral import SpectralFunction, order_free
from proxkit.calculus.wrapper import first_known
from proxkit.errors import InputError
from proxkit.terms.forwarding import if_inner_has
from proxkit.validate import as_floats


def symmetric_part(x: Array) -> Array:
    """(X + Xᵀ) / 2, for an X that must be square."""
    x = as_floats("x", x)
    if x.ndim != 2 or x.shape[0] != x.shape[1]:
        shape = tuple(x.shape)
        raise InputError(f"Eigenvalues need a square matrix, but the variable has shape {shape}.")
    return (x + x.T) / 2


def is_symmetric(x: Array, tol: float = 0.0) -> bool:
    """Whether X is symmetric, to `tol` or to the round-off that a long run may gather."""
    x = as_floats("x", x)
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
        x = symmetric_part(x)
        xp = namespace(x)
        if not math.isfinite(largest(x)):
            return x * math.nan
        if xp is not np:
            values, vectors = xp.linalg.eigh(x)
            return symmetric_part((vectors * function(values)) @ vectors.T)
        values, vectors_of = eigensystem(x.astype(np.float64, copy=False), function)
        images = function(values)
        first = leading_zeros(images)
        images, vectors = images[first:], vectors_of(first, len(images))
        if (images >= 0).all():
            roots = vectors * np.sqrt(images)
            return like(roots @ roots.T, x)  # half the work of a general product
        return like(symmetric_part((vectors * images) @ vectors.T), x)

    def value(self, x: Array) -> Scalar:
        return super().value(x) if is_symmetric(x) else math.inf

    @if_inner_has("contains")
    def contains(self, x: Array, tol: float) -> bool:
        return is_symmetric(x, tol) and super().contains(x, tol)


def of_eigenvalues(term: Any) -> EigenvalueFunction:
    """X → term(eigenvalues of X) over symmetric X, for a term blind to the order of its entries."""
    return EigenvalueFunction(order_free(term))
