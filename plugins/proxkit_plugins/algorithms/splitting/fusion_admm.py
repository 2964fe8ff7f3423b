"""ADMM compiled for denoising and clustering: a squared distance plus lengths of differences."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import attrs
import numpy as np

from proxkit.arrays import Array, like, to_numpy
from proxkit.certificates.splitting_view import Splitting
from proxkit.compiled import kernel
from proxkit.linear.base import SolvesNormal
from proxkit.model import Problem
from proxkit.protocols import supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit_plugins.algorithms.splitting.common import Balance, is_quadratic, warm_duals

_RELAXATION = 1.8
_SWEEPS = 8
# With fewer rows than this, `admm` is done before a compiler would have loaded.
_FEWEST_ROWS = 5000
# The rows of one pass over the columns, which stay in the cache for the second pass.
_BAND = 512


class HasRowSlopes(Protocol):
    """The term Σ slopeᵢ · ‖rowᵢ‖₂."""

    @property
    def row_slopes(self) -> Array:
        """A NumPy vector with a slope for each row, or one for all."""


class ScalesRows(Protocol):
    def scaled_rows(self, factors: Array) -> Any:
        """The operator diag(factors) · A."""


@attrs.frozen
class FusionAdmm:
    """`admm` for (c/2)‖x − y‖² + Σ slopeᵢ‖(A x)ᵢ‖₂, with each row's ρ in proportion to its slope.

    An iteration is eight over-relaxed ADMM steps, each a solve and one pass over the rows.
    """

    max_iter = 5000
    host_only = True

    def suitability(self, problem: Problem) -> Suitability:
        splitting = Splitting.of(problem)
        if len(splitting.smooth_terms) != 1 or len(splitting.nonsmooth) != 1:
            return unsuited("it takes a squared distance and one norm of differences")
        (fit,), (norms,) = splitting.smooth, splitting.nonsmooth
        solvable = supports(norms.operator, SolvesNormal) and norms.offset is None
        if not (solvable and supports(norms.term, HasRowSlopes)):
            return unsuited(f"{norms.name} is not a sum of row lengths under a map with a solver")
        if fit.operator is not None or not is_quadratic(fit) or problem.shape is None:
            return unsuited(f"{fit.name} is not a squared distance to a point")
        curvature = to_numpy(fit.term.curvature(like(np.zeros(problem.shape), _like(problem))))
        if not 0 < curvature.min() == curvature.max():
            return unsuited(f"{fit.name} does not bend alike in every entry")
        pays = norms.operator.output_shape[0] >= _FEWEST_ROWS
        reason = f"a linear solve with {fit.name} for x, and a compiled prox for {norms.name}"
        return Suitability(80 if pays else 10, reason)

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        splitting = Splitting.of(problem)
        (fit,), (norms,) = splitting.smooth, splitting.nonsmooth
        operator, x = norms.operator, to_numpy(start.x)
        c = float(to_numpy(fit.term.curvature(fit.forward(start.x))).flat[0])
        centre = x - to_numpy(fit.term.gradient(fit.forward(start.x))) / c
        image = operator.apply(x)
        slopes = np.broadcast_to(norms.term.row_slopes, len(image))
        shares, weighted = _shares(slopes, operator)
        roots = np.sqrt(shares).astype(x.dtype)
        rho = getattr(start.previous, "fusion_rho", None) or c * _first_rho(image, roots, slopes)
        (dual,) = warm_duals(start, [like(image, start.x)])
        # Each row is z + u, of which the share `kept` is the split z. Columns are contiguous.
        v = _planes(image) + _planes(to_numpy(dual)) / (rho * shares).astype(x.dtype)
        kept, pull, balance = np.ones(len(image), x.dtype), np.empty_like(v), Balance([rho], 1)
        solve, alpha = weighted.normal_solver(1.0, rho / c), 0.0
        while True:
            reach, weights = slopes / (rho * shares), rho / c * shares
            for _ in range(_SWEEPS):
                _step(v, kept, _planes(image), alpha, reach, weights, pull, steps=_SWEEPS * v.size)
                residual = operator.adjoint(pull.T.reshape(image.shape))
                x, alpha = x + solve(residual + (centre - x)), _RELAXATION
                image = operator.apply(x)
            z, dual = v * kept, v * ((1 - kept) * rho * shares).astype(x.dtype, copy=False)
            x_shown, split, shown = (like(a, start.x) for a in (x, z.T, dual.T))
            splits, duals = (_shaped(split, image),), (_shaped(shown, image),)
            yield State(x_shown, None, None, splits, duals, {"fusion_rho": rho})
            if balance.is_due() and (rhos := balance.revised([rho], [z * roots], [dual / roots])):
                (rho,) = rhos
                v, alpha = z + dual / (rho * shares).astype(x.dtype), 0.0
                solve = weighted.normal_solver(1.0, rho / c)


def _like(problem: Problem) -> Array:
    return np.zeros(0) if problem.template is None else problem.template


def _shaped(rows: Array, image: Array) -> Array:
    return rows if image.ndim == 2 else rows.reshape(image.shape)


def _planes(rows: Array) -> Array:
    return np.ascontiguousarray(rows.reshape(len(rows), -1).T)


def _shares(slopes: Array, operator: Any) -> tuple[Array, Any]:
    """Each row's multiple of ρ, and the operator whose normal equations have those weights."""
    top = np.max(slopes, where=slopes < math.inf, initial=0.0)
    if top == 0 or slopes.min() == top or not supports(operator, ScalesRows):
        return np.ones(len(slopes)), operator
    shares = np.clip(slopes / top, 1e-12, 1.0)
    return shares, operator.scaled_rows(np.sqrt(shares))


def _first_rho(image: Array, roots: Array, slopes: Array) -> float:
    """A ρ, for c = 1, at which the prox shortens a typical row by about half."""
    length = float(np.linalg.norm(_planes(image) * roots))
    slope = float(np.linalg.norm(np.where(slopes < math.inf, slopes, 0.0) / roots))
    return 2 * slope / length if slope > 0 and length > 0 else 1.0


@kernel
def _step(
    v: Array, kept: Array, image: Array, alpha: float, reach: Array, weights: Array, pull: Array
) -> None:
    """v ← v + α(A x − z), then z ← prox(v) as `kept`, and `pull` ← weights · (z − u − A x)."""
    width, rows = v.shape
    work = np.empty(_BAND)
    for first in range(0, rows, _BAND):
        band = slice(first, min(first + _BAND, rows))
        share, limit, weight = kept[band], reach[band], weights[band]
        count = len(share)
        work[:] = 0.0
        for k in range(width):
            own, y = v[k, band], image[k, band]
            for i in range(count):
                own[i] += alpha * (y[i] - share[i] * own[i])
                work[i] += np.float64(own[i]) ** 2
        for i in range(count):
            length = math.sqrt(work[i])
            share[i] = max(length - limit[i], 0.0) / (length + 1e-300)
        for k in range(width):
            own, y, out = v[k, band], image[k, band], pull[k, band]
            for i in range(count):
                out[i] = weight[i] * ((2 * share[i] - 1) * own[i] - y[i])
