"""What a certifier returns."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import attrs

from proxkit.arrays import Array
from proxkit.state import State


@attrs.frozen
class Certificate:
    """Evidence about a point. `value` is finite and relative to the problem's own scale."""

    kind: str
    value: float
    # A gap bounds the distance from the optimal value; a residual shows stationarity only.
    proves_optimality: bool = attrs.field(default=False, repr=False)


@attrs.frozen
class Assessment:
    """A state as the driver sees it."""

    value: float
    certificate: Certificate
    infeasibility: float = 0.0
    dual: Array | None = None
    details: dict[str, Any] = attrs.Factory(dict)  # for the result, under the state's own


Certifier: TypeAlias = Callable[[State], Assessment]


def relative(error: float, scale: float) -> float:
    """error / scale, kept finite. It is 1, which certifies nothing, where it is undefined."""
    if error == 0:
        return 0.0
    ratio = error / scale if 0 < scale < math.inf else math.nan
    return ratio if math.isfinite(ratio) else 1.0
