"""The entries of an array that are seen."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, densified, flatten, like, namespace, to_numpy
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.linear.solve import Solver
from proxkit.validate import as_array, checked, refuse_entries
from proxkit_plugins.operators.base import NamedOperator, as_coefficients


def _as_mask(name: str, value: Any) -> Array:
    mask = to_numpy(as_array(name, densified(value)))
    refuse_entries(name, mask, (mask != 0) & (mask != 1), "true or false")
    if mask.ndim == 0 or not mask.any():
        raise InputError(f"{name} must be an array with at least one true entry.")
    return mask == 1


@attrs.frozen(eq=False)
class Mask(NamedOperator):
    """x → x[mask], the vector of the entries where `mask` is true, in row-major order."""

    mask: Array = checked(_as_mask)

    frame_bound = 1.0

    @cached
    def _seen(self) -> Array:
        return np.flatnonzero(self.mask)

    @property
    def input_shape(self) -> Shape:
        return tuple(self.mask.shape)

    @property
    def output_shape(self) -> Shape:
        return (len(self._seen),)

    def _apply(self, x: Array) -> Array:
        xp = namespace(x)
        return xp.take(flatten(x), xp.asarray(self._seen, device=x.device))

    def _adjoint(self, u: Array) -> Array:
        xp = namespace(u)
        whole = xp.zeros(self.mask.size, dtype=u.dtype, device=u.device)
        if xp is np:
            whole[self._seen] = u
        else:  # the standard has no assignment by index, so each entry looks up its own
            places = xp.asarray(np.cumsum(self.mask) * self.mask.ravel(), device=u.device)
            whole = xp.take(xp.concat([whole[:1], u]), places)
        return xp.reshape(whole, self.input_shape)

    def norm_bound(self) -> float:
        return 1.0

    def normal_solver(self, shift: float, weight: float) -> Solver:
        """By one division at each entry."""
        shift, weight = as_coefficients(shift, weight)
        gains = 1 / (shift + weight * self.mask)
        return lambda b: b * like(gains, b)
