"""A loss on A x at one point: every sum over rows that a solver or a certificate asks for."""

import math
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, dot, epsilon, largest, like, namespace, norm, to_numpy
from proxkit.lazy import cached
from proxkit.linear.base import HasColumns, uniform
from proxkit.linear.dense import DenseMatrix
from proxkit.protocols import HasCoupling, HasCurvature, HasFenchelGap, HasLipschitz, supports
from proxkit.terms.evaluation import Evaluation


class FitEvaluation(Evaluation):
    """A `Composed` smooth term at x. Entries are sorted NumPy indices into the flattened x."""

    @cached
    def predictions(self) -> Array:
        return self.term.forward(self.x)

    @cached
    def value(self) -> Scalar:
        return self.term.inner.value(self.predictions)

    @cached
    def slopes(self) -> Array:
        """The loss's gradient with respect to the predictions."""
        return self.term.inner.gradient(self.predictions)

    @cached
    def gradient(self) -> Array:
        return self.term.operator.adjoint(self.slopes)

    @cached
    def curvature(self) -> Array:
        """The diagonal part of the loss's Hessian; all ones for a loss that does not say."""
        loss = self.term.inner
        if supports(loss, HasCurvature):
            return loss.curvature(self.predictions)
        return namespace(self.predictions).ones_like(self.predictions)

    @cached
    def coupling(self) -> Array | None:
        loss = self.term.inner
        return loss.coupling(self.predictions) if supports(loss, HasCoupling) else None

    @cached
    def mean_curvature(self) -> float:
        return float(namespace(self.curvature).mean(self.curvature))

    @cached
    def slope_norm(self) -> float:
        return norm(self.slopes)

    @cached
    def flat_share(self) -> float:
        """The share of the predictions at which the loss has no curvature."""
        return float(np.mean(to_numpy(self.curvature) == 0))

    def at(self, x: Array) -> Evaluation:
        there = super().at(x)
        if "curvature" in vars(self) and self.term.quadratic:
            vars(there)["curvature"] = self.curvature
        return there

    def damped(self, share: float) -> "FitEvaluation":
        """This point with a share of the loss's largest curvature added to every row's."""
        loss = self.term.inner
        bound = loss.lipschitz() if supports(loss, HasLipschitz) else largest(self.curvature) or 1.0
        twin = self.handed_to(self.term, self.x)
        twin.gradient, twin.curvature = self.gradient, self.curvature + float(share * bound)
        return twin

    def extrapolated(self, previous: Evaluation, weight: float) -> Evaluation:
        """Predictions are linear in x, as is a quadratic's gradient: neither costs a product."""
        ahead = super().extrapolated(previous, weight)
        assert isinstance(ahead, FitEvaluation) and isinstance(previous, FitEvaluation)
        ahead.predictions = self.predictions + weight * (self.predictions - previous.predictions)
        if self.term.quadratic:
            ahead.gradient = self.gradient + weight * (self.gradient - previous.gradient)
        return ahead

    def excess(self, trial: Evaluation, move: Array) -> float:
        if not self.term.quadratic:
            return super().excess(trial, move)
        assert isinstance(trial, FitEvaluation)
        shift = trial.predictions - self.predictions
        return float(dot(shift, self.curvature * shift)) / 2

    def handed_to(self, term: Any, x: Array) -> "FitEvaluation":
        """This point as an evaluation of a term with more or fewer columns, where x is zero."""
        twin = FitEvaluation(term, x)
        shared = ("predictions", "value", "slopes", "curvature", "coupling")
        vars(twin).update({name: vars(self)[name] for name in shared if name in vars(self)})
        return twin

    def gradient_at(self, entries: Array) -> Array:
        """Some entries of the gradient as a NumPy vector, without a pass over the other columns."""
        operator = self.term.operator
        if "gradient" in vars(self) or not supports(operator, HasColumns):
            return to_numpy(self.gradient).reshape(-1)[entries]
        columns, outputs = np.divmod(entries, math.prod(self.x.shape[1:]))
        block = to_numpy(operator.take_columns(columns).adjoint(self.slopes))
        return block.reshape(len(entries), -1)[np.arange(len(entries)), outputs]

    def weighted(self, shift: Array) -> Array:
        """The loss's Hessian times a change of the predictions."""
        product = self.curvature * shift
        if self.coupling is None:
            return product
        overlap = namespace(shift).sum(self.coupling * shift, axis=-1, keepdims=True)
        return product - self.coupling * overlap

    def hessian_times(self, direction: Array) -> Array:
        operator = self.term.operator
        return operator.adjoint(self.weighted(operator.apply(direction)))

    def hessian(self, entries: Array, rough: bool = False) -> Array:
        """The Hessian's block at these entries, as a NumPy array; if `rough`, to a few digits."""
        operator = self.term.operator
        if not supports(operator, HasColumns):
            units = (self._scattered(entry, 1.0) for entry in entries)
            return np.array([to_numpy(self.hessian_times(u)).ravel()[entries] for u in units])
        if self.x.ndim == 1:
            whole = len(entries) == self.x.shape[0]
            block = operator if whole else operator.take_columns(entries)
            gram = getattr(block, "rough_gram", block.gram) if rough else block.gram
            return to_numpy(gram(uniform(self.curvature)))
        return self._hessian_of_outputs(operator, entries, rough)

    def _hessian_of_outputs(self, operator: HasColumns, entries: Array, rough: bool) -> Array:
        """Outputs share no curvature but through the coupling, whose part is one product."""
        height = self.predictions.shape[0]
        xp = namespace(self.x)
        columns, outputs = np.divmod(entries, math.prod(self.x.shape[1:]))
        curvature = xp.reshape(self.curvature, (height, -1))
        if self.coupling is None and xp.all(curvature == curvature[:, :1]):
            used, places = np.unique(columns, return_inverse=True)
            gram = to_numpy(operator.take_columns(used).gram(uniform(curvature[:, 0])))
            return gram[np.ix_(places, places)] * (outputs[:, None] == outputs)
        hessian = np.zeros((len(entries),) * 2)
        for output in np.unique(outputs):
            own = np.flatnonzero(outputs == output)
            gram = operator.take_columns(columns[own]).gram(uniform(curvature[:, int(output)]))
            hessian[np.ix_(own, own)] = to_numpy(gram)
        if self.coupling is not None:
            # The difference is singular, and round-off must not send a step along its null space.
            hessian.flat[:: len(entries) + 1] *= 1 + rough * 256 * epsilon(self.x)
            factors = DenseMatrix(self.coupling).take_columns(outputs).array()
            hessian -= to_numpy(operator.take_columns(columns).multiplied(factors).gram())
        return hessian

    def _scattered(self, entries: Array, values: Array) -> Array:
        vector = np.zeros(self.x.shape)
        vector.flat[entries] = values
        return like(vector, self.x)

    def gradient_noise(self, column_norms: Array, spread: float) -> Array:
        """The round-off in the gradient at columns of these lengths.

        `spread` is the norm of x with each entry weighted by its column's length: rounding x
        alone moves the predictions by that many epsilons.
        """
        return 8 * epsilon(self.x) * (self.mean_curvature * spread + self.slope_norm) * column_norms

    def dual_point(self, entries: Array | None = None, step: Array | None = None) -> "DualPoint":
        """The slopes here, or as the Hessian predicts them after a step on some entries."""
        if entries is None:
            return DualPoint(self, self.slopes)
        operator = self.term.operator
        dual = self.slopes + self.weighted(operator.apply(self._scattered(entries, step)))
        return DualPoint(self, dual)


