"""Mehrotra's predictor–corrector steps for Σ max(lowᵢ·rᵢ, highᵢ·rᵢ) + Σ ridgeⱼ/2 · xⱼ².

The residuals r are those of the loss, and the entries of x that have an ℓ1 penalty. Each is the
difference of two positive parts, and its dual u keeps a slack from both ends of [low, high].
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit_plugins.algorithms.splitting.weighted_systems import WeightedSystems

_MOST_STEPS = 200
_SIDES = np.array([[1.0], [-1.0]])


def central_path(
    A: Any, shift: Array, loss: Sequence[Array], penalty: Array, x: Array
) -> Iterator[tuple[Array, Array, float]]:
    """x, the loss's dual and the share of the gap that is left, for as long as steps help.

    The loss is of A x + shift. It and the penalty come as the flat parameters of their kinks.
    """
    systems = WeightedSystems.of(A)
    A, rows, ridge = systems.operator, len(shift), penalty[2]
    below, above = (np.concatenate([loss[side], penalty[side]]) for side in (0, 1))
    (used,) = (below + above > 1e-100 * (below + above).max()).nonzero()
    if len(used) == 0:
        return

    def residuals(x: Array, shift: Array | float = 0.0) -> Array:
        return np.concatenate([A.apply(x) + shift, x])[used]

    def divided(values: Array) -> tuple[Array, Array]:
        every = np.zeros(len(below))
        every[used] = values
        return every[:rows], every[rows:]

    def newton(pull: Array, targets: Array | float) -> tuple[Array, Array, Array, float]:
        """The changes that make parts · slacks equal `targets`, and the longest step along them."""
        on_rows, on_x = divided(u + pull)
        dx = solve(-(A.adjoint(on_rows) + on_x + ridge * x))
        lost = _SIDES * (weights * residuals(dx) + pull)  # by the slacks
        gained = targets - parts + ratios * lost
        fastest = max((lost / slacks).max(), -(gained / parts).min())
        return dx, gained, lost, 1 / max(fastest, 1e-3)

    r, u, half = residuals(x, shift), (above - below)[used] / 2, (above + below)[used] / 2
    slacks = np.stack([half, half])
    parts = np.maximum(_SIDES * r, 0) + (abs(r) @ half / len(r) or 1.0) / half
    first = gap = np.vdot(parts, slacks)
    for _ in range(_MOST_STEPS):
        ratios = parts / slacks
        weights = 1 / (ratios[0] + ratios[1])
        on_rows, on_x = divided(weights)
        solve = systems.solver(on_rows, on_x + ridge)
        _, gained, lost, reach = newton(weights * r, 0.0)
        step = min(reach, 1.0)
        share = (np.vdot(parts + step * gained, slacks - step * lost) / gap) ** 3
        targets = (share * gap / parts.size + gained * lost) / slacks
        dx, gained, lost, reach = newton(weights * (r - targets[0] + targets[1]), targets)
        step = min(reach * (1 - min(max(gap / first, 1e-4), 0.01)), 1.0)
        x, u = x + step * dx, u + step * lost[0]
        parts, slacks = parts + step * gained, slacks - step * lost
        r, gap = residuals(x, shift), np.vdot(parts, slacks)
        if not (1e-20 * first < gap < math.inf and step > 1e-8):
            return
        # An entry rests at its kink if its slacks have kept more of their size than its parts.
        resting = divided((parts * half).max(axis=0) * half < first / len(r) * slacks.min(axis=0))
        shown = np.where(resting[1], 0.0, x) if gap <= 1e-3 * first else x
        yield shown, divided(u)[0], gap / first
