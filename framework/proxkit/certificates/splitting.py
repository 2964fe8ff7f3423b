"""The certificate of any sum of terms: a duality gap if there is one, else the residuals."""

import math
from collections.abc import Sequence

import numpy as np

from proxkit.arrays import Array, dot, epsilon, largest, namespace, norm, to_numpy
from proxkit.certificates.base import Assessment, Certificate, relative
from proxkit.certificates.composite import gap_certificate
from proxkit.certificates.small_units import hidden_gain
from proxkit.certificates.splitting_gap import Pair, duality_gaps, imbalance
from proxkit.certificates.splitting_view import Scales, Splitting
from proxkit.lazy import cached
from proxkit.linear import HasColumns
from proxkit.model import Problem
from proxkit.protocols import Prox, is_convex, is_indicator, supports
from proxkit.state import Start, State
from proxkit.terms.blocks import Block

_RESIDUAL = "primal-dual residual"


class SplittingCertifier:
    """Rebuilds each split and dual through the term's own prox, and so trusts neither.

    Errors are relative to the way from the cold start: its length, its change of value, and the
    slopes of the objective. The duals of constraints set no scale, since they grow without bound
    when constraints are disjoint.
    """

    def __init__(self, problem: Problem, start: Start) -> None:
        splitting = Splitting.of(problem)
        self._smooth, self._nonsmooth = splitting.smooth, splitting.nonsmooth
        self._blocks = (*self._smooth, *self._nonsmooth)
        self._scales = Scales.shared(problem, start)
        self._convex, self._is_composite = problem.convex, problem.composite is not None
        self._has_objective = not all(is_indicator(block.term) for block in self._blocks)
        self._tol, self._eps = start.tol, epsilon(start.x)
        # The problem's own sizes count in this share, for when the cold start is nearly optimal.
        self._share = min(max(100 * self._eps / (start.tol or 1.0), 1e-4), 1.0)

    def __call__(self, state: State) -> Assessment:
        images = [block.forward(state.x) for block in self._blocks]
        values, distances = zip(*map(_assessed, self._blocks, images), strict=True)
        value, infeasibility = sum(values), max(distances)
        pairs = self._pairs(state, images, values) if math.isfinite(value) else None
        if pairs is None:
            return Assessment(value, Certificate(_RESIDUAL, 1.0), infeasibility)
        certificate = self._certificate(state.x, pairs, distances)
        duals = tuple(pair.dual for pair in pairs[len(self._smooth) :])
        return Assessment(value, certificate, infeasibility, duals[0] if len(duals) == 1 else duals)

    def _pairs(
        self, state: State, images: Sequence[Array], values: Sequence[float]
    ) -> list[Pair] | None:
        """A pair for every block, smooth ones first; None if the state does not give them."""
        count, scales = len(self._smooth), self._scales
        splits, duals = state.splits or images[count:], state.duals
        pairs = [
            Pair.through(block, y, value, y, None)
            for block, y, value in zip(self._smooth, images, values, strict=False)
        ]
        if self._is_composite and not duals:  # the one penalty has the gradient to balance
            duals = (-sum((pair.image for pair in pairs), 0 * state.x),)
        if not len(splits) == len(duals) == len(self._nonsmooth):
            return None
        size = norm(state.x)
        given = self._nonsmooth, scales.gains, images[count:], values[count:], splits, duals
        for block, gain, y, value, split, dual in zip(*given, strict=True):
            if not (supports(block.term, Prox) and y.shape == split.shape == dual.shape):
                return None
            extent = max(norm(split), gain * self._share * scales.length)
            pull = max(norm(dual), scales.force / gain) or 1.0  # a dual may be mere noise
            step = extent / pull
            if not math.isfinite(step + pull):
                return None
            if state.step and not is_convex(block.term):
                step = min(step, state.step)  # a nonconvex prox has fixed points for each step
            noise = 2 * self._eps * (gain * size + extent)
            pairs.append(Pair.through(block, y, value, split + step * dual, step, noise))
        return pairs

    def _certificate(self, x: Array, pairs: list[Pair], distances: Sequence[float]) -> Certificate:
        scales, tol, count = self._scales, self._tol, len(self._smooth)
        length = max(norm(x - scales.cold), self._share * scales.length)
        if not self._has_objective:  # any feasible point is optimal
            length = scales.length
        nonsmooth = list(zip(pairs[count:], scales.gains, distances[count:], strict=True))

        def primal(distance: float, pair: Pair, gain: float) -> float:
            return relative(max(distance - 4 * pair.noise, 0.0), gain * length)

        infeasible = max((primal(d, pair, gain) for pair, gain, d in nonsmooth), default=0.0)
        if not self._has_objective:
            return Certificate("infeasibility", infeasible, proves_optimality=True)
        gained = self._gained(pairs)
        gap = math.inf
        for bound in duality_gaps(pairs, tol * gained) if self._convex else ():
            gap = min(gap, bound)
            if gap <= tol * gained:
                break
        by_gap = max(relative(gap, gained + gap), infeasible)
        if gap < math.inf and (by_gap <= tol or by_gap > math.sqrt(tol)):
            return gap_certificate(by_gap)
        residual = max(
            self._dual_residual(pairs),
            relative(sum(pair.gap for pair in pairs), gained),
            *(primal(norm(pair.y - pair.split), pair, gain) for pair, gain, _ in nonsmooth),
        )
        # A gap decides, unless the residuals are down to round-off and it still cannot close.
        if gap < math.inf and residual > min(100 * self._eps, tol):
            return gap_certificate(by_gap)
        if residual <= tol:
            residual = max(residual, self._hidden_gain(x, pairs, gained))
        return Certificate(_RESIDUAL, residual)

    def _hidden_gain(self, x: Array, pairs: Sequence[Pair], gained: float) -> float:
        """What the Lagrangian still has to lose along an entry in small units."""
        smooth, nonsmooth = pairs[: len(self._smooth)], pairs[len(self._smooth) :]
        if not smooth:
            return 0.0

        def fall(shift: Array) -> float:
            bent = (p.value - float(p.block.term.value(p.block.forward(x + shift))) for p in smooth)
            return sum(bent) - sum(float(dot(pair.image, shift)) for pair in nonsmooth)

        first, value = abs(self._scales.gradient), sum(abs(pair.value) for pair in smooth)
        slopes = namespace(x).where(first > 0, imbalance(pairs), first)
        return hidden_gain(slopes, first, fall, value, gained, self._tol)

    @cached
    def _cold(self) -> tuple[list[float], bool]:
        """Each block's value at the cold start, and whether that is feasible."""
        assessed = [_assessed(block, block.forward(self._scales.cold)) for block in self._blocks]
        return [value for value, _ in assessed], not any(distance for _, distance in assessed)

    def _gained(self, pairs: Sequence[Pair]) -> float:
        """The scale of values: all that there was to gain, if the cold start is feasible."""
        values, feasible = self._cold
        changes = [cold - pair.value for cold, pair in zip(values, pairs, strict=True)]
        changes = [change for change in changes if math.isfinite(change)]
        gained = sum(changes) if feasible else sum(map(abs, changes))
        typical = self._share * self._scales.force * self._scales.length
        return gained if gained > typical / 100 else typical

    def _dual_residual(self, pairs: Sequence[Pair]) -> float:
        """‖Σ Aᵢᵀuᵢ‖, relative to the objective's share of that sum."""
        total = imbalance(pairs)
        objective = [pair for pair in pairs if not is_indicator(pair.block.term)]
        scale = max(self._scales.force, *(norm(pair.image) for pair in objective))
        residual = relative(norm(total), scale)
        if residual > self._tol or not self._columns:
            return residual
        # A short column has a small residual however wrong its coefficient is.
        sizes: Array = sum(
            lengths * max(norm(pairs[i].dual), scale / lengths.max())
            for i, lengths in self._columns.items()
        )
        errors = np.abs(to_numpy(total)).reshape(len(sizes), -1).max(axis=1)
        for i, pair in enumerate(pairs):
            if i not in self._columns:
                sizes = np.where(sizes > 0, sizes + largest(pair.image), 0)
        return max(residual, float(np.max(errors / np.where(sizes > 0, sizes, np.inf))))

    @cached
    def _columns(self) -> dict[int, Array]:
        """The column lengths of each block of the objective that has a stored matrix."""
        lengths = {
            i: np.sqrt(to_numpy(block.operator.squared_column_norms()))
            for i, block in enumerate(self._blocks)
            if supports(block.operator, HasColumns) and not is_indicator(block.term)
        }
        return {i: found for i, found in lengths.items() if found.max() > 0}


def _assessed(block: Block, y: Array) -> tuple[float, float]:
    """The term's value at the point of its domain nearest to y, and the distance to there."""
    term = block.term
    value = float(term.value(y)) if hasattr(term, "value") else 0.0
    if value != math.inf or hasattr(term, "gradient") or not supports(term, Prox):
        return value, 0.0
    if is_indicator(term):
        return 0.0, norm(y - term.prox(y, 1.0))
    nearest = term.prox(y, epsilon(y) ** 2)
    return float(term.value(nearest)), norm(y - nearest)
