"""A loss on X w plus penalties on w, with or without an intercept."""

from typing import Any

import attrs

from proxkit.arrays import Array, Shape, namespace
from proxkit.model import Problem
from proxkit.terms.compose import Composed
from proxkit.terms.intercept import SparesLast, with_intercept
from proxkit.validate import as_flag


def regression(fit: Composed, *penalties: Any, intercept: bool) -> Problem:
    """fit + penalties. With `intercept`, w gains a last entry or row that is not penalised."""
    problem = Problem(fit, *penalties)
    if not as_flag("intercept", intercept):
        return problem
    fit = with_intercept(fit)
    assert fit.shape is not None
    return Problem(fit, *(sparing_last(penalty, fit.shape) for penalty in penalties))


def sparing_last(penalty: Any, shape: Shape) -> Any:
    """The penalty on all but the last entry or row of a variable of this shape."""
    if isinstance(penalty, Composed) and not hasattr(penalty, "prox"):
        # A splitting must still see the term and its map apart.
        return Composed(penalty.inner, _OnHead(penalty.operator, shape), penalty.offset)
    return SparesLast(penalty, shape)


@attrs.frozen(eq=False)
class _OnHead:
    """x → A x[:-1]."""

    inner: Any
    input_shape: Shape

    @property
    def output_shape(self) -> Shape:
        further = self.input_shape[1:] if getattr(self.inner, "first_axis", False) else ()
        return (*self.inner.output_shape, *further)

    def apply(self, x: Array) -> Array:
        return self.inner.apply(x[:-1, ...])

    def adjoint(self, u: Array) -> Array:
        head = self.inner.adjoint(u)
        return namespace(head).concat([head, namespace(head).zeros_like(head[:1, ...])])
