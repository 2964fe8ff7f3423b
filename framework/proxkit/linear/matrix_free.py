"""A SciPy `LinearOperator`: a matrix known only by its products."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, noise_like
from proxkit.errors import InputError
from proxkit.linear.base import FirstAxis
from proxkit.validate import as_array


@attrs.frozen(eq=False)
class MatrixFree(FirstAxis):
    """x → M x, by `matvec` and `rmatvec`."""

    products: Any

    @classmethod
    def checked(cls, name: str, value: Any) -> "MatrixFree":
        """Refuse an operator whose products are not finite or not each other's adjoints."""
        from scipy.sparse.linalg import aslinearoperator

        operator = cls(aslinearoperator(value))
        x = noise_like(operator.input_shape, operator.template)
        u = noise_like(operator.output_shape, operator.template, seed=1)
        image = as_array(f"({name} @ x)", operator.apply(x))
        try:
            back = as_array(f"({name}.T @ u)", operator.adjoint(u))
        except NotImplementedError:
            raise InputError(f"{name} needs `rmatvec`, its product with the transpose.") from None
        if abs(image @ u - x @ back) > 1e-4 * np.linalg.norm(image):
            raise InputError(f"{name}'s `rmatvec` is not the transpose of its `matvec`.")
        return operator

    @property
    def shape(self) -> tuple[int, int]:
        return self.products.shape[0], self.products.shape[1]

    @property
    def template(self) -> Array:
        return np.zeros(0, np.float32 if self.products.dtype == np.float32 else np.float64)

    def _times(self, x: Array) -> Array:
        return self.products @ x

    def _transpose_times(self, u: Array) -> Array:
        return self.products.rmatvec(u) if u.ndim == 1 else self.products.rmatmat(u)
