"""A primal–dual interior-point method for a piecewise linear loss on a stored matrix."""

from collections.abc import Iterator

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.certificates.splitting_view import Scales
from proxkit.model import Problem
from proxkit.state import Start, State, Suitability, unsuited
from proxkit_plugins.algorithms.splitting.cornered import CorneredFit
from proxkit_plugins.algorithms.splitting.handover import then_admm

# Up to this many columns, a factorisation costs little beside the rest of a step.
_FEW_COLUMNS = 300
_LARGEST_FACTOR = 4000
# Of many columns, this many are chosen at first. Those that nearly break their bound come too.
_FIRST_COLUMNS = 100
_NEARLY = 0.7
# With this share of the gap left, the duals show which columns are missing.
_SETTLED = 3e-3


@attrs.frozen
class InteriorPoint:
    """Mehrotra's predictor–corrector method for Σ max(lowᵢ·rᵢ, highᵢ·rᵢ) + Σ ridgeⱼ/2 · xⱼ².

    An iteration factors one weighted Gram matrix. An ℓ1 penalty on many columns holds most at zero,
    so it works on a few, and starts again if more are needed. If round-off ends its progress,
    `admm` goes on.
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
        return then_admm(_states(fit, cold, start), problem, start)


def _states(fit: CorneredFit, x: Array, start: Start) -> Iterator[State]:
    # Imported late: `auto` loads every algorithm, whatever the problem.
    from proxkit_plugins.algorithms.splitting.central_path import central_path

    (A, shift), cold = fit.in_doubles(), x.astype(np.float64)
    loss, penalty = fit.loss.flat(shift.shape), np.array(fit.penalty.flat(cold.shape))
    chosen = (penalty[:2].min(axis=0) == 0) | (cold != 0) | (len(cold) <= 4 * _FIRST_COLUMNS)

    def urges(pull: Array) -> Array:
        """How hard the loss pulls at each entry that is not chosen, over what holds it at zero."""
        slopes = np.where(pull > 0, penalty[1], penalty[0])
        return np.divide(abs(pull), slopes, where=~chosen, out=np.zeros(len(pull)))

    pull = 0 * cold if chosen.all() else -A.adjoint(fit.loss.subgradient(A.apply(cold) + shift))
    while True:
        most, urge = max(_FIRST_COLUMNS, 2 * int(chosen.sum())), urges(pull)
        strongest = np.argsort(-urge)[:most]
        chosen[strongest[urge[strongest] >= min(_NEARLY, urge.max())]] = True
        chosen |= chosen.mean() > 0.7
        (columns,) = chosen.nonzero()
        part = A if chosen.all() else A.take_columns(columns)
        for entries, u, gap in central_path(part, shift, loss, penalty[:, columns], cold[columns]):
            x, pull = np.zeros(len(cold)), -A.adjoint(u)
            x[columns] = entries
            lacks = part is not A and gap <= _SETTLED and urges(pull).max() > 1
            yield fit.state(x, (u, pull), gap <= start.tol / 2 and not lacks, start)
            if lacks:
                break
        else:
            return
