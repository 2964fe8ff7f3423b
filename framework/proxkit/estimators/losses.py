"""From an estimator's `loss` to a term on the coefficients."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np
import scipy.sparse

from proxkit.arrays import Array
from proxkit.errors import InputError, unknown
from proxkit.estimators.penalties import as_options, parameters_of
from proxkit.protocols import HasConstantFit, supports
from proxkit.registry import registry
from proxkit.terms.compose import Composed, compose
from proxkit.terms.intercept import with_intercept
from proxkit.terms.scale import scale


class Rows(NamedTuple):
    """Validated data. The weights are positive, or None for equal ones."""

    X: Any
    y: Array
    weights: Array | None

    def take(self, rows: Array) -> "Rows":
        return Rows(*(None if part is None else part[rows] for part in self))

    @property
    def shares(self) -> Array:
        """Each row's share of a mean."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return (weights / weights.sum()).astype(self.X.dtype, copy=False)


@attrs.frozen
class DataLoss:
    """A loss that `build(X, y, sample_weight=...)` makes, as registered objectives do."""

    build: Callable[..., Any]

    def term(self, rows: Rows, intercept: bool) -> Any:
        weighted = {} if rows.weights is None else {"sample_weight": rows.weights}
        term = self.build(rows.X, rows.y, **weighted)
        if not intercept:
            return term
        if isinstance(term, Composed):
            return with_intercept(term)
        return self.build(_with_ones(rows.X), rows.y, **weighted)

    def level(self, rows: Rows, term: Any) -> Array | float:
        """The intercept for `term` to start from."""
        loss = term.inner if isinstance(term, Composed) else None
        return loss.constant_fit() if supports(loss, HasConstantFit) else 0.0


@attrs.frozen
class EntryLoss:
    """The mean of a term such as `pinball`, on the residuals y − z or on the `margins` y·z."""

    inner: Any
    margins: bool

    def term(self, rows: Rows, intercept: bool) -> Any:
        X = _with_ones(rows.X) if intercept else rows.X
        if self.margins:
            return compose(self._mean(rows), scipy.sparse.diags_array(rows.y.astype(X.dtype)) @ X)
        return compose(self._mean(rows), -X, rows.y)

    def level(self, rows: Rows, term: Any) -> float:
        return 0.0 if self.margins else float(np.median(rows.y))

    def _mean(self, rows: Rows) -> Any:
        if attrs.has(type(self.inner)) and getattr(self.inner, "weights", False) is None:
            return attrs.evolve(self.inner, weights=rows.shares)
        if rows.weights is not None:
            name = type(self.inner).__name__
            raise InputError(f"sample_weight needs a loss with free `weights`, unlike {name}.")
        return scale(self.inner, 1 / len(rows.y))


Loss = DataLoss | EntryLoss


def as_loss(loss: Any, options: Any, margins: bool) -> Loss:
    """An objective's or a prox's name, a function of X and y, or a term on each row's outcome."""
    options = as_options("loss_options", options, loss)
    if isinstance(loss, str):
        if loss in registry.names("objective") and _takes_data(loss):
            return DataLoss(functools.partial(registry.build, "objective", loss, **options))
        if loss not in registry.names("prox"):
            fits = filter(_takes_data, registry.names("objective"))
            raise unknown("loss", loss, [*fits, "epsilon_insensitive", "hinge", "pinball"])
        loss = registry.build("prox", loss, **options)
    elif callable(loss) and (isinstance(loss, type) or not hasattr(loss, "value")):
        return DataLoss(functools.partial(loss, **options))
    if not hasattr(loss, "value"):
        raise InputError(f"loss must be a name, a function of X and y or a term, not {loss!r}.")
    if isinstance(loss, Composed):
        raise InputError("loss already holds data. Give its name, or a function of X and y.")
    return EntryLoss(loss, margins)


def _takes_data(name: str) -> bool:
    """Whether an objective's first two arguments can be a matrix and its targets."""
    count = len(parameters_of(registry.load("objective", name)))
    return count >= 2 and name not in ("function", "quadratic", "torch")


def _with_ones(X: Any) -> Any:
    ones = np.ones((X.shape[0], 1), X.dtype)
    if scipy.sparse.issparse(X):
        return scipy.sparse.hstack([X, ones], format=X.format)
    return np.hstack([X, ones])
