"""Default grids of `lam` for the problems in which no value makes the solution zero."""

import numpy as np

from proxkit.arrays import Array


def falling_from(top: float, ratio: float = 100.0) -> Array:
    """100 values, geometric, from `top` down to `top / ratio`. Data with no scale gets top = 1."""
    return (top or 1.0) * np.geomspace(1.0, 1 / ratio, 100)
