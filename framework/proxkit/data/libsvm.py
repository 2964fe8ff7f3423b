"""LIBSVM files, kept sparse, through scikit-learn."""

import io
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.datasets import load_svmlight_file

from proxkit.data.dataset import Dataset
from proxkit.data.source import Source


def read_libsvm(source: Source) -> Dataset:
    """`X`, `y`, and `first_index`: 0 if the file uses that index, and otherwise 1."""
    source.limit_bytes()
    with source.text() as file:
        content = file.read().encode()
    try:
        X, y = _parsed(content)
    except (ValueError, OverflowError):
        raise _first_fault(source, content.splitlines()) from None
    if not len(y):
        raise source.error("it has no rows.")
    source.limit_vector("its largest index", X.shape[1] - 1)
    first = int(X.nnz > 0 and X.indices.min() > 0)
    shape = X.shape[0], X.shape[1] - first
    X = scipy.sparse.csr_array((X.data, X.indices - first, X.indptr), shape=shape)
    return Dataset(str(source.path), "libsvm", {"X": X, "y": y, "first_index": np.array(first)})


def _parsed(content: bytes) -> tuple[Any, Any]:
    X, y = load_svmlight_file(io.BytesIO(content), zero_based=True)
    if not (np.isfinite(X.data).all() and np.isfinite(y).all()):
        raise ValueError("a value is not finite")
    return X, y


def _first_fault(source: Source, lines: list[bytes]) -> Exception:
    """The reader names no place, so it is found by halving: first the line, and then the item."""
    row, _ = _first_refused(lines, b"\n", whole_prefix=False)
    items = lines[row].split()
    item, cause = _first_refused(items, b" ", whole_prefix=True)
    form = "A row is a label and then index:value pairs, with rising indices."
    where = f"row {row + 1}, column {item + 1}"
    return source.error(f"{where}: {items[item].decode()[:40]!r} is refused ({cause}). {form}")


def _first_refused(parts: list[bytes], joint: bytes, *, whole_prefix: bool) -> tuple[int, str]:
    good, bad, cause = 0, len(parts) + 1, ""
    while bad - good > 1:
        middle = (good + bad) // 2
        try:
            _parsed(joint.join(parts[0 if whole_prefix else good : middle]))
            good = middle
        except (ValueError, OverflowError) as error:
            bad, cause = middle, str(error).rstrip(".")
    return good, "the index is too large" if "too large" in cause else cause
