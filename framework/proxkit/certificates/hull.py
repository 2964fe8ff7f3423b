"""Membership of a convex set, decided from its oracle alone."""

from collections.abc import Callable

import attrs
import numpy as np

from proxkit.arrays import Array


@attrs.frozen(eq=False)
class Nearest:
    """The point of a set found nearest to a target. Neither flag holds if calls ran out."""

    point: Array
    reached: bool = False
    separated: bool = False


def nearest_point(lmo: Callable[[Array], Array], target: Array, tol: float, calls: int) -> Nearest:
    """Wolfe's minimum-norm-point method, on NumPy vectors.

    It ends within `tol` of the target, relative to the size of the points it combines, or at a
    hyperplane that separates the target from the set.
    """
    from scipy.optimize import nnls

    offsets = (lmo(-target) - target)[None]
    miss = offsets[0]
    for _ in range(calls):
        size = float(np.linalg.norm(offsets + target, axis=1).max())
        distance = float(np.linalg.norm(miss))
        if distance <= tol * size:
            return Nearest(target + miss, reached=True)
        offset = lmo(miss) - target
        if offset @ miss > tol * size * distance / 2:
            return Nearest(target + miss, separated=True)
        offsets = np.vstack([offsets, offset])
        # Asking softly for a sum of one changes only the scale of the best weights.
        system = np.vstack([offsets.T / np.abs(offsets).max(), np.ones(len(offsets))])
        wanted = np.append(np.zeros(len(target)), 1.0)
        weights = nnls(system, wanted, maxiter=30 * len(offsets))[0]
        miss, offsets = weights @ offsets / weights.sum(), offsets[weights > 0]
    return Nearest(target + miss)
