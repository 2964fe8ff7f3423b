"""The pointwise maximum of several terms."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape
from proxkit.calculus.wrapper import first_known, has_slope, slope, with_methods
from proxkit.errors import InputError
from proxkit.protocols import describe, is_convex


@attrs.frozen(eq=False)
class PointwiseMaximum:
    """x → the largest of the terms at x."""

    terms: tuple[Any, ...]

    @property
    def convex(self) -> bool:
        return all(map(is_convex, self.terms))

    @property
    def shape(self) -> Shape | None:
        shape: Shape | None = first_known("shape", self.terms)
        return shape

    @property
    def default_shape(self) -> Shape | None:
        shape: Shape | None = first_known("default_shape", self.terms)
        return shape

    @property
    def template(self) -> Array | None:
        return first_known("template", self.terms)

    def _values(self, x: Array) -> Array:
        return np.array([float(term.value(x)) for term in self.terms])

    def value(self, x: Array) -> Scalar:
        return float(self._values(x).max())

    def subgradient(self, x: Array) -> Array:
        return slope(self.terms[int(self._values(x).argmax())], x)


def maximum(*terms: Any) -> PointwiseMaximum:
    """x → the largest of the terms at x, each of which has a gradient or a subgradient."""
    if not terms:
        raise InputError("maximum needs at least one term.")
    for position, term in enumerate(terms, 1):
        if not has_slope(with_methods(term, "value", name=f"Term {position}")):
            raise InputError(f"Term {position} ({describe(term)}) has no gradient or subgradient.")
    shapes = {tuple(term.shape) for term in terms if getattr(term, "shape", None) is not None}
    if len(shapes) > 1:
        raise InputError(f"The terms must have one shape, but have {sorted(shapes)}.")
    return PointwiseMaximum(terms)
