"""A term of A x + offset."""

import math
from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, Shape, epsilon, like, namespace, norm
from proxkit.errors import InputError
from proxkit.linear import HasColumns, Identity, as_operator, squared_norm
from proxkit.linear.solve import normal_solvers
from proxkit.protocols import HasConjugate, HasCurvature, HasDualNorm, HasRows, describe, supports
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.forwarding import forwarded, if_inner_has, only_if
from proxkit.terms.round_off import value_near
from proxkit.terms.separable import unpenalised_entries
from proxkit.validate import as_array


def _is_orthogonal(term: "Composed") -> bool:
    return bool(getattr(term.operator, "orthogonal", False))


def _frame_bound(term: "Composed") -> float | None:
    """The c for which A Aᵀ = c·I, if there is one: the inner prox then carries over."""
    if not hasattr(term.inner, "prox"):
        return None
    return getattr(term.operator, "frame_bound", None) or (1.0 if _is_orthogonal(term) else None)


def _keeps_duals(term: "Composed") -> bool:
    inner = term.inner
    if hasattr(inner, "gradient") or not _is_orthogonal(term):
        return False
    has_duals = supports(inner, HasConjugate) or supports(inner, HasDualNorm)
    return has_duals and not len(unpenalised_entries(inner, term.shape or term.default_shape))


def _has_rows(term: "Composed") -> bool:
    return supports(term.inner, HasRows) and hasattr(term.operator, "take_rows")


@attrs.frozen(eq=False)
class Composed:
    """x → inner(A x + offset). With a smooth loss inside, it is a data-fit term."""

    inner: Any
    operator: Any
    offset: Array | None = None
    # The prox's Gram matrix and last factorisation. They are no part of the term's value.
    _workspace: dict[str, Any] = attrs.field(init=False, factory=dict, repr=False)

    convex = forwarded("convex")
    indicator = forwarded("indicator")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.inner, self.operator, self.offset)

    @property
    def shape(self) -> Shape | None:
        """The variable's shape, unless a matrix leaves its further axes open."""
        shape: Shape = tuple(self.operator.input_shape)
        if not getattr(self.operator, "first_axis", False):
            return shape
        image = getattr(self.inner, "shape", None)
        return None if image is None else (*shape, *image[1:])

    @property
    def default_shape(self) -> Shape:
        return (*self.operator.input_shape, *getattr(self.offset, "shape", ())[1:])

    @property
    def template(self) -> Array | None:
        own = getattr(self.operator, "template", None)
        return getattr(self.inner, "template", self.offset) if own is None else own

    @property
    def quadratic(self) -> bool:
        """Whether the loss has a constant, diagonal Hessian."""
        return getattr(self.inner, "quadratic", False) and hasattr(self.inner, "curvature")

    @property
    def separable(self) -> bool | str:
        """A pure shift keeps the inner term's parts apart."""
        return isinstance(self.operator, Identity) and getattr(self.inner, "separable", False)

    @property
    def rows(self) -> int | None:
        return int(self.inner.rows) if _has_rows(self) else None

    def forward(self, x: Array) -> Array:
        """A x + offset."""
        image = self.operator.apply(x)
        return image if self.offset is None else image + self.offset

    def value(self, x: Array) -> Scalar:
        if hasattr(self.inner, "gradient") or not _frame_bound(self):
            return self.inner.value(self.forward(x))
        # The prox's result comes back through A, so it is in the domain only to round-off.
        size = norm(x) + (0.0 if self.offset is None else norm(self.offset))
        return value_near(self.inner, self.forward(x), size)

    @if_inner_has("gradient")
    def gradient(self, x: Array) -> Array:
        return self.evaluate(x).gradient

    @if_inner_has("gradient")
    def evaluate(self, x: Array) -> Evaluation:
        return FitEvaluation(self, x)

    @if_inner_has("subgradient")
    def subgradient(self, x: Array) -> Array:
        return self.operator.adjoint(self.inner.subgradient(self.forward(x)))

    @if_inner_has("lipschitz")
    def lipschitz(self) -> float:
        if hasattr(self.inner, "row_lipschitz"):
            return squared_norm(self.operator, self.inner.row_lipschitz())
        return float(self.inner.lipschitz()) * squared_norm(self.operator)

    @only_if(_keeps_duals)
    def conjugate(self, u: Array) -> Scalar:
        image = self.operator.apply(u)
        if supports(self.inner, HasConjugate):
            value = self.inner.conjugate(image)
        else:
            value = 0.0 if self.inner.dual_norm(image) <= 1 + 16 * epsilon(u) else math.inf
        return value if self.offset is None else value - namespace(u).sum(image * self.offset)

    @only_if(lambda self: _keeps_duals(self) and supports(self.inner, HasDualNorm))
    def dual_norm(self, u: Array) -> Scalar:
        return self.inner.dual_norm(self.operator.apply(u))

    @only_if(lambda self: self.quadratic or _frame_bound(self))
    def prox(self, v: Array, step: float) -> Array:
        if bound := _frame_bound(self):
            image = self.operator.apply(v)
            shift = 0.0 if self.offset is None else self.offset
            moved = self.operator.adjoint(self.inner.prox(image + shift, bound * step) - shift)
            if _is_orthogonal(self):
                return moved
            # Grouped so that the inner prox's exact zeros stay exact.
            return (v - self.operator.adjoint(image) / bound) + moved / bound
        kept = self._workspace
        if "solvers" not in kept:
            origin = FitEvaluation(self, namespace(v).zeros_like(v))
            kept["solvers"] = normal_solvers(self.operator, origin.curvature), origin.gradient
        solvers, gradient = kept["solvers"]
        last = kept.get("factored")
        if last is None or last[0] != step:
            last = kept["factored"] = step, solvers(1 / step)
        return last[1](v / step - gradient)

    @only_if(_has_rows)
    def take_rows(self, rows: Array) -> "Composed":
        offset = self.offset
        if offset is not None and offset.ndim:
            offset = offset[rows, ...]
        return Composed(self.inner.take_rows(rows), self.operator.take_rows(rows), offset)

    def take_columns(self, columns: Array) -> "Composed":
        """The term in these rows of x alone, with the others at zero."""
        return Composed(self.inner, self.operator.take_columns(columns), self.offset)


