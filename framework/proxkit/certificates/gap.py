"""The duality gap of h(A x) + g(x), as the sum of one Fenchel–Young gap for each term."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array, dot, epsilon, largest, like, to_numpy
from proxkit.certificates.reference import Reference, can_form_hessian
from proxkit.linear import Identity
from proxkit.linear.solve import pseudo_inverse
from proxkit.model import Composite
from proxkit.protocols import HasConjugate, HasDualNorm, is_convex, supports
from proxkit.terms.compose import Composed, is_fit
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.fit import DualPoint, FitEvaluation, beyond_round_off
from proxkit.terms.kinks import Kinks


def has_gap(composite: Composite) -> bool:
    """Whether both terms are convex and give their conjugates."""
    smooth, penalty = composite.smooth, composite.penalty
    loss = smooth.inner if is_fit(smooth) else smooth
    dual = supports(penalty, HasConjugate) or supports(penalty, HasDualNorm)
    return dual and supports(loss, HasConjugate) and is_convex(loss) and is_convex(penalty)


class DualityGap:
    """Builds a feasible dual point from the gradient, and bounds F(x) − F* with it."""

    def __init__(self, penalty: Any, reference: Reference) -> None:
        self._penalty = penalty
        self._reference = reference
        self._inverse: tuple[bytes, Array] | None = None

    def __call__(self, at: Evaluation, penalty: float, enough: float) -> tuple[float, Array | None]:
        """The gap and its dual point; infinity if there is none. Refines a gap above `enough`."""
        pinned = self._pinned(at.x)
        if len(pinned) and not can_form_hessian(at.term, len(pinned)):
            return math.inf, None
        fit = at if isinstance(at, FitEvaluation) else _on_identity(at)
        point = self._projected(fit, pinned)
        if point is None:
            return math.inf, None
        target = -point.image
        if len(pinned):
            target = to_numpy(target).copy()
            target.flat[pinned] = 0
            target = like(target, at.x)
        gap, shrink = self._gap(point, target, penalty)
        if gap > enough and fit is at and (forgiven := self._forgiven(fit, target)) is not None:
            gap, shrink = min((gap, shrink), self._gap(point, forgiven, penalty))
        return gap, point.shrunk(shrink)

    def _gap(self, point: DualPoint, target: Array, value: float) -> tuple[float, float]:
        """The gap once the dual point is shrunk into the penalty's dual domain, and that factor."""
        penalty = self._penalty
        excess = float(penalty.dual_norm(target)) if supports(penalty, HasDualNorm) else 1.0
        if not excess < math.inf:
            return math.inf, 0.0
        shrink = 1 / max(excess, 1.0)
        conjugate = penalty.conjugate(shrink * target) if supports(penalty, HasConjugate) else 0.0
        parts = [value, float(conjugate), -shrink * float(dot(point.primal.x, target))]
        return point.loss_gap(shrink) + beyond_round_off(parts, epsilon(target)), shrink

    def _pinned(self, x: Array) -> Array:
        """The entries whose dual must be exactly zero, which no shrinking can bring about."""
        kinks, free = self._penalty, self._reference.free
        if not isinstance(kinks, Kinks) or not kinks.has_free_side:
            return free
        idle = to_numpy((x != 0) & (kinks.subgradient(x) == 0))
        return np.union1d(free, np.flatnonzero(idle))

    def _projected(self, at: FitEvaluation, pinned: Array) -> DualPoint | None:
        """A dual point whose image vanishes, to round-off, on the pinned entries."""
        if len(pinned) == 0:
            return at.dual_point()
        noise, gradient = self._noise(at, pinned), at.gradient_at(pinned)
        if np.all(np.abs(gradient) <= noise):
            return at.dual_point()
        if not np.all(np.isfinite(gradient)):
            return None
        key = pinned.tobytes()
        if self._inverse is None or self._inverse[0] != key or not at.term.quadratic:
            self._inverse = key, pseudo_inverse(at.hessian(pinned))
        step = -self._inverse[1] @ gradient
        point = at.dual_point(pinned, step)
        left = np.abs(to_numpy(point.image).flat[pinned])
        return point if np.all(left <= noise + 1e-6 * np.abs(gradient).max()) else None

    def _noise(self, at: FitEvaluation, entries: Array) -> Array:
        x = to_numpy(at.x).reshape(-1)
        support = np.flatnonzero(x)
        spread = float(np.linalg.norm(self._reference.column_norms(support) * x[support]))
        return at.gradient_noise(self._reference.column_norms(entries), spread)

    def _forgiven(self, at: FitEvaluation, target: Array) -> Array | None:
        """The target moved towards a subgradient, by no more than the gradient's own round-off.

        Without this a tiny `lam`, or a large offset, could never be certified.
        """
        if not isinstance(self._penalty, Kinks):
            return None
        wanted = self._penalty.nearest_subgradient(at.x, target) - target
        if largest(wanted) > 1e5 * epsilon(target) * self._reference.steepness:
            return None  # far more than round-off
        wanted = to_numpy(wanted).reshape(-1)
        entries = np.flatnonzero(wanted)
        noise = self._noise(at, entries)
        moved = to_numpy(target).copy()
        moved.flat[entries] += np.clip(wanted[entries], -noise, noise)
        return like(moved, target)


def _on_identity(at: Evaluation) -> FitEvaluation:
    """A plain objective as a loss on x itself."""
    fit = FitEvaluation(Composed(at.term, Identity(tuple(at.x.shape))), at.x)
    fit.value, fit.slopes = at.value, at.gradient
    return fit
