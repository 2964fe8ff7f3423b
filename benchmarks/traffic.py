"""Counts the round trips and bytes of solves on Dask arrays. Neither depends on the machine.

python -m benchmarks.traffic
"""

import pickle
from typing import NamedTuple
from unittest import mock

import dask.array as da
import numpy as np

import proxkit as pk
from benchmarks import datasets
from proxkit.sharded.sources import DaskRows

ROWS, COLUMNS, SHARDS, WORKERS = 20_000, 100, 2, 100


class Traffic(NamedTuple):
    trips: int
    sent: int  # bytes, to one shard
    returned: int


def traffic_of(call) -> Traffic:
    """What `call()` exchanges with each shard, as pickles."""
    sizes, total = [], DaskRows.total

    def counted(rows, task):
        sums = total(rows, task)
        sizes.append([len(pickle.dumps(message)) for message in (task, sums)])
        return sums

    with mock.patch.object(DaskRows, "total", counted):
        if not call().converged:
            raise RuntimeError("A solve whose traffic was being counted did not converge.")
    return Traffic(len(sizes), *np.sum(sizes, axis=0).tolist())


def _size(count: float) -> str:
    unit, scale = next(pair for pair in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if count >= pair[1])
    return f"{float(f'{count / scale:.2g}'):g} {unit}"


def traffic_table() -> str:
    """The markdown table of docs/performance.md."""
    X, signal = datasets.correlated(ROWS, COLUMNS, 20)
    signs, shards = np.sign(signal), da.from_array(X, (ROWS // SHARDS, COLUMNS))
    fits = {
        "Lasso": ("lasso", shards, signal, 0.01 * datasets.largest_lam(X, signal)),
        "ℓ1 logistic": ("sparse_logistic", shards, signs, 0.005 * datasets.largest_lam(X, signs)),
    }
    lines = [
        f"| Call | Round trips | Sent to a shard | Returned by it | In all, {WORKERS} workers |",
        "|---|---|---|---|---|",
    ]
    for label, arguments in fits.items():
        for ending, run in (("", pk.solve), (", path of 100", pk.path)):
            trips, sent, returned = traffic_of(lambda r=run, a=arguments: r(pk.problem(*a)))
            sizes = " | ".join(map(_size, (sent, returned, WORKERS * (sent + returned))))
            lines.append(f"| {label}{ending} | {trips} | {sizes} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(traffic_table())
