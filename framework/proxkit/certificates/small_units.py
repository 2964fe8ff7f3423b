"""An entry in small units has a small residual however wrong it is, so it is moved on trial."""

import math
from collections.abc import Callable

import numpy as np

from proxkit.arrays import Array, epsilon, like, namespace, to_numpy
from proxkit.certificates.base import relative

_TRIALS = 4


def hidden_gain(
    slopes: Array,
    first: Array,
    fall: Callable[[Array], float],
    value: float,
    gained: float,
    tol: float,
) -> float:
    """The share of all gains that one entry still holds, if a trial shows it to exceed `tol`.

    `slopes` is the signed residual, and `fall(shift)` is how much a shift of x lowers the value.
    The suspects are the entries whose residual is still about its `first` size.
    """
    suspect = abs(slopes) > math.sqrt(tol) * first
    if not namespace(slopes).any(suspect):
        return 0.0
    entries = np.flatnonzero(to_numpy(suspect))
    now, before = (to_numpy(sizes).flat[entries].astype(float) for sizes in (slopes, first))
    changes = np.abs(np.log(np.abs(now) / (before + 1e-300)))
    least = max(tol * gained, 1e3 * epsilon(slopes) * (abs(value) + gained))
    promised = 4 * least  # by the slope alone
    for i in np.argsort(changes)[:_TRIALS]:
        shift = np.zeros(slopes.shape)
        shift.flat[entries[i]] = -promised / now[i]
        fallen = fall(like(shift, slopes))
        if least < fallen < 2 * promised:  # a larger fall is into another basin
            bend = max(promised - fallen, tol * least)
            depth = promised / (4 * bend) * promised  # of the parabola through the trial
            return relative(depth, gained + depth)
    return 0.0
