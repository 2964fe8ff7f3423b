"""The sharded data-fit term, and how each shard becomes an ordinary one."""

import functools
from collections.abc import Callable
from typing import Any, Self

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape, is_sparse, noise_like
from proxkit.errors import InputError
from proxkit.linear import as_operator
from proxkit.linear.convert import is_dask
from proxkit.linear.dense import DenseMatrix
from proxkit.linear.intercept import with_ones
from proxkit.linear.norms import largest_eigenvalue
from proxkit.rendezvous import ask
from proxkit.sharded.evaluation import ShardedEvaluation
from proxkit.sharded.sources import DaskRows, MappedRows, split_rows
from proxkit.terms.compose import Composed
from proxkit.terms.forwarding import forwarded, if_inner_has
from proxkit.terms.loss import RowLoss, row_weights
from proxkit.validate import as_array, as_floats, as_weights

# From one shard's term to its share of some sums.
Question = Callable[[Composed], list[Any]]


@attrs.frozen
class Outline:
    """The sizes of the whole matrix. It has no products, which would gather a column of rows."""

    shape: tuple[int, int]
    stored: int

    @property
    def input_shape(self) -> Shape:
        return self.shape[1:]

    @property
    def output_shape(self) -> Shape:
        return self.shape[:1]


@attrs.frozen(eq=False)
class ShardedFit:
    """w → Σ over shards of a loss on X w."""

    inner: RowLoss  # the loss on one stand-in row, whose weight is that of every real one
    rows_of_data: DaskRows | MappedRows = attrs.field(repr=False)
    operator: Outline
    column_norms: Array = attrs.field(repr=False)
    intercept: bool = False

    sharded = True
    convex = forwarded("convex")
    template = forwarded("template")

    @property
    def shape(self) -> Shape:
        return (self.operator.shape[1], *self.inner.shape[1:])

    @property
    def quadratic(self) -> bool:
        return getattr(self.inner, "quadratic", False)

    def evaluate(self, x: Array) -> ShardedEvaluation:
        return ShardedEvaluation(self, x)

    def value(self, x: Array) -> Scalar:
        return self.evaluate(x).value

    def gradient(self, x: Array) -> Array:
        return self.evaluate(x).gradient

    @if_inner_has("lipschitz")
    def lipschitz(self) -> float:
        probe = noise_like(self.operator.input_shape, self.template)
        return largest_eigenvalue(
            lambda v: self.total(functools.partial(_bound_times, v))[0], probe
        )

    def scaled(self, factor: float) -> Self:
        return attrs.evolve(self, inner=self.inner.scaled(factor))

    def with_intercept(self) -> Self:
        (rows, columns), stored = self.operator.shape, self.operator.stored
        outline, norms = (
            Outline((rows, columns + 1), stored + rows),
            np.append(self.column_norms, rows**0.5),
        )
        return attrs.evolve(self, operator=outline, column_norms=norms, intercept=True)

    def total(self, question: Question) -> list[Any]:
        """The sums over all shards of what `question` gives for each."""
        sums: list[Any] = ask(_Trip(self, question))
        return sums


def _bound_times(v: Array, shard: Composed) -> list[Any]:
    return [shard.operator.adjoint(shard.inner.row_lipschitz() * shard.operator.apply(v))]


@attrs.frozen
class _Trip:
    """A question for the shards. Those of runs that advance together share a round trip."""

    term: ShardedFit
    question: Question

    @property
    def kind(self) -> tuple[int, ...]:
        return (id(self.term),)

    @classmethod
    def serve(cls, requests: list[Self]) -> list[Any]:
        term, questions = requests[0].term, [request.question for request in requests]
        sums = term.rows_of_data.total(_Answers(term.inner, term.intercept, questions))
        return [list(answer.values) for answer in sums]


@attrs.frozen
class _Sums:
    """One question's answers, which add up term by term."""

    values: tuple[Any, ...]

    def __add__(self, other: Self) -> "_Sums":
        return _Sums(tuple(a + b for a, b in zip(self.values, other.values, strict=True)))


@attrs.frozen
class _Answers:
    """What a worker runs on its shard. It holds no data."""

    loss: RowLoss
    intercept: bool
    questions: list[Question]

    def __call__(self, X: Any, y: Array, weights: Array | None) -> list[_Sums]:
        operator = _unchecked(X)
        y, unit = np.asarray(y, self.loss.y.dtype), self.loss.weights
        loss = attrs.evolve(
            self.loss, y=y, weights=unit if weights is None else row_weights(unit * weights, y)
        )
        shard = Composed(loss, with_ones(operator) if self.intercept else operator)
        with np.errstate(all="ignore"):
            return [_Sums(tuple(question(shard))) for question in self.questions]


def _unchecked(X: Any) -> Any:
    return as_operator("X", X) if is_sparse(X) else DenseMatrix(as_floats("X", X))


def _inspect(X: Any, y: Array, weights: Array | None) -> list[Any]:
    operator = _unchecked(X)
    with np.errstate(all="ignore"):
        squares = operator.squared_column_norms()
    if not np.isfinite(squares).all():  # finite squares prove finite entries, in the same pass
        as_operator("X", X)
    as_array("y", y)
    mass = len(y) if weights is None else as_weights("sample_weight", weights).sum()
    return [operator.stored, mass, squares]


def sharded_fit(
    loss: type[RowLoss], X: Any, y: Any, mean: bool, sample_weight: Any, parameters: dict[str, Any]
) -> ShardedFit:
    """The term, after one pass that validates every shard."""
    if sample_weight is not None and not is_dask(sample_weight):
        sample_weight = as_floats("sample_weight", sample_weight)
    rows = split_rows(X, y, sample_weight)
    stored, mass, squares = rows.total(_inspect)
    if mass == 0:
        raise InputError("sample_weight is zero for every row.")
    stand_in = np.zeros((1, *y.shape[1:]), np.float32 if X.dtype == np.float32 else np.float64)
    inner = loss(stand_in, 1 / float(mass) if mean else 1.0, **parameters)
    return ShardedFit(inner, rows, Outline(X.shape, int(stored)), np.sqrt(squares))
