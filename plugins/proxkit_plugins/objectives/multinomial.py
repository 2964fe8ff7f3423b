"""The cross-entropy of a softmax."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, namespace, positive_part
from proxkit.terms.loss import DataFit, data_fit
from proxkit_plugins.objectives.entropy import edge_slack, infinite_unless, x_log_x
from proxkit_plugins.objectives.labels import LabelLoss, as_one_hot


@attrs.frozen(eq=False)
class Multinomial(LabelLoss):
    """logsumexp(z) − ⟨y, z⟩ for each row, with y one-hot. `losses` keeps a last axis of one.

    The other labels' mass is summed apart from the own label's, so that a confident row's tiny
    loss and slope keep their precision.
    """

    max_curvature = 0.5

    def losses(self, z: Array) -> Array:
        xp = namespace(z)
        shifted = _below_zero(z)
        own = _row_sums(self.y * shifted)
        others = _row_sums(xp.exp(shifted) * (1 - self.y))
        return xp.log1p(others + xp.expm1(own)) - own

    def slopes(self, z: Array) -> Array:
        others = self.curvatures(z) * (1 - self.y)
        return others - self.y * _row_sums(others)

    def curvatures(self, z: Array) -> Array:
        """The probabilities p. A row's Hessian is diag(p) − p pᵀ."""
        masses = namespace(z).exp(_below_zero(z))
        return masses / _row_sums(masses)

    def coupling(self, z: Array) -> Array:
        return self.weights**0.5 * self.curvatures(z)

    def conjugates(self, s: Array) -> Array:
        raw, slack = s + self.y, edge_slack(self, 1)
        inside = (raw >= -slack) & (abs(_row_sums(s)) <= slack * s.shape[-1])
        return infinite_unless(inside, x_log_x(positive_part(raw)))

    def constant_fit(self) -> Array:
        logs = np.log(self.mean(self.y))
        return logs - logs.mean()


def _below_zero(z: Array) -> Array:
    if type(z) is np.ndarray and z.ndim == 2 and z.shape[0] > 4 * z.shape[1]:
        return z - z.T.copy().max(axis=0)[:, None]  # NumPy is slow along a short last axis
    return z - namespace(z).max(z, axis=-1, keepdims=True)


def _row_sums(matrix: Array) -> Array:
    """As a product, which is several times quicker than a reduction along a short last axis."""
    ones = namespace(matrix).ones((matrix.shape[-1], 1), dtype=matrix.dtype, device=matrix.device)
    return matrix @ ones


def multinomial(X: Any, y: Any, *, reduction: str = "mean", sample_weight: Any = None) -> DataFit:
    """The mean of logsumexp(xᵢB) − (xᵢB)[yᵢ]. B has a column for each sorted label."""
    one_hot, classes = as_one_hot(y)
    return data_fit(Multinomial, X, one_hot, reduction, sample_weight, classes=classes)
