"""The hull of the vectors with k entries of full size."""

import attrs
import numpy as np

from proxkit.arrays import Array, flatten, like, namespace, to_numpy
from proxkit.validate import as_count, as_floats, as_nonnegative, checked
from proxkit_plugins.prox.vectors import as_direction, top_mask


@attrs.frozen
class KSparse:
    """{x : ‖x‖∞ ≤ radius, ‖x‖₁ ≤ k · radius}, whose vertices have k entries of ±radius."""

    k: int = checked(as_count)
    radius: float = checked(as_nonnegative, 1.0)

    def lmo(self, direction: Array) -> Array:
        direction = as_direction(direction)
        xp, entries = namespace(direction), flatten(direction)
        steepest = top_mask(abs(entries), min(self.k, entries.shape[0]))
        size = like(self.radius, entries)
        vertex = xp.where(steepest, xp.where(entries > 0, -size, size), xp.zeros_like(size))
        return xp.reshape(vertex, direction.shape)

    def contains(self, x: Array, tol: float = 1e-8) -> bool:
        sizes, limit = np.abs(to_numpy(as_floats("x", x))), self.radius * (1 + tol)
        return bool(sizes.max() <= limit and sizes.sum() <= self.k * limit)
