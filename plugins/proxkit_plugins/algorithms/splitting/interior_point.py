"""A primal–dual interior-point method for a piecewise linear loss on a stored matrix."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.certificates.splitting_view import Scales
from proxkit.model import Problem
from proxkit.state import Start, State, Suitability, unsuited
from proxkit_plugins.algorithms.splitting.cornered import CorneredFit, then_admm

# Up to this many columns, a factorisation costs little beside the rest of a step.
_FEW_COLUMNS = 300
_LARGEST_FACTOR = 4000
_MOST_STEPS = 200
_SIDES = np.array([[1.0], [-1.0]])


@attrs.frozen
class InteriorPoint:
    """Mehrotra's predictor–corrector method for Σ max(lowᵢ·rᵢ, highᵢ·rᵢ) + Σ ridgeⱼ/2 · xⱼ².

    The residuals r are those of the loss, and the entries of x that have an ℓ1 penalty. Each is
    the difference of two positive parts, and its dual keeps a slack from both ends of [low, high].
    An iteration factors one weighted Gram matrix. If round-off ends its progress, `admm` goes on.
    """

    top_score = 85
    max_iter = 20_000
    host_only = True

    def suitability(self, problem: Problem) -> Suitability:
        fit = CorneredFit.of(problem)
        if fit is None:
            return unsuited("it takes a piecewise linear loss on a matrix, plus ℓ1 or ridge")
        rows, columns = fit.block.operator.shape
        pays = min(columns, 2 * rows) <= _LARGEST_FACTOR
        reason = f"{fit.block.name} is piecewise linear, so a few factorisations solve it"
        return Suitability((85 if columns <= _FEW_COLUMNS else 70) if pays else 10, reason)

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        fit = CorneredFit.of(problem)
        assert fit is not None
        cold = Scales.shared(problem, start).cold  # a start near the boundary would be a slow one
        return then_admm(_steps(fit, cold, start), problem, start)


def _steps(fit: CorneredFit, cold: Array, start: Start) -> Iterator[State]:
    # Imported late: `auto` loads every algorithm, whatever the problem.
    from proxkit_plugins.algorithms.splitting.weighted_systems import WeightedSystems

    (A, shift), x = fit.in_doubles(), cold.astype(np.float64)
    systems = WeightedSystems.of(A)
    A, rows, (*of_x, ridge) = systems.operator, len(shift), fit.penalty.flat(x.shape)
    below, above = map(np.concatenate, zip(fit.loss.flat(shift.shape), of_x, strict=False))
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
        is_near = gap <= start.tol * first / 2
        on_rows, on_x = divided(u)
        shown = np.where(resting[1], 0.0, x) if gap <= 1e-3 * first else x
        yield fit.state(shown, (on_rows, on_x + ridge * x), is_near, start)