@attrs.frozen(slots=False)
class DualPoint:
    """A dual variable u of the loss h."""

    primal: FitEvaluation
    dual: Array

    @cached
    def image(self) -> Array:
        """Aᵀu."""
        at = self.primal
        return at.gradient if self.dual is at.slopes else at.term.operator.adjoint(self.dual)

    def shrunk(self, shrink: float) -> Array:
        """shrink · u, as a result reports it."""
        return shrink * self.dual

    def loss_gap(self, shrink: float) -> float:
        """The loss's Fenchel–Young gap at shrink · u."""
        at = self.primal
        if shrink == 1 and self.dual is at.slopes:
            return 0.0
        return float(loss_gap(at.term.inner, at.predictions, at.value, shrink * self.dual))


def loss_gap(loss: Any, z: Array, value: Scalar, dual: Array) -> Array:
    """h(z) + h*(u) − ⟨z, u⟩ less its round-off, given h(z); one for each member of a batch."""
    eps, value = epsilon(dual), to_numpy(value)
    if supports(loss, HasFenchelGap):
        return np.maximum(to_numpy(loss.fenchel_gap(z, dual)) - (8 * eps) ** 2 * abs(value), 0)
    pairing = np.vecdot(z, dual) if value.ndim else float(dot(z, dual))
    return beyond_round_off([value, to_numpy(loss.conjugate(dual)), -pairing], eps)


def beyond_round_off(parts: list[Any], eps: float) -> Any:
    """A sum that is nonnegative in exact arithmetic, less what rounding could account for."""
    excess = sum(parts) - 8 * eps * sum(map(abs, parts))
    if isinstance(excess, float):
        return max(excess, 0.0) if math.isfinite(excess) else math.inf
    return np.where(np.isfinite(excess), np.maximum(excess, 0), np.inf)
