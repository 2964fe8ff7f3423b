"""A function of the singular values of a matrix."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, largest, namespace
from proxkit.calculus.eigensystem import leading_zeros
from proxkit.calculus.shrinking import shrunk
from proxkit.calculus.spectral import SpectralFunction, invariant, order_free
from proxkit.errors import InputError
from proxkit.terms.forwarding import if_inner_has, only_if
from proxkit.validate import as_floats


def as_matrix(x: Array) -> Array:
    """`x` as floats, which must have two axes."""
    x = as_floats("x", x)
    if x.ndim != 2:
        shape = tuple(x.shape)
        raise InputError(f"Singular values need a matrix, but the variable has shape {shape}.")
    return x


@attrs.frozen(eq=False)
class SingularValueFunction(SpectralFunction):
    """X → inner(singular values of X)."""

    def spectrum(self, x: Array) -> Array:
        x = as_matrix(x)
        if not math.isfinite(largest(x)):
            return x[: min(x.shape), 0] * math.nan
        return namespace(x).linalg.svdvals(x)

    def mapped(self, x: Array, function: Callable[[Array], Array]) -> Array:
        x = as_matrix(x)
        if not math.isfinite(largest(x)):
            return x * math.nan
        left, values, right = namespace(x).linalg.svd(x, full_matrices=False)
        images = function(values)
        rank = len(images) - leading_zeros(images[::-1]) if isinstance(x, np.ndarray) else None
        return (left[:, :rank] * images[:rank]) @ right[:rank, :]

    @if_inner_has("unpenalised")
    def unpenalised(self, shape: Shape) -> Array:
        """Every entry or none, as when `lam` is zero or not."""
        return np.full(shape, np.all(self.inner.unpenalised((min(shape),))))

    @only_if(lambda self: hasattr(self.inner, "prox"))
    def prox(self, v: Array, step: float) -> Array:
        def function(values: Array) -> Array:
            return self.inner.prox(values, step)

        v = as_matrix(v)
        quick = shrunk(v, function) if isinstance(v, np.ndarray) else None
        return self.mapped(v, function) if quick is None else quick


def of_singular_values(term: Any) -> SingularValueFunction:
    """X → term(singular values of X), for a term blind to the order and signs of its entries."""
    return SingularValueFunction(invariant(order_free(term), np.negative, "its entries' signs"))
