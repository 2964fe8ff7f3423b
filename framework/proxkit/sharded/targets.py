"""Targets that are a Dask array, converted and checked chunk by chunk."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.errors import InputError
from proxkit.linear.convert import as_dask_array
from proxkit.sharded.sources import in_shard, refuse_unknown_chunks


def checked_lazily(y: Any, check: Callable[[Array], Array]) -> Any:
    """`y`, with each chunk passed through `check` where it is computed."""
    refuse_unknown_chunks("y", y)
    return y.map_blocks(
        functools.partial(_check_chunk, check), dtype=np.float64, meta=np.zeros((0,) * y.ndim)
    )


def _check_chunk(check: Callable[[Array], Array], chunk: Array, block_info: Any = None) -> Array:
    return in_shard(block_info[0]["array-location"][0][0], check, chunk) if chunk.size else chunk


def encoded_lazily(y: Any, encode: Callable[[Array], tuple[Array, Array]]) -> tuple[Any, Array]:
    """What `encode` gives for all of `y`, though only its distinct labels are gathered."""
    import dask.array

    y = as_dask_array(y)
    refuse_unknown_chunks("y", y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.ndim != 1:
        raise InputError(f"y must be a vector of labels, but its shape is {y.shape}.")
    labels = dask.array.unique(y).compute()
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = int(dask.array.argmin(dask.array.isfinite(y)).compute())
        raise InputError(f"y[{row}] is not finite, but must be a label.")
    codes, classes = encode(labels)
    chunks = (y.chunks[0], *((length,) for length in codes.shape[1:]))
    options = {"chunks": chunks, "new_axis": list(range(1, codes.ndim)), "meta": codes[:0]}
    return y.map_blocks(functools.partial(_look_up, labels, codes), **options), classes


def _look_up(labels: Array, codes: Array, chunk: Array) -> Array:
    return codes[np.searchsorted(labels, chunk)]
