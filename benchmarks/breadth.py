"""What the breadth workloads share: three sizes, and inputs drawn from one seed.

Tune with other values of `BREADTH_SEED`, so that the published inputs stay unseen.
"""

import functools
import os
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from benchmarks.workload import Workload

SEED = int(os.environ.get("BREADTH_SEED", "31250"))
SIZES = ("small", "usual", "ten times")


def generator(*labels: Any) -> np.random.Generator:
    """Random numbers that depend on the seed and these labels alone."""
    return np.random.default_rng([SEED, zlib.crc32(repr(labels).encode())])


def design(rng: np.random.Generator, rows: int, columns: int, sparse: bool = False) -> Any:
    """Columns of unequal scale: dense and correlated, or sparse with unequal counts, as in text."""
    scales = np.exp(rng.uniform(-0.5, 0.5, columns))
    if not sparse:
        noise = rng.standard_normal((rows, columns + 1))
        shared = rng.standard_normal((rows, 1))
        return (noise[:, 1:] + rng.uniform(0.3, 0.8) * noise[:, :-1] + 0.3 * shared) * scales
    entries = rows * min(30, max(2, columns // 10))
    popularity = rng.permutation(1 / (20 + np.arange(columns)) ** 0.7)
    where = rng.choice(columns, entries, p=popularity / popularity.sum())
    values = rng.uniform(0.2, 1.5, entries) * scales[where]
    places = rng.integers(rows, size=entries).astype(np.int32), where.astype(np.int32)
    return scipy.sparse.csc_matrix((values, places), shape=(rows, columns))


def at_sizes(
    name: str, description: str, load: Callable[..., Any], shapes: Sequence[Any], **fields: Any
) -> list[Workload]:
    """One workload for each size, with `load(rng, shape)` as its data. None skips a size."""

    def drawn(shape):
        return load(generator(name, shape), shape)

    fields = {"target": 1, "patience": 2.0, **fields}
    return [
        Workload(
            f"{name}_{size.split()[0]}",
            description,
            load=functools.partial(drawn, shape),
            size=size,
            **fields,
        )
        for size, shape in zip(SIZES, shapes, strict=True)
        if shape is not None
    ]
