"""The weighted ℓ1 norm."""

import math

import attrs

from proxkit.arrays import Array, Shape
from proxkit.terms.kinks import Kinked, Kinks, times
from proxkit.validate import as_flag, as_nonnegative, as_weights, checked


@attrs.frozen(eq=False, slots=False)
class L1(Kinked):
    """lam · Σ wᵢ|xᵢ|, over x ≥ 0 if `positive`. Weights may be zero or infinite."""

    lam: float = checked(as_nonnegative)
    weights: Array | None = checked(as_weights, None, infinite=True)
    positive: bool = checked(as_flag, False)

    @property
    def default_shape(self) -> Shape | None:
        return None if self.weights is None else tuple(self.weights.shape)

    def kinks(self) -> Kinks:
        slope = self.lam if self.weights is None else times(self.lam, self.weights)
        return Kinks(math.inf if self.positive else slope, slope)
