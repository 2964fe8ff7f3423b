"""A general quadratic function."""

import math
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import (
    Array,
    Scalar,
    Shape,
    dot,
    epsilon,
    is_sparse,
    is_tracked,
    like,
    namespace,
    noise_like,
    norm,
)
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.linear import HasColumns, as_operator
from proxkit.linear.dense import DenseMatrix
from proxkit.linear.norms import largest_eigenvalue
from proxkit.linear.solve import Solver
from proxkit.protocols import supports
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.forwarding import only_if
from proxkit.validate import as_array
from proxkit_plugins.objectives.symmetric import is_definite, shifted_solver


class QuadraticEvaluation(Evaluation):
    """One product gives the value and the gradient, and an extrapolation needs none."""

    @cached
    def value(self) -> Scalar:
        return dot(self.x, self.gradient + self.term.b) / 2

    def extrapolated(self, previous: Evaluation, weight: float) -> Evaluation:
        ahead = super().extrapolated(previous, weight)
        ahead.gradient = self.gradient + weight * (self.gradient - previous.gradient)
        return ahead

    def excess(self, trial: Evaluation, move: Array) -> float:
        return float(dot(trial.gradient - self.gradient, move)) / 2


@attrs.frozen(eq=False, slots=False)
class Quadratic:
    """½ xᵀA x + bᵀx, for a symmetric operator A."""

    A: Any
    b: Array
    _workspace: dict[str, Any] = attrs.field(init=False, factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.A, self.b)  # factorisations are rebuilt on demand

    @property
    def shape(self) -> Shape:
        return tuple(self.b.shape)

    @property
    def template(self) -> Array:
        return self.b

    @cached
    def _norm(self) -> float:
        probe = noise_like(self.A.input_shape, self.b)
        size = norm(self.A.apply(probe)) / norm(probe) or 1.0  # or the square might overflow
        top = largest_eigenvalue(lambda x: self.A.apply(self.A.apply(x) / size) / size, probe)
        return size * math.sqrt(top)

    @cached
    def convex(self) -> bool:
        """Whether A has no eigenvalue below zero by more than the rounding of its entries."""
        rounding = 8 * math.sqrt(self.shape[0]) * epsilon(self.b) * self._norm
        return self._norm == 0 or is_definite(self.A, rounding)

    @cached
    def _invertible(self) -> bool:
        """Whether A is dense, and definite by a margin that makes its inverse trustworthy."""
        margin = math.sqrt(epsilon(self.b)) * self._norm
        return isinstance(self.A, DenseMatrix) and is_definite(self.A, -margin)

    @cached
    def _inverse(self) -> Solver:
        solve = shifted_solver(self.A, 0.0)
        assert solve is not None
        return solve

    def value(self, x: Array) -> Scalar:
        return self.evaluate(x).value

    def gradient(self, x: Array) -> Array:
        return self.A.apply(x) + self.b

    def evaluate(self, x: Array) -> Evaluation:
        return QuadraticEvaluation(self, x)

    @only_if(lambda self: supports(self.A, HasColumns))
    def quadratic_form(self) -> tuple[Array, Array]:
        return self.A.array(), self.b

    def lipschitz(self) -> float:
        return self._norm

    @only_if(lambda self: self._invertible)
    def conjugate(self, u: Array) -> Scalar:
        return dot(u - self.b, self._inverse(u - self.b)) / 2

    @only_if(lambda self: self._invertible)
    def fenchel_gap(self, x: Array, u: Array) -> Scalar:
        mismatch = self.gradient(x) - u
        return dot(mismatch, self._inverse(mismatch)) / 2

    def prox(self, v: Array, step: float) -> Array:
        step = float(step)
        if step == 0:
            return v
        kept = self._workspace.get("prox")
        if kept is None or kept[0] != step:
            kept = self._workspace["prox"] = step, shifted_solver(self.A, 1 / step)
        if kept[1] is None:
            cause = "I + step·A is not positive definite. Use a shorter step"
            raise InputError(f"This quadratic has no prox at step {step:g}: {cause}.")
        return kept[1](v / step - self.b)


def quadratic(A: Any, b: Any = None) -> Quadratic:
    """½ xᵀA x + bᵀx, with `convex` telling whether it is. Only A's symmetric part matters."""
    operator = as_operator("A", A)
    rows, columns = operator.output_shape[0], operator.input_shape[0]
    if operator.output_shape != operator.input_shape:
        raise InputError(f"A must be square, but its shape is {(rows, columns)}.")
    b = np.zeros(operator.input_shape) if b is None else as_array("b", b)
    if tuple(b.shape[: len(operator.input_shape)]) != tuple(operator.input_shape):
        raise InputError(f"A has {rows} rows, but b has shape {tuple(b.shape)}.")
    template = getattr(operator, "template", None)
    b = b if template is None else like(b, template)
    return Quadratic(_symmetric(operator, b), b)


def _symmetric(operator: Any, template: Array) -> Any:
    if supports(operator, HasColumns):
        entries = operator.array()
        differs = entries != entries.T
        symmetric = differs.nnz == 0 if is_sparse(entries) else not namespace(differs).any(differs)
        # A gradient with respect to A must see that only the symmetric part matters.
        symmetric = symmetric and not is_tracked(entries)
        return operator if symmetric else as_operator("A", (entries + entries.T) / 2)
    probe = noise_like(operator.input_shape, template)
    image = operator.apply(probe)
    if norm(image - operator.adjoint(probe)) > math.sqrt(epsilon(probe)) * norm(image):
        raise InputError("A must be symmetric when it is given as an operator.")
    return operator
