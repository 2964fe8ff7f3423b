"""An intercept: a last entry or row of the variable, which penalties leave alone."""

import math
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape, namespace
from proxkit.linear.intercept import with_ones
from proxkit.terms.compose import Composed, is_sharded
from proxkit.terms.forwarding import forwarded, if_inner_has, only_if
from proxkit.terms.kinks import Kinks
from proxkit.terms.separable import (
    group_labels,
    is_entrywise,
    separates,
    unpenalised_entries,
)


def with_intercept(fit: Any) -> Any:
    """The data-fit term with a last entry or row of the variable added to every prediction."""
    if is_sharded(fit):
        return fit.with_intercept()
    return Composed(fit.inner, with_ones(fit.operator), fit.offset)


@attrs.frozen(eq=False)
class SparesLast:
    """x → inner(x[:-1]), for x of this `shape`."""

    inner: Any
    shape: Shape

    convex = forwarded("convex")
    indicator = forwarded("indicator")
    separable = forwarded("separable")
    lipschitz = forwarded("lipschitz")
    quadratic = forwarded("quadratic")

    @property
    def _inner_shape(self) -> Shape:
        return (self.shape[0] - 1, *self.shape[1:])

    def _head(self, x: Array) -> Array:
        return x[:-1, ...]

    def _padded(self, head: Array, x: Array) -> Array:
        xp = namespace(x)
        return xp.concat([head, xp.zeros_like(x[-1:, ...])])

    def value(self, x: Array) -> Scalar:
        return self.inner.value(self._head(x))

    @if_inner_has("prox")
    def prox(self, v: Array, step: float) -> Array:
        return namespace(v).concat([self.inner.prox(self._head(v), step), v[-1:, ...]])

    @if_inner_has("gradient")
    def gradient(self, x: Array) -> Array:
        return self._padded(self.inner.gradient(self._head(x)), x)

    @if_inner_has("curvature")
    def curvature(self, x: Array) -> Array:
        return self._padded(self.inner.curvature(self._head(x)), x)

    @if_inner_has("subgradient")
    def subgradient(self, x: Array) -> Array:
        return self._padded(self.inner.subgradient(self._head(x)), x)

    @if_inner_has("conjugate")
    def conjugate(self, u: Array) -> Scalar:
        return self.inner.conjugate(self._head(u))

    @if_inner_has("dual_norm")
    def dual_norm(self, u: Array) -> Scalar:
        return self.inner.dual_norm(self._head(u))

    def unpenalised(self, shape: Shape) -> Array:
        mask = np.arange(math.prod(shape)) >= math.prod(self._inner_shape)
        mask[unpenalised_entries(self.inner, self._inner_shape)] = True
        return mask.reshape(shape)

    @only_if(lambda self: separates(self.inner) and not is_entrywise(self.inner))
    def group_labels(self, shape: Shape) -> Array:
        labels = group_labels(self.inner, self._inner_shape)
        return np.concatenate([labels, np.full(math.prod(shape) - len(labels), labels.max() + 1)])

    @if_inner_has("group_slopes")
    def group_slopes(self, shape: Shape) -> Array:
        return np.append(self.inner.group_slopes(self._inner_shape), np.zeros(shape[1:]))

    @if_inner_has("kinks")
    def kinks(self) -> Kinks:
        padded = np.zeros((3, math.prod(self.shape)))
        for row, parameter in zip(padded, self.inner.kinks().flat(self._inner_shape), strict=True):
            row[: len(parameter)] = parameter
        return Kinks(*padded.reshape(3, *self.shape))
