"""The fixed-point residual of a proximal gradient step, which shows stationarity."""

from typing import Any

import numpy as np

from proxkit.arrays import Array, dot, epsilon, largest, namespace, to_numpy
from proxkit.certificates.base import relative
from proxkit.certificates.reference import Reference
from proxkit.certificates.small_units import hidden_gain
from proxkit.lazy import cached
from proxkit.protocols import is_convex
from proxkit.terms.compose import is_stored_fit
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.fit import FitEvaluation

# The columns sampled, by steepest gradient, to size a step or a scale.
_SAMPLE = 16


class FixedPointResidual:
    """‖x − prox(x − t·gradient)‖∞ / t, relative to the same at the reference point.

    The step t is the certificate's own: an algorithm's tiny step would make any point look fixed.
    """

    def __init__(self, penalty: Any, reference: Reference, first: Evaluation) -> None:
        self._penalty = penalty
        self._reference = reference
        self._first = first

    @cached
    def _anchor(self) -> Evaluation:
        """The null model; or where that gives no scale, the cold start or else the run's own."""
        null = self._reference.cold if self._reference.explains_all else self._reference.null
        if np.isfinite(float(null.value)) and 0 < largest(null.gradient) < np.inf:
            return null
        return (
            null if largest(self._moves(null, 1.0)) > 0 == largest(null.gradient) else self._first
        )

    @cached
    def _step(self) -> float:
        anchor = self._anchor
        if is_stored_fit(anchor.term):
            assert isinstance(anchor, FitEvaluation)
            length = self._reference.column_norms(_top(to_numpy(anchor.gradient))).max()
            curvature = anchor.mean_curvature * length**2
            if curvature > 0:
                return float(1 / curvature)
        return anchor.trial_step()

    @cached
    def _scales(self) -> Array:
        # The gradient's share keeps a scale when the anchor is itself nearly stationary.
        anchor = self._anchor
        return abs(self._moves(anchor, self._step)) + 1e-4 * abs(anchor.gradient)

    def _moves(self, at: Evaluation, step: float) -> Array:
        """The gradient mapping, without moves as small as the prox's own round-off."""
        moves = at.x - self._penalty.prox(at.x - step * at.gradient, step)
        return (
            namespace(moves).where(abs(moves) > 8 * epsilon(at.x) * abs(at.x), moves, 0 * moves)
            / step
        )

    def __call__(self, at: Evaluation, algorithm_step: float | None, tol: float) -> float:
        step = self._step
        if algorithm_step and not is_convex(self._penalty):
            step = min(step, algorithm_step)  # a nonconvex prox has fixed points for each step
        scale = largest(self._scales)
        if scale == 0:
            return relative(largest(self._moves(at, step)) + largest(at.gradient), scale)
        errors = self._errors(at, step, tol)
        residual = relative(largest(errors), scale)
        if not is_stored_fit(at.term):
            return residual
        errors, scales = to_numpy(errors).reshape(-1), to_numpy(self._scales).reshape(-1)
        entries = np.flatnonzero(errors)
        if residual > tol and len(entries) > 2 * np.count_nonzero(to_numpy(at.x)) + _SAMPLE:
            return residual  # too far off to be worth the columns' lengths
        # A short column has a small gradient however wrong its coefficient is.
        return relative(self._per_length(errors, entries), self._per_length(scales, _top(scales)))

    def _errors(self, at: Evaluation, step: float, tol: float) -> Array:
        """Each entry's residual, including any gradient too small to have moved it."""
        moves, longer = abs(self._moves(at, step)), largest(at.x) / largest(self._scales)
        # Beyond this ratio of the steps, what the shorter cannot see would be a share of `tol`.
        ratio = min(1e3, (tol or 1.0) / (1e3 * epsilon(at.x)))
        if is_convex(self._penalty) and ratio * step < longer < np.inf:
            # A convex prox has the same fixed points at a step long enough to register.
            far = abs(self._moves(at, longer)) + _unseen(at, longer)
            return namespace(moves).maximum(moves, far)
        return moves + _unseen(at, step)

    def still_to_gain(self, at: Evaluation, value: float, gained: float, tol: float) -> float:
        """What a small residual can hide, as a share of the gain so far."""
        if largest(self._scales) == 0:
            return 0.0
        share = 0.0
        if is_convex(self._penalty):
            # The first-order gain from going as far again: a gradient may fade, but this does not.
            errors = self._errors(at, self._step, tol)
            share = (float(dot(errors, abs(at.x - self._anchor.x))) / gained) ** 2
        if share > tol or is_stored_fit(at.term):
            return share

        def fall(shift: Array) -> float:
            trial = at.at(at.x + shift)
            return value - float(trial.value) - float(self._penalty.value(trial.x))

        moves = self._moves(at, self._step)
        return max(share, hidden_gain(moves, self._scales, fall, value, gained, tol))

    def _per_length(self, values: Array, entries: Array) -> float:
        lengths = self._reference.column_norms(entries)
        # An entry without data answers to its penalty alone, on the scale of the longest column.
        longest = self._reference.column_norms(_top(to_numpy(self._anchor.gradient))).max() or 1.0
        return float(np.max(values[entries] / np.where(lengths > 0, lengths, longest), initial=0))


def _unseen(at: Evaluation, step: float) -> Array:
    """The part of the gradient that is too small to have moved x, whatever the penalty."""
    return namespace(at.x).minimum(8 * epsilon(at.x) * abs(at.x) / step, abs(at.gradient))


def _top(values: Array) -> Array:
    """The sorted flat indices of the largest few magnitudes."""
    sizes = np.abs(values).reshape(-1)
    count = min(_SAMPLE, len(sizes))
    return np.sort(np.argpartition(sizes, -count)[-count:])
