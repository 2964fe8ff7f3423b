"""A loss on predictions, written once as its formulas for one row."""

import functools
from typing import Any, ClassVar, Self, TypeAlias

import attrs

from proxkit.arrays import Array, Scalar, Shape, like, namespace, summed
from proxkit.errors import InputError
from proxkit.linear import as_operator
from proxkit.linear.convert import as_dask_array, is_dask, is_out_of_core
from proxkit.linear.dense import DenseMatrix
from proxkit.terms.compose import Composed
from proxkit.terms.forwarding import only_if
from proxkit.terms.kinks import times
from proxkit.validate import as_array, as_choice, as_weights

# A `Composed` term, or one that offers the same sums over rows which lie elsewhere.
DataFit: TypeAlias = Any


@attrs.frozen(eq=False)
class RowLoss:
    """z → Σᵢ weightᵢ · loss(zᵢ, yᵢ).

    A subclass writes `losses` and `slopes`, and may add `curvatures`, `conjugates` and
    `max_curvature`. Each is entrywise in z and `self.y`, so leading axes of z form a batch.
    """

    y: Array
    weights: Array | float  # one number for all rows, or an array that broadcasts against y

    max_curvature: ClassVar[float | None] = None
    batched: ClassVar[bool] = True

    def losses(self, z: Array) -> Array:
        raise NotImplementedError

    def slopes(self, z: Array) -> Array:
        raise NotImplementedError

    @property
    def shape(self) -> Shape:
        return tuple(self.y.shape)

    @property
    def template(self) -> Array:
        return self.y

    @property
    def rows(self) -> int:
        return int(self.y.shape[0])

    def total(self, per_row: Array) -> Scalar:
        """The weighted sum over rows, for each member of the batch."""
        axes = tuple(range(-self.y.ndim, 0))
        if isinstance(self.weights, float):
            return self.weights * summed(per_row, axes)
        return summed(self.weights * per_row, axes)

    def mean(self, per_row: Array) -> Array:
        """The weighted mean over the rows of an array shaped like y."""
        if isinstance(self.weights, float):
            return summed(per_row, (0,)) / self.rows
        return summed(self.weights * per_row, (0,)) / summed(self.weights, (0,))

    def value(self, z: Array) -> Scalar:
        return self.total(self.losses(z))

    def gradient(self, z: Array) -> Array:
        return self.weights * self.slopes(z)

    @only_if(lambda self: hasattr(self, "curvatures"))
    def curvature(self: Any, z: Array) -> Array:
        return self.weights * self.curvatures(z)

    @only_if(lambda self: hasattr(self, "conjugates"))
    def conjugate(self: Any, u: Array) -> Scalar:
        return self.total(self.conjugates(u / self.weights))

    @only_if(lambda self: self.max_curvature is not None)
    def row_lipschitz(self: Any) -> Array | float:
        """The Lipschitz constant of each row's gradient, or one number for all."""
        weights = self.weights
        if not isinstance(weights, float):
            weights = namespace(weights).reshape(weights, (-1,))
        return self.max_curvature * weights

    @only_if(lambda self: self.max_curvature is not None)
    def lipschitz(self) -> float:
        bounds = self.row_lipschitz()
        return float(namespace(bounds).max(bounds))

    def take_rows(self, rows: Array) -> Self:
        weights = self.weights if isinstance(self.weights, float) else _rows_of(self.weights, rows)
        return attrs.evolve(self, y=_rows_of(self.y, rows), weights=weights)

    def scaled(self, factor: float) -> Self:
        return attrs.evolve(self, weights=times(factor, self.weights))


def _rows_of(array: Array, rows: Array) -> Array:
    if array.ndim == 1:
        return DenseMatrix(array[:, None]).take_rows(rows).array()[:, 0]
    return DenseMatrix(array).take_rows(rows).array()


def as_targets(y: Any, ndim: tuple[int, ...] = (1, 2), *, nonnegative: bool = False) -> Array:
    """Numeric targets, where a single column counts as a vector."""
    check = functools.partial(as_weights if nonnegative else as_array, "y")
    if is_dask(y):
        from proxkit.sharded.targets import checked_lazily

        targets = checked_lazily(as_dask_array(y), check)
    else:
        targets = check(y)
    if targets.ndim == 2 and targets.shape[1] == 1:
        targets = targets[:, 0]
    if targets.ndim not in ndim:
        wanted = "a vector or a matrix" if 2 in ndim else "a vector"
        raise InputError(f"y must be {wanted}, but its shape is {tuple(targets.shape)}.")
    return targets


def data_fit(
    loss: type[RowLoss], X: Any, y: Array, reduction: str, sample_weight: Any, **parameters: Any
) -> DataFit:
    """w → the mean or sum over rows of `loss` on X w, for targets that are already validated."""
    mean = as_choice("reduction", reduction, ("mean", "sum")) == "mean"
    if is_out_of_core(X):
        from proxkit.sharded.term import sharded_fit

        return sharded_fit(
            loss, as_dask_array(X), y, mean, as_dask_array(sample_weight), parameters
        )
    operator, y = as_operator("X", X), y.compute() if is_dask(y) else y
    rows = operator.output_shape[0]
    if y.shape[0] != rows:
        raise InputError(f"X has {rows} rows, but y has {y.shape[0]}.")
    template = getattr(operator, "template", None)
    y = y if template is None else like(y, template)
    if sample_weight is None:
        return Composed(loss(y, 1 / rows if mean else 1.0, **parameters), operator)
    weights = like(as_weights("sample_weight", sample_weight), y)
    xp = namespace(weights)
    if tuple(weights.shape) != (rows,):
        shape = tuple(weights.shape)
        raise InputError(f"X has {rows} rows, but sample_weight has shape {shape}.")
    if not xp.any(weights > 0):
        raise InputError("sample_weight is zero for every row.")
    weights = weights / xp.sum(weights) if mean else weights
    return Composed(loss(y, row_weights(weights, y), **parameters), operator)


def row_weights(weights: Array, y: Array) -> Array:
    """Weights that broadcast against y. None is quite zero, since conjugates divide by them."""
    weights = like(weights, y)
    xp = namespace(weights)
    weights = weights + float(xp.finfo(weights.dtype).smallest_normal)
    return xp.reshape(weights, (y.shape[0],) + (1,) * (y.ndim - 1))
