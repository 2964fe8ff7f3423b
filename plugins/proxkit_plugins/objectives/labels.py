"""Class labels, as numbers, text or booleans, turned into the targets that losses use."""

import functools
import numbers
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, to_numpy
from proxkit.errors import InputError
from proxkit.linear.convert import is_dask
from proxkit.terms.loss import RowLoss
from proxkit.validate import as_floats, refuse_entries

Encoder = Callable[[Any], tuple[Array, Array]]


@attrs.frozen(eq=False)
class LabelLoss(RowLoss):
    """A loss on labels, whose sorted values are `classes`."""

    classes: Array


def _also_on_dask(encode: Encoder) -> Encoder:
    @functools.wraps(encode)
    def encode_any(y: Any) -> tuple[Array, Array]:
        if not is_dask(y):
            return encode(y)
        from proxkit.sharded.targets import encoded_lazily

        return encoded_lazily(y, encode)

    return encode_any


@_also_on_dask
def as_signs(y: Any) -> tuple[Array, Array]:
    """−1 for the smaller of two labels and +1 for the larger, and the two labels."""
    labels = _as_labels(y)
    classes = np.unique(labels)
    if len(classes) > 2:
        found = f"it has {len(classes)}: {_listed(classes)}"
        raise InputError(f"y must have two labels, but {found}. For more, use 'multinomial'.")
    if len(classes) == 1:
        classes = _usual_pair(classes)
    return np.where(labels == classes[1], 1.0, -1.0), classes


@_also_on_dask
def as_one_hot(y: Any) -> tuple[Array, Array]:
    """A matrix with a column for each sorted label and a one in each row, and those labels."""
    labels = _as_labels(y)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) == 1:
        raise InputError(f"y must have at least two labels, but it has only {_listed(classes)}.")
    fractional = labels.dtype.kind == "f" and np.any(classes % 1 != 0)
    if fractional and len(classes) > max(10, len(labels) / 2):
        found = f"{len(classes)} different numbers in {len(labels)} rows"
        raise InputError(f"y must hold labels, but it looks continuous: {found}.")
    one_hot = np.zeros((len(labels), len(classes)))
    one_hot[np.arange(len(labels)), codes] = 1
    return one_hot, classes


def _usual_pair(only: Array) -> Array:
    """A single label has a side only under one of the codings 0/1 and ±1."""
    kind = only.dtype.kind
    if kind not in "biuf" or only[0] not in (-1, 0, 1):
        advice = "so its side is unknown. Code it as 1, or as 0 or -1"
        raise InputError(f"y has the single label {_listed(only)}, {advice}.")
    return np.array([0 if kind in "bu" or only[0] == 0 else -1, 1], dtype=only.dtype)


def _as_labels(y: Any) -> Array:
    """A NumPy vector of finite numbers or of text."""
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        raise InputError("y has masked entries. Fill or drop them first.")
    try:
        labels = to_numpy(y) if hasattr(y, "__dlpack__") else np.asarray(y)
    except ValueError as error:
        raise InputError(f"y must be a vector of labels: {error}") from None
    if labels.dtype.kind in "US" and not isinstance(y, np.ndarray):
        labels = np.asarray(y, dtype=object)  # or a NaN among text would become the label "nan"
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1 or len(labels) == 0:
        raise InputError(f"y must be a nonempty vector of labels, but its shape is {labels.shape}.")
    if labels.dtype == object:
        labels = _of_one_type(labels)
    if labels.dtype.kind in "fc":
        refuse_entries("y", labels, ~np.isfinite(as_floats("y", labels)), "a label")
    return labels


def _of_one_type(labels: Array) -> Array:
    text = np.array([isinstance(label, str) for label in labels])
    if text.any():
        refuse_entries("y", labels, ~text, "text, as the other labels are")
    else:
        numeric = np.array([isinstance(label, numbers.Real | np.bool_) for label in labels])
        refuse_entries("y", labels, ~numeric, "a label: a number, text or a boolean")
    return np.array(labels.tolist())


def _listed(classes: Array) -> str:
    return ", ".join(map(repr, classes[:5].tolist())) + ", …" * (len(classes) > 5)