def is_sharded(term: object) -> bool:
    """Whether the term is a data fit whose rows lie elsewhere, and which offers only their sums."""
    return getattr(term, "sharded", False)


def is_fit(term: object) -> bool:
    """Whether the term is an `inner` one on the image of an `operator`."""
    return isinstance(term, Composed) or is_sharded(term)


def is_stored_fit(term: Any) -> bool:
    """Whether the term is a loss of known curvature on a stored matrix."""
    stored = is_sharded(term) or (
        isinstance(term, Composed) and supports(term.operator, HasColumns)
    )
    return stored and supports(term.inner, HasCurvature)


def compose(term: Any, A: Any, offset: Any = None) -> Composed:
    """x → term(A x + offset).

    `A` is a dense or sparse matrix or a `LinearOperator`, which acts on the first axis; a named
    operator between any two shapes; or None for a pure shift.
    """
    if not hasattr(term, "value"):
        raise InputError(f"term must have a `value` method, and {describe(term)} has none.")
    if offset is not None:
        offset = as_array("offset", offset)
    if A is None and (offset is None or offset.ndim == 0):
        raise InputError("Without A, offset must be an array of the variable's shape.")
    operator = Identity(tuple(offset.shape)) if A is None else as_operator("A", A)
    image = tuple(operator.output_shape)
    compared = 1 if getattr(operator, "first_axis", False) else None
    for name, thing in ((describe(term), term), ("offset", offset)):
        shape = tuple(getattr(thing, "shape", None) or ())
        if math.prod(shape) > 1 and shape[:compared] != image:
            raise InputError(f"A gives shape {image}, but {name} has shape {shape}.")
    template = getattr(operator, "template", None)
    if offset is not None and template is not None:
        offset = like(offset, template)
    return Composed(term, operator, offset)
