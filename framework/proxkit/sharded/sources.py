"""Where shards live, and how to add up a function over them."""

import functools
import math
import operator
import os
import re
import uuid
from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.errors import InputError
from proxkit.linear.convert import is_dask

# From a shard's parts of X, y and the weights, to a list of addends.
Summand: TypeAlias = Callable[..., list[Any]]

_MAPPED_ENTRIES = 1 << 21
_CACHED_ENTRIES = 1 << 19
_FAN_IN = 16


def split_rows(X: Any, y: Any, weights: Any) -> "DaskRows | MappedRows":
    """The rows of the data in shards. `weights` may be None."""
    for name, array in (("X", X), ("y", y), ("sample_weight", weights)):
        refuse_unknown_chunks(name, array)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X must be a nonempty matrix, but its shape is {X.shape}.")
    if y.shape[0] != X.shape[0]:
        raise InputError(f"X has {X.shape[0]} rows, but y has {y.shape[0]}.")
    if weights is not None and weights.shape != X.shape[:1]:
        raise InputError(f"X has {X.shape[0]} rows, but sample_weight has shape {weights.shape}.")
    if is_dask(X):
        return DaskRows.of(X, y, weights)
    return MappedRows(X, np.asarray(y), None if weights is None else np.asarray(weights))


def refuse_unknown_chunks(name: str, array: Any) -> None:
    """Rows cannot be matched up until it is known how many each chunk has."""
    if array is not None and np.isnan(array.shape).any():
        advice = f"Call {name}.compute_chunk_sizes()"
        raise InputError(f"{name} has chunks of unknown size. {advice}.")


def _add(*answers: list[Any]) -> list[Any]:
    return [functools.reduce(operator.add, addends) for addends in zip(*answers, strict=True)]


def in_shard(first_row: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """`function`'s result, with the row that its error names counted from the top of the data."""
    try:
        return function(*arguments)
    except InputError as error:
        moved = re.sub(r"(?<=\[)\d+", lambda row: str(int(row[0]) + first_row), str(error), count=1)
        raise InputError(moved) from None


def _in_bands(first_row: int, height: int, task: Summand, *arrays: Any) -> list[Any]:
    def answer(top: int) -> list[Any]:
        parts = (None if a is None else a[top : top + height] for a in arrays)
        return list(in_shard(first_row + top, task, *parts))

    sums: list[Any] = functools.reduce(_add, map(answer, range(0, arrays[0].shape[0], height)))
    return sums


def _in_chunk(first_row: int, task: Summand, X: Any, y: Array, weights: Array | None) -> list[Any]:
    """A tall, dense chunk goes in bands where large temporaries are dear.

    Dask starts its workers with a setting that hands each one back to the system at once.
    Elsewhere bands would only make the threads wait for the interpreter's lock.
    """
    rows, columns = X.shape
    height = max(_CACHED_ENTRIES // columns, 20 * columns)  # far more rows than a Hessian has
    bands = rows // height
    if bands < 2 or not isinstance(X, np.ndarray) or "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        return list(in_shard(first_row, task, X, y, weights))
    return _in_bands(first_row, math.ceil(rows / bands), task, X, y, weights)


@attrs.frozen(eq=False)
class MappedRows:
    """Bands of a memory map, each read and converted in turn."""

    X: Array
    y: Array
    weights: Array | None

    def total(self, task: Summand) -> list[Any]:
        height = max(_MAPPED_ENTRIES // self.X.shape[1], 1)
        return _in_bands(0, height, task, self.X, self.y, self.weights)


@attrs.frozen(eq=False)
class DaskRows:
    """The chunks of a Dask array, with y and the weights cut to match."""

    shards: tuple[tuple[Any, ...], ...]  # first row, then the keys of X, y and the weights
    graph: Any  # that computes those keys
    arrays: tuple[Any, ...]  # the workers keep their chunks only while these are alive

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any) -> "DaskRows":
        import dask.array
        from dask.highlevelgraph import HighLevelGraph

        heights = tuple(height for height in X.chunks[0] if height)

        def cut(array: Any) -> Any:
            chunks = (heights, *array.shape[1:])
            return array.rechunk(chunks) if is_dask(array) else dask.array.from_array(array, chunks)

        # X stays as its owner left it: held by the workers, or read again on each pass.
        arrays = cut(X), *(None if a is None else cut(a).persist() for a in (y, weights))
        chunks = [a.to_delayed().ravel() for a in arrays if a is not None]
        keys = [[chunk.key for chunk in own] for own in chunks]
        keys += [[None] * len(heights)] * (weights is None)
        tops = np.cumsum((0, *heights[:-1])).tolist()
        graph = HighLevelGraph.merge(*(own[0].dask for own in chunks))
        return cls(tuple(zip(tops, *keys, strict=True)), graph, arrays)

    def total(self, task: Summand) -> list[Any]:
        """One round trip. The order of the sum is fixed, so a lost worker changes no digit."""
        import dask.array
        from dask.base import get_scheduler
        from dask.highlevelgraph import HighLevelGraph
        from dask.task_spec import Task, TaskRef

        name = f"proxkit-{uuid.uuid4().hex}"
        tasks: dict[Any, Any] = {}

        def add_task(function: Callable[..., Any], *inputs: Any) -> tuple[str, int]:
            key = name, len(tasks)
            tasks[key] = Task(key, function, *(one and TaskRef(one) for one in inputs))
            return key

        level = [
            add_task(functools.partial(_in_chunk, top, task), *keys) for top, *keys in self.shards
        ]
        while len(level) > 1:
            level = [add_task(_add, *level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        # Handed straight to the scheduler: `dask.delayed` would add a third to each trip's cost.
        layers, needs = self.graph.layers, self.graph.dependencies
        graph = HighLevelGraph({**layers, name: tasks}, {**needs, name: set(layers)})
        answers: list[Any] = get_scheduler(cls=dask.array.Array)(graph, level)[0]
        return answers
