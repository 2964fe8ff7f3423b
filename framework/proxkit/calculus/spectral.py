"""What functions of eigenvalues and of singular values have in common."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, largest, like, namespace, noise_like, norm, to_numpy
from proxkit.calculus.conjugation import Conjugate, conjugate_value, knows_conjugate
from proxkit.calculus.wrapper import first_known, with_methods
from proxkit.errors import InputError
from proxkit.protocols import describe, is_convex
from proxkit.terms.forwarding import forwarded, if_inner_has, only_if
from proxkit.terms.round_off import allowance, value_near
from proxkit.terms.separable import unpenalised_entries
from proxkit.terms.traversal import without_graphs
from proxkit.validate import as_array


@attrs.frozen(eq=False)
class SpectralFunction:
    """X → inner(the spectrum of X). Each of inner's maps acts on it and keeps the vectors."""

    inner: Any

    convex = forwarded("convex")
    indicator = forwarded("indicator")
    template = forwarded("template")

    def spectrum(self, x: Array) -> Array:
        """The vector that `inner` sees, which is NaN if x is not finite."""
        raise NotImplementedError

    def mapped(self, x: Array, function: Callable[[Array], Array]) -> Array:
        """The matrix with the vectors of x, and this function of its spectrum."""
        raise NotImplementedError

    def value(self, x: Array) -> Scalar:
        values = self.spectrum(x)
        if not is_convex(self):  # it may jump at zero, as rank does: round-off must not count
            noise = abs(values) <= allowance(values) * largest(values)
            values = namespace(values).where(noise, 0 * values, values)
        return value_near(self.inner, values)

    @if_inner_has("prox")
    def prox(self, v: Array, step: float) -> Array:
        return self.mapped(v, lambda values: self.inner.prox(values, step))

    @if_inner_has("gradient")
    def gradient(self, x: Array) -> Array:
        return self.mapped(x, self.inner.gradient)

    @if_inner_has("subgradient")
    def subgradient(self, x: Array) -> Array:
        return self.mapped(x, self.inner.subgradient)

    @only_if(lambda self: hasattr(self.inner, "lipschitz") and is_convex(self))
    def lipschitz(self) -> float:
        return float(self.inner.lipschitz())

    @only_if(lambda self: knows_conjugate(self.inner))
    def conjugate(self, u: Array) -> Scalar:
        if hasattr(self.inner, "prox"):  # with which the spectrum's round-off is forgiven
            return Conjugate(self.inner).value(self.spectrum(u))
        return conjugate_value(self.inner, self.spectrum(u))

    @if_inner_has("dual_norm")
    def dual_norm(self, u: Array) -> Scalar:
        values = self.spectrum(u)
        if len(unpenalised_entries(self.inner, tuple(values.shape))):  # then it is all of them
            return math.inf if largest(values) else 0.0
        size = self.inner.dual_norm(values)
        if size == math.inf and hasattr(self.inner, "prox"):  # perhaps just outside a cone
            return 0.0 if Conjugate(self.inner).value(values) < math.inf else size
        return size

    @if_inner_has("lmo")
    def lmo(self, direction: Array) -> Array:
        return self.mapped(as_array("direction", direction), self.inner.lmo)

    @if_inner_has("contains")
    def contains(self, x: Array, tol: float) -> bool:
        values = self.spectrum(x)
        return bool(self.inner.contains(values, tol) or value_near(self.inner, values) == 0)


def invariant(term: Any, change: Callable[[Array], Array], what: str) -> Any:
    """`term`, unless a probe shows that it notices this change of its argument."""
    shape = first_known("shape", [with_methods(term, "value")])
    shape = tuple(shape or first_known("default_shape", [term]) or (8,))
    if len(shape) != 1:
        raise InputError(f"term must take a vector, but {describe(term)} has shape {shape}.")
    given, term = term, without_graphs(term)
    template = first_known("template", [term])
    noise = noise_like(shape, np.zeros(0) if template is None else template)
    for probe in (noise, 1e3 * noise):
        changed = like(change(to_numpy(probe)), probe)
        try:
            with np.errstate(all="ignore"):
                same = math.isclose(term.value(probe), term.value(changed), rel_tol=1e-4)
                if hasattr(term, "prox"):
                    expected = like(change(to_numpy(term.prox(probe, 1.0))), probe)
                    same &= not norm(term.prox(changed, 1.0) - expected) > 1e-4 * norm(probe)
        except ValueError:  # the term needs another length, and does not say which
            break
        if not same:
            raise InputError(f"term must not depend on {what}, but {describe(term)} does.")
    return given


def order_free(term: Any) -> Any:
    """`term`, which must not depend on the order of its entries."""
    # A rotation and one swap generate every permutation.
    for change in (lambda x: np.roll(x, 1), lambda x: np.concatenate([x[1::-1], x[2:]])):
        invariant(term, change, "the order of its entries")
    return term
