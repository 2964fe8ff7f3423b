"""The forward-difference gradient of an image, or of an array of any rank."""

import functools
import math

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, like, namespace, norm, to_numpy, zeros
from proxkit.linear.solve import Solver
from proxkit.validate import as_shape, checked
from proxkit_plugins.operators.base import NamedOperator, along, as_coefficients
from proxkit_plugins.operators.difference import add_difference_adjoint, path_eigenvalue

# Up to this side, products with the transform's matrix are quicker than a fast transform.
_MULTIPLIED_SIDE = 96


@attrs.frozen
class GridGradient(NamedOperator):
    """x → a row for each entry, holding its forward difference along each axis, or 0 at the edge.

    `group_l2` of it is isotropic total variation, and `l1` of it the anisotropic kind. The result
    is stored by columns, since arithmetic across short rows is slow.
    """

    shape: Shape = checked(as_shape)

    @property
    def input_shape(self) -> Shape:
        return self.shape

    @property
    def output_shape(self) -> Shape:
        return math.prod(self.shape), len(self.shape)

    def _apply(self, x: Array) -> Array:
        xp, rank = namespace(x), len(self.shape)
        planes = xp.empty((rank, *self.shape), dtype=x.dtype, device=x.device)
        for axis in range(rank):
            ahead, behind = along(axis, 1, None), along(axis, None, -1)
            if xp is np:
                np.subtract(x[ahead], x[behind], out=planes[(axis, *behind)])
            else:
                planes[(axis, *behind)] = x[ahead] - x[behind]
            planes[(axis, *along(axis, -1, None))] = 0
        return xp.reshape(planes, (rank, -1)).T

    def _adjoint(self, u: Array) -> Array:
        xp, total = namespace(u), zeros(self.shape, u)
        for axis in range(len(self.shape)):
            plane = xp.reshape(u[:, axis], self.shape)
            add_difference_adjoint(total, plane[along(axis, None, -1)], axis)
        return total

    def norm_bound(self) -> float:
        """The norm itself."""
        return math.sqrt(sum(path_eigenvalue(length - 1, length) for length in self.shape))

    def normal_solver(self, shift: float, weight: float) -> Solver:
        """By the cosine transform, which makes the grid's Laplacian diagonal."""
        gains = self._gains(shift, weight)
        if len(self.shape) == 2 and max(self.shape) <= _MULTIPLIED_SIDE:
            down, across = map(_cosines, self.shape)
            return lambda b: like(down.T @ (down @ to_numpy(b) @ across.T * gains) @ across, b)
        from scipy.fft import dctn, idctn

        def solve(b: Array) -> Array:
            spectrum = dctn(to_numpy(b))
            spectrum *= gains
            return like(idctn(spectrum, overwrite_x=True), b)

        return solve

    def rough_normal_solver(self, shift: float, weight: float) -> Solver:
        """For NumPy arrays, in single precision where that is quicker and leaves three digits."""
        gains = self._gains(shift, weight)
        if max(self.shape) <= _MULTIPLIED_SIDE or gains.max() > 1e4 * gains.min():
            return self.normal_solver(shift, weight)
        from scipy.fft import dctn, idctn

        top = float(gains.max())
        gains = (gains / top).astype(np.float32)

        def solve(b: Array) -> Array:
            unit = norm(b) or 1.0
            spectrum = dctn(np.multiply(b, 1 / unit, out=np.empty_like(gains)), overwrite_x=True)
            spectrum *= gains
            return np.multiply(idctn(spectrum, overwrite_x=True), top * unit, dtype=b.dtype)

        return solve

    def _gains(self, shift: float, weight: float) -> Array:
        shift, weight = as_coefficients(shift, weight)
        per_axis = (path_eigenvalue(np.arange(length), length) for length in self.shape)
        return 1 / (shift + weight * sum(np.ix_(*per_axis)))


@functools.lru_cache(maxsize=4)
def _cosines(length: int) -> Array:
    """The orthogonal matrix of the cosine transform."""
    angles = np.outer(np.arange(length), 2 * np.arange(length) + 1) % (4 * length)
    waves = np.cos(np.pi / (2 * length) * angles)
    return waves / np.linalg.norm(waves, axis=1, keepdims=True)
