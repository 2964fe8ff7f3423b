"""Coordinate ascent on the dual of a support vector machine with sparse or wide data."""

from collections.abc import Iterator

import attrs
import numpy as np

from proxkit.arrays import Array, is_sparse, to_numpy
from proxkit.compiled import in_place_kernel
from proxkit.model import Problem
from proxkit.state import Start, State, Suitability, unsuited
from proxkit_plugins.algorithms.splitting.common import warm_duals
from proxkit_plugins.algorithms.splitting.cornered import CorneredFit
from proxkit_plugins.algorithms.splitting.handover import then_admm

# An iteration visits the rows in play until that has cost this many passes over all rows.
_EFFORT = 6
# It gives way to ADMM if the gap has not fallen tenfold in this many iterations.
_PATIENCE = 40


@attrs.frozen
class DualCoordinate:
    """Hsieh et al.'s method for Σ max(lowᵢ·rᵢ, highᵢ·rᵢ) + Σ ridgeⱼ/2 · xⱼ², with r = A x + b.

    It keeps x = −Aᵀu / ridge, and maximises the dual over one uᵢ in [lowᵢ, highᵢ] at a time. An
    intercept gets a ridge about its last value. If progress is slow, `admm` goes on.
    """

    top_score = 80
    max_iter = 20_000
    host_only = True

    def suitability(self, problem: Problem) -> Suitability:
        fit = CorneredFit.of(problem)
        if fit is None or to_numpy(fit.penalty.below + fit.penalty.above).any():
            return unsuited("it takes a piecewise linear loss on a matrix, plus ridge")
        operator = fit.block.operator
        rows, columns = operator.shape
        if np.count_nonzero(fit.penalty.flat((columns,))[2]) < max(columns - 1, 1):
            return unsuited("all entries but one need a ridge")
        reason = f"{fit.block.name} is piecewise linear beside a ridge, so its dual is in a box"
        # Rows that are sparse, or few beside their length, hardly disturb one another.
        pays = 2 * operator.stored < rows * columns or 2 * rows <= columns
        return Suitability(80 if pays else 10, reason)

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        fit = CorneredFit.of(problem)
        assert fit is not None
        return then_admm(_epochs(fit, start), problem, start)


def _epochs(fit: CorneredFit, start: Start) -> Iterator[State]:
    from scipy.sparse import csr_array

    operator, shift = fit.in_doubles()
    A, (below, above, _) = operator.array(by_rows=True), fit.loss.flat(shift.shape)
    A, ridge = A if is_sparse(A) else csr_array(A), fit.penalty.flat(start.x.shape)[2]
    squares, free = csr_array((A.data**2, A.indices, A.indptr), A.shape), ridge == 0
    give = 1 / np.where(free, np.inf, ridge)
    curvatures, column, imbalance = squares @ give, A @ free, 0.0
    # At first, the intercept adds a tenth to a typical row's curvature.
    give[free] = least_give = 0.1 * curvatures.sum() / (column @ column or 1.0)
    table = np.stack([shift, -below, above, curvatures + least_give * column**2], axis=1)
    held = warm_duals(start, [shift if is_loss else start.x for is_loss in fit.split_terms])
    u = held[fit.split_terms.index(True)].astype(np.float64).clip(-below, above)
    x = np.where(free, start.x, -give * (u @ A))
    matrix = (
        A.indptr.view(f"u{A.indptr.itemsize}"),
        A.indices.view(f"u{A.indices.itemsize}"),
        A.data,
    )
    first, goal, idle = float(fit.loss.value(shift)), np.inf, 0
    rng = np.random.default_rng(0)
    while idle < _PATIENCE:
        order, draws = rng.permutation(len(u)), rng.random(len(u))
        gap = _epoch(*matrix, table, give, order, draws, u, x, steps=50 * A.nnz)
        yield fit.state(x.copy(), (u.copy(), ridge * x), gap <= 3 * start.tol * first, start)
        goal, idle = (gap / 10, 0) if gap < goal else (goal, idle + 1)
        if free.any():
            # Centre the intercept's ridge anew. It softens while the duals stay out of balance.
            last, imbalance = imbalance, u @ column
            factor = 2.0 if imbalance * last > last**2 / 3 else 0.7 if imbalance * last < 0 else 1.0
            give[free] = min(max(factor * give[free].item(), least_give), 100 * least_give)
            table[:, 3] = curvatures + give[free] * column**2
            x[free] -= give[free] * imbalance


@in_place_kernel
def _epoch(
    ends: Array,
    columns: Array,
    entries: Array,
    table: Array,
    give: Array,
    order: Array,
    draws: Array,
    u: Array,
    x: Array,
) -> float:
    """Visit every row, then those whose dual is in play. Returns the gap that the first pass saw.

    A row of `table` holds bᵢ, lowᵢ, highᵢ and the dual's curvature in uᵢ.
    """
    count, visits, gap = len(order), 0, 0.0
    while count > 0 and visits < _EFFORT * len(order):
        kept = 0
        for place in range(count):
            i = order[place]
            r, low, high = table[i, 0], table[i, 1], table[i, 2]
            for k in range(ends[i], ends[i + 1]):
                r += entries[k] * x[columns[k]]
            if visits == 0:
                gap += max(low * r, high * r) - u[i] * r
            best = min(max(u[i] + r / (table[i, 3] + 1e-100), low), high)
            change, u[i] = best - u[i], best
            if change != 0:
                for k in range(ends[i], ends[i + 1]):
                    x[columns[k]] -= change * entries[k] * give[columns[k]]
                other = int(draws[kept] * (kept + 1))  # shuffles the rows that stay in play
                order[kept] = order[other]
                order[other] = i
                kept += 1
        count, visits = kept, visits + count
    return gap
