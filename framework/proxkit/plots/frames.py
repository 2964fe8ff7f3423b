"""Results as pandas data frames."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas

from proxkit.arrays import Array, detached, to_numpy
from proxkit.plots.labels import checked_names, entry_labels

if TYPE_CHECKING:
    from proxkit.comparison import Row
    from proxkit.paths import Path


def solution_frame(x: Array, names: Iterable[object] | None) -> Any:
    shape = tuple(x.shape)
    rows = to_numpy(x).reshape(shape[0] if shape else 1, -1)
    columns = ["x"] if len(shape) < 2 else None
    return pandas.DataFrame(rows, checked_names(names, shape), columns, copy=True)


def path_frame(path: "Path", names: Iterable[object] | None) -> Any:
    shape = tuple(path.x.shape[1:])
    size = math.prod(shape)
    facts = {
        "lam": path.lams,
        "value": path.values,
        "status": [str(result.status) for result in path.results],
        "certificate": [result.certificate.value for result in path.results],
        "nonzeros": path.nonzeros,
    }
    labels = entry_labels(checked_names(names, shape), shape, range(size))
    labels = [f"x[{label}]" if label in facts else label for label in labels]
    entries = pandas.DataFrame(
        to_numpy(detached(path.x)).reshape(len(path), size), None, labels, copy=True
    )
    return pandas.concat([pandas.DataFrame(facts), entries], axis=1)


def comparison_frame(table: Iterable["Row"]) -> Any:
    records = [row._asdict() | {"status": str(row.status)} for row in table]
    return pandas.DataFrame(records).rename(columns={"label": "algorithm"})
