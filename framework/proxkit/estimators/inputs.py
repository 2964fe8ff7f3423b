"""An estimator's data, validated as scikit-learn does it."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from proxkit.arrays import Array, is_sparse
from proxkit.errors import InputError
from proxkit.validate import as_array, as_weights

_FLOATS = np.float64, np.float32
_MATRICES = {"accept_sparse": ("csc", "csr"), "dtype": _FLOATS}
# Up to this many entries, zeros included, SciPy's cost per call outweighs the arithmetic it saves.
_SMALL_ENTRIES = 30_000


def training_data(estimator: Any, X: Any, y: Any, **options: Any) -> tuple[Any, Array]:
    """X and y, after noting on the estimator which columns X has."""
    is_ready = _is_ready(X) and _is_numeric(y) and len(y) == X.shape[0]
    if is_ready and (y.ndim == 1 or options.get("multi_output")):
        # The full validation would change nothing, and take longer than a small fit.
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = X.shape[1]
    else:
        X, y = validate_data(estimator, X, y, **options, **_MATRICES)
    is_small = is_sparse(X) and X.shape[0] * X.shape[1] <= _SMALL_ENTRIES
    return X.toarray() if is_small else X, y


def new_data(estimator: Any, X: Any) -> Any:
    """X, which must have the columns that the estimator was fitted to."""
    is_known = _is_ready(X) and X.shape[1] == estimator.n_features_in_
    if is_known and not hasattr(estimator, "feature_names_in_"):
        return X
    return validate_data(estimator, X, reset=False, **_MATRICES)


def row_weights(sample_weight: Any, count: int) -> Array | None:
    """A weight for each row, or None for equal ones."""
    if sample_weight is None:
        return None
    if not np.isscalar(sample_weight) and hasattr(sample_weight, "__array__"):
        sample_weight = np.asarray(sample_weight)
    weights = as_weights("sample_weight", sample_weight).astype(np.float64)
    if weights.shape not in ((), (count,)):
        raise InputError(f"X has {count} rows, but sample_weight has shape {weights.shape}.")
    if not weights.any():
        raise InputError("sample_weight is zero for every row.")
    return weights if weights.ndim else None


def _is_ready(X: Any) -> bool:
    entries = X.data if is_sparse(X) and X.format in ("csc", "csr") else X
    return _is_numeric(entries) and X.ndim == 2 and X.dtype in _FLOATS


def _is_numeric(array: Any) -> bool:
    """Whether this is a plain, nonempty vector or matrix of finite real numbers."""
    if type(array) is not np.ndarray or array.dtype.kind not in "biuf":
        return False
    try:
        as_array("data", array, (1, 2))
    except InputError:
        return False
    return True
