"""Convolution with a fixed kernel, by the fast Fourier transform."""

import math

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, namespace, to_numpy, zeros
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.linear.solve import Solver
from proxkit.terms.forwarding import only_if
from proxkit.validate import as_array, as_choice, as_shape, checked
from proxkit_plugins.operators.base import NamedOperator, as_coefficients

MODES = ("circular", "same", "full", "valid")


@attrs.frozen(eq=False)
class Convolution(NamedOperator):
    """x → kernel ∗ x, for a kernel with as many axes as x.

    The modes "same", "full" and "valid" are SciPy's, with zeros outside x. "circular" is "same"
    with x repeated periodically, and alone has a direct solve of its normal equations.
    """

    kernel: Array = checked(as_array)
    shape: Shape = checked(as_shape)
    mode: str = checked(as_choice, "circular", choices=MODES)

    def __attrs_post_init__(self) -> None:
        shapes = f"kernel has shape {tuple(self.kernel.shape)} and the variable {self.shape}"
        if self.kernel.ndim != len(self.shape):
            raise InputError(f"{shapes}, but they must have as many axes.")
        if min(self.output_shape) < 1:
            raise InputError(f"{shapes}, which leaves nothing in mode 'valid'.")

    @property
    def input_shape(self) -> Shape:
        return self.shape

    @cached
    def output_shape(self) -> Shape:
        growth = {"full": 1, "valid": -1}.get(self.mode, 0)
        return tuple(n + growth * (k - 1) for n, k in self._lengths)

    @property
    def _lengths(self) -> list[tuple[int, int]]:
        return list(zip(self.shape, self.kernel.shape, strict=True))

    @cached
    def _period(self) -> Shape:
        """Every mode is a circular convolution of this shape, padded before and cut after."""
        if self.mode == "circular":
            return self.shape
        from scipy.fft import next_fast_len

        return tuple(next_fast_len(n + k - 1, real=True) for n, k in self._lengths)

    @cached
    def _response(self) -> Array:
        """The kernel's transform, with the kernel placed so that the output starts at index 0."""
        halves_skipped = {"full": 0, "valid": 2}.get(self.mode, 1)
        places = (
            (np.arange(k) - halves_skipped * (k - 1) // 2) % period
            for k, period in zip(self.kernel.shape, self._period, strict=True)
        )
        wrapped = np.zeros(self._period)
        np.add.at(wrapped, np.ix_(*places), to_numpy(self.kernel))
        return np.fft.rfftn(wrapped)

    @cached
    def _adjoint_response(self) -> Array:
        return self._response.conj()

    def _filtered(self, x: Array, response: Array, shape: Shape) -> Array:
        xp, axes = namespace(x), tuple(range(x.ndim))
        if tuple(x.shape) != self._period:
            padded = zeros(self._period, x)
            padded[tuple(map(slice, x.shape))] = x
            x = padded
        spectrum = xp.fft.rfftn(x)
        spectrum = spectrum * xp.asarray(response, dtype=spectrum.dtype, device=x.device)
        return xp.fft.irfftn(spectrum, s=self._period, axes=axes)[tuple(map(slice, shape))]

    def _apply(self, x: Array) -> Array:
        return self._filtered(x, self._response, self.output_shape)

    def _adjoint(self, u: Array) -> Array:
        return self._filtered(u, self._adjoint_response, self.shape)

    def norm_bound(self) -> float:
        """The largest gain at any frequency, which is the norm itself in the circular mode."""
        return math.sqrt(self._squared_gains().max())

    def _squared_gains(self) -> Array:
        return (self._response * self._adjoint_response).real

    @only_if(lambda self: self.mode == "circular")
    def normal_solver(self, shift: float, weight: float) -> Solver:
        """By one division at each frequency."""
        shift, weight = as_coefficients(shift, weight)
        gains = (1 / (shift + weight * self._squared_gains())).astype(complex)
        return lambda b: self._filtered(b, gains, self.shape)
