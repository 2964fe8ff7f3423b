"""MATLAB .mat files up to version 7.2, through SciPy."""

import math
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from proxkit.data.dataset import Dataset
from proxkit.data.source import Source

# What these hold declares its size only deep inside, where it cannot be checked beforehand.
_CONTAINERS = ("cell", "struct", "object", "function", "opaque", "unknown")


def read_mat(source: Source) -> Dataset:
    source.limit_bytes()
    try:
        with source.binary() as file:
            return Dataset(str(source.path), "mat", _variables(source, file))
    except NotImplementedError:
        raise source.error("it is in MATLAB's format 7.3. Save it with the flag -v7.") from None
    except (scipy.io.matlab.MatReadError, TypeError) as error:
        raise ValueError(str(error)) from None


def _variables(source: Source, file: Any) -> dict[str, Any]:
    declared = [entry for entry in scipy.io.whosmat(file) if not entry[0].startswith("__")]
    for name, shape, kind in declared:
        if kind in ("sparse", "logical"):  # the second may be sparse too
            source.limit_vector(f"the variable {name!r}", max(shape))
    dense = (math.prod(shape) for _, shape, kind in declared if kind != "sparse")
    source.limit_entries("it", sum(dense))
    file.seek(0)
    wanted = [name for name, _, kind in declared if kind not in _CONTAINERS]
    stored = scipy.io.loadmat(file, variable_names=wanted)
    advice = "Save its matrices as variables of their own."
    return {
        name: _plain(stored[name])
        if name in wanted
        else source.error(f"{name!r} is a MATLAB {kind}, not a matrix. {advice}")
        for name, _, kind in declared
    }


def _plain(matrix: Any) -> Any:
    """MATLAB has no vectors or scalars, so one row or column is read as a vector."""
    if scipy.sparse.issparse(matrix):
        matrix = scipy.sparse.csc_array(matrix)
        matrix.check_format()  # indices out of range would be read from outside the arrays
        return matrix if min(matrix.shape) > 1 else _plain(matrix.toarray())
    if matrix.dtype.kind == "U":
        return np.char.rstrip(matrix)
    return matrix.squeeze() if matrix.ndim == 2 else matrix
