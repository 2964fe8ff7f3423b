"""A fit of a target to features: the units it is solved in, and what it predicts."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, is_sparse
from proxkit.validate import as_array, as_weights


@attrs.frozen(eq=False)
class Model:
    """What it takes to apply a solution to new rows."""

    features: tuple[str, ...]
    target: tuple[str, ...]
    intercept: bool  # as the last entry or row of the solution
    by_name: bool  # whether the features are columns under a header
    first_index: int = 1  # of the first feature in a LIBSVM file
    classes: tuple[Any, ...] = ()

    @property
    def outputs(self) -> tuple[str, ...]:
        """A name for each column of a solution that is a matrix."""
        return tuple(map(str, self.classes)) or self.target

    def scores(self, x: Array, X: Array) -> Array:
        return X @ x[:-1] + x[-1] if self.intercept else X @ x

    def labels(self, scores: Array) -> list[Any]:
        chosen = scores.argmax(axis=1) if scores.ndim == 2 else scores > 0
        return [self.classes[int(k)] for k in chosen]


def classes_of(fit: Any) -> tuple[Any, ...]:
    """The labels that a data-fit term tells apart; none if it is a regression."""
    labels = getattr(getattr(fit, "inner", None), "classes", None)
    if labels is None:
        return ()
    return tuple(int(k) if isinstance(k, float) and k % 1 == 0 else k for k in labels.tolist())


@attrs.frozen(eq=False)
class Scaling:
    """Columns as (X − centres) / spreads."""

    centres: Array
    spreads: Array

    def applied(self, X: Array) -> Array:
        if is_sparse(X):
            return X.multiply(1 / self.spreads).tocsr()
        return (X - self.centres) / self.spreads

    def undone(self, x: Array, intercept: bool) -> Array:
        """The solution for the columns as they were."""
        slopes = (x[: len(self.spreads)].T / self.spreads).T
        return np.concatenate([slopes, [x[-1] - self.centres @ slopes]]) if intercept else slopes


def scaling_of(X: Array, sample_weight: Array | None, *, centre: bool) -> Scaling:
    """To variance 1, over n. Centring would change a fit without intercept, or fill a sparse X."""
    shares = np.ones(X.shape[0])
    if sample_weight is not None:
        shares = as_weights("sample_weight", sample_weight)
    if is_sparse(X):
        from sklearn.utils.sparsefuncs import mean_variance_axis

        means, variances = mean_variance_axis(X.astype(np.float64), 0, weights=shares)
    else:
        X = as_array("X", X)
        means = np.average(X, 0, shares)
        variances = np.average((X - means) ** 2, 0, shares)
    spreads = np.sqrt(variances)
    spreads[spreads <= 1e-13 * np.abs(means)] = 1  # a constant column has only round-off
    return Scaling(means * (centre and not is_sparse(X)), spreads)
