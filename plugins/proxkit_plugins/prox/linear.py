"""A linear function."""

import attrs

from proxkit.arrays import Array, Scalar, Shape, like, namespace
from proxkit.validate import checked
from proxkit_plugins.prox.arithmetic import plus_multiple
from proxkit_plugins.prox.bases import Entrywise, Parameters, barred_unless
from proxkit_plugins.prox.parameters import as_entries
from proxkit_plugins.prox.vectors import floats, length, round_off


def _slide(v: Array, step: float, c: Array, _: float, __: float) -> Array:
    return v - step * c


@attrs.frozen(eq=False, slots=False)
class Linear(Entrywise):
    """⟨c, x⟩, where `c` is an array of the variable's shape or one number for all entries."""

    c: Array | float = checked(as_entries)

    rule = _slide

    @property
    def shape(self) -> Shape | None:
        return self.default_shape

    @property
    def template(self) -> Array | None:
        return self._arrays.get("c")

    def parameters(self) -> Parameters:
        return self.c, 0.0, 0.0

    def value(self, x: Array) -> Scalar:
        x = floats(x)
        return namespace(x).sum(like(self.c, x) * x)

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        if getattr(self.c, "shape", None) != v.shape or not v.ndim:
            return super().prox(v, step)
        return plus_multiple(v, -float(step), like(self.c, v))

    def gradient(self, x: Array) -> Array:
        return namespace(x).zeros_like(x) + like(self.c, x)

    subgradient = gradient

    def lipschitz(self) -> float:
        return 0.0

    def conjugate(self, u: Array) -> Scalar:
        return barred_unless(length(u - like(self.c, u)) <= round_off(u) * length(u))
