"""Several smooth terms as one."""

from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, namespace
from proxkit.protocols import HasLipschitz, is_convex, supports
from proxkit.terms.forwarding import only_if


@attrs.frozen(eq=False)
class SmoothSum:
    """The sum of any number of objectives, which is zero for none."""

    terms: tuple[Any, ...]

    @property
    def convex(self) -> bool:
        return all(map(is_convex, self.terms))

    def value(self, x: Array) -> Scalar:
        return sum((term.value(x) for term in self.terms), 0.0)

    def gradient(self, x: Array) -> Array:
        return sum((term.gradient(x) for term in self.terms), namespace(x).zeros_like(x))

    @only_if(lambda self: all(supports(term, HasLipschitz) for term in self.terms))
    def lipschitz(self) -> float:
        return float(sum(term.lipschitz() for term in self.terms))


def smooth_sum(terms: tuple[Any, ...]) -> Any:
    """The terms as one objective. A single term stays itself, with its capabilities."""
    return terms[0] if len(terms) == 1 else SmoothSum(terms)
