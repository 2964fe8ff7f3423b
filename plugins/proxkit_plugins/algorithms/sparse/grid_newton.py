"""Proximal Newton at many values of `lam` side by side, so that they share every product."""

from typing import NamedTuple, Protocol

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon
from proxkit.certificates.batches import Curvatures, predictions_of
from proxkit.protocols import HasLipschitz, supports
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.kinks import Kinks

# Every 16th point is solved from a common start, and the others from between their neighbours.
_STRIDES = (16, 4, 1)
_MOST_STEPS = 40
_LENGTHS = (*(0.5**k for k in range(1, 12)), 0.0)


class Points(NamedTuple):
    """Points of a grid, with their predictions z. Each array has a row to each point."""

    lams: Array
    x: Array
    z: Array
    penalties: Array
    values: Array


class Models(Protocol):
    """What a kind of penalty does with quadratic models."""

    def gaps(self, at: Points, gradients: Array) -> Array:
        """Estimates of the duality gaps."""

    def minimisers(
        self, at: Points, gradients: Array, curvatures: Curvatures, reductions: Array
    ) -> Array:
        """Points at which the gaps should shrink by `reductions`; NaN for one that is given up."""


@attrs.frozen(eq=False)
class GridNewton:
    """Minimises the fit of `null` plus lam · kinks. It aims at `tol`, and certifies nothing."""

    null: FitEvaluation
    kinks: Kinks
    models: Models
    tol: float

    def trace(self, lams: Array, origin: Array) -> Array:
        """The solutions at the decreasing `lams`, with NaN in those that were given up."""
        x = np.tile(origin, (len(lams), 1))
        places, logs = np.arange(len(lams)), -np.log(lams)
        done = np.zeros(len(lams), bool)
        for stride in (1,) if self.null.term.quadratic else _STRIDES:
            if stride > 1 and 3 * stride > 2 * len(lams):
                continue
            new = ~done & ((places % stride == 0) | (places == len(lams) - 1))
            if done.any():
                x[new] = _interpolated(logs[new], logs[done], x[done])
            x[new] = self.improve(lams[new], x[new])
            done |= new
        return x

    def improve(self, lams: Array, starts: Array) -> Array:
        """The points that Newton steps reach from these starts."""
        found, live = starts.copy(), np.arange(len(starts))
        fit, null_value = self.null.term, float(self.null.value)
        here = self._at(lams.copy(), starts, predictions_of(fit, starts))
        damping, before = np.full(len(lams), self.null.flat_share / 2), np.full(len(lams), np.inf)
        for _ in range(_MOST_STEPS):
            gradients = fit.operator.adjoint(fit.inner.gradient(here.z).T).T
            gaps = self.models.gaps(here, gradients)
            gained = np.maximum(null_value - here.values, 0) + gaps
            # A gap that has stopped falling near the round-off will fall no further.
            stuck = (gaps > before / 2) & (gaps < 1e4 * epsilon(starts) * abs(null_value))
            going = np.flatnonzero((gaps > self.tol / 4 * gained) & ~stuck)
            if len(going) == 0:
                break
            live, damping, before, shares = (a[going] for a in (live, damping, gaps, gaps / gained))
            if len(going) < len(gaps):
                here, gradients = Points(*(part[going] for part in here)), gradients[going]
            reductions = self.tol / 8 / shares
            if not fit.quadratic:
                reductions = np.maximum(reductions, np.minimum(shares, 1e-2))
            curvatures = self._curvatures(here.z, damping)
            goals = self.models.minimisers(here, gradients, curvatures, reductions)
            here, lengths = self._searched(here, gradients, goals)
            damping = np.where(lengths == 1, damping / 10, damping / np.maximum(lengths, 0.1))
            damping[lengths == 0] += 1e-3
            found[live] = here.x
        return found

    def _at(self, lams: Array, x: Array, z: Array) -> Points:
        penalties = lams * self.kinks.values(x).sum(axis=1)
        return Points(lams, x, z, penalties, self.null.term.inner.value(z) + penalties)

    def _curvatures(self, z: Array, damping: Array) -> Curvatures:
        """A loss with flat stretches gets a share of its largest curvature in every row."""
        loss = self.null.term.inner
        curvatures = Curvatures.of(loss, z)
        if not damping.any():
            return curvatures
        bound = loss.lipschitz() if supports(loss, HasLipschitz) else self.null.curvature.max()
        extra = (bound * np.maximum(damping, 1e-12))[:, None].astype(z.dtype)
        return curvatures._replace(diagonal=curvatures.diagonal + extra)

    def _searched(self, here: Points, gradients: Array, goals: Array) -> tuple[Points, Array]:
        """Halve each step until its value falls. Returns the steps' lengths too."""
        there = self._at(here.lams, goals, predictions_of(self.null.term, goals))
        promised = np.vecdot(gradients, goals - here.x) + there.penalties - here.penalties
        slack, lengths = 1e-4 * np.minimum(promised, 0), np.ones(len(goals))
        noise = 8 * epsilon(goals) * (abs(here.values) + abs(float(self.null.value)))
        tried = np.flatnonzero(~np.isnan(goals[:, 0]))
        for length in _LENGTHS:
            tried = tried[~(there.values <= here.values + noise + lengths * slack)[tried]]
            if len(tried) == 0:
                break
            x, z, lengths[tried] = here.x[tried], here.z[tried], length
            if length:
                x, z = (x + there.x[tried]) / 2, (z + there.z[tried]) / 2
            for whole, part in zip(there, self._at(here.lams[tried], x, z), strict=True):
                whole[tried] = part
        return there, lengths


def _interpolated(places: Array, known: Array, x: Array) -> Array:
    """Straight lines between the rows of x at the increasing `known`; level towards a NaN."""
    ranks = np.interp(places, known, np.arange(len(known)))
    left = ranks.astype(int)
    right, shares = np.minimum(left + 1, len(known) - 1), (ranks - left)[:, None]
    return x[left] + shares * np.nan_to_num(x[right] - x[left])
