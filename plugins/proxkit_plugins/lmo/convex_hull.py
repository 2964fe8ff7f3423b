"""The hull of given points."""

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, flatten, like, namespace, to_numpy
from proxkit.certificates.hull import nearest_point
from proxkit.errors import InputError
from proxkit.validate import as_array, as_floats, checked
from proxkit_plugins.lmo.direction import checked_direction


@attrs.frozen(eq=False)
class ConvexHull:
    """{Σ wᵢ · points[i] : w ≥ 0, Σ wᵢ = 1}. The points, of any shape, lie along the first axis."""

    points: Array = checked(as_array)

    def __attrs_post_init__(self) -> None:
        if self.points.ndim < 2:
            shape = tuple(self.points.shape)
            raise InputError(f"points must have a point in each row, but its shape is {shape}.")

    @property
    def shape(self) -> Shape:
        return tuple(self.points.shape[1:])

    def _rows(self) -> Array:
        return namespace(self.points).reshape(self.points, (self.points.shape[0], -1))

    def lmo(self, direction: Array) -> Array:
        direction, xp = checked_direction(direction, self.shape), namespace(self.points)
        best = int(xp.argmin(self._rows() @ flatten(like(direction, self.points))))
        return like(xp.asarray(self.points[best, ...], copy=True), direction)

    def contains(self, x: Array, tol: float = 1e-8) -> bool:
        point, rows = to_numpy(as_floats("x", x)), to_numpy(self._rows())
        if point.shape != self.shape:
            raise InputError(f"x has shape {point.shape}, but the set has {self.shape}.")
        if not np.isfinite(point).all():
            return False
        target, calls = point.reshape(-1).astype(np.float64), 20 * min(rows.shape) + 100
        return nearest_point(lambda u: rows[np.argmin(rows @ u)], target, tol, calls).reached
