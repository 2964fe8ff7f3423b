"""How a term's gradient or prox responds to its argument and to the tensors that the term holds.

Autograd is believed only where a finite difference confirms it, since a term may leave torch on
the way: through NumPy, a compiled loop or a plain float. Otherwise differences take its place.
"""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from proxkit.arrays import epsilon, is_tensor, largest
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.protocols import describe
from proxkit.tensors.site import Site, as_kind
from proxkit.terms.compose import is_stored_fit
from proxkit.terms.loss import RowLoss
from proxkit.terms.traversal import ENTER, Contents, is_outside_code, rebuilt

# Without autograd, each entry of a parameter costs two calls. Past this many it is refused.
MOST_DIFFERENCES = 20_000

Map = Callable[[Any, Any], Any]


def gradient_of(terms: tuple[Any, ...], x: Any) -> Any:
    """The gradient of a single smooth term."""
    return terms[0].gradient(x)


def tracked_in(terms: Any) -> list[Tensor]:
    """The tensors that these terms hold and that require gradients."""
    return [array for array in Contents.of(terms).arrays if getattr(array, "requires_grad", False)]


def in_tensors(terms: Any, kind: Tensor, replacements: dict[int, Tensor] | None = None) -> Any:
    """The terms cut off from their tensors' graphs, with all their data in tensors like `kind`."""

    def visit(value: Any, field: Any) -> Any:
        if is_tensor(value):
            return (replacements or {}).get(id(value), _like(value.detach(), kind))
        if is_outside_code(value):
            return rebuilt(value, lambda v, f: visit(v, f) if is_tensor(v) else ENTER, entered=True)
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            return _like(as_kind(value, kind), kind)
        stored = getattr(value, "matrix", getattr(value, "products", None))
        if hasattr(value, "adjoint") and not (stored is None or hasattr(stored, "__dlpack__")):
            return _HostOperator(value, Site(kind, on_host=True))
        return ENTER

    return rebuilt(terms, visit)


def _like(tensor: Tensor, kind: Tensor) -> Tensor:
    return tensor.to(kind.dtype) if tensor.is_floating_point() else tensor


class _HostOperator:
    """A sparse or matrix-free matrix that autograd can pass through."""

    def __init__(self, operator: Any, site: Site) -> None:
        def product(name: str) -> Callable[[Tensor], Tensor]:
            return lambda x: site.raised(getattr(operator, name)(site.working(x))).to(x.dtype)

        self.input_shape, self.output_shape = operator.input_shape, operator.output_shape
        self.apply = functools.partial(_Linear.apply, product("apply"), product("adjoint"))
        self.adjoint = functools.partial(_Linear.apply, product("adjoint"), product("apply"))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, apply: Any, adjoint: Any, x: Tensor) -> Any:
        ctx.adjoint = adjoint
        return apply(x)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Any:
        return None, None, ctx.adjoint(upstream)


class Response:
    """`function(terms, point)` near one point. Its Jacobian in the point must be symmetric."""

    def __init__(self, function: Map, terms: tuple[Any, ...], point: Tensor) -> None:
        self._function, self._terms, self.point = function, terms, point
        self.site = Site(point, on_host=point.is_cpu)
        self.parameters = tracked_in(terms)
        self.lowered = self.site.lowered(terms)

    @cached
    def output(self) -> Tensor:
        return self.at(self.point)

    def at(self, point: Tensor, lowered: Any = None) -> Tensor:
        """The function at another point, or for other terms."""
        with np.errstate(all="ignore"):
            output = self._function(lowered or self.lowered, self.site.working(point.clone()))
        return self.site.raised(output).to(point.dtype, copy=True)  # type: ignore[no-any-return]

    def times(self, direction: Tensor) -> Tensor:
        """The Jacobian in the point, times a direction."""
        if self._by_autograd is not None:
            return self._by_autograd(direction)
        size = largest(direction)
        if size == 0:
            return direction
        scale = size / (largest(self.point) or 1.0)
        return scale * self._along_point(direction / scale)[0]

    def diagonal(self) -> Tensor:
        """The Jacobian of a function that treats each entry apart."""
        if self._by_autograd is not None:
            return self._by_autograd(torch.ones_like(self.point))
        sizes = _sizes(self.point)
        slope, doubt = self._along_point(sizes)
        return torch.where(slope.abs() > doubt, slope / sizes, 0.0)

    @cached
    def _by_autograd(self) -> Callable[[Tensor], Tensor] | None:
        point = self.point.clone().requires_grad_()
        output = self._recorded(in_tensors(self._terms, point), point)

        def product(direction: Tensor) -> Tensor:
            return _pulled(output, [point], direction)[0]

        probe = _probe(self.point)
        slope, doubt = self._along_point(probe)
        error = torch.linalg.vector_norm(product(probe) - slope)
        allowed = torch.linalg.vector_norm(_tolerance(point) * slope.abs() + 4 * doubt)
        return product if error <= allowed else None

    def pulled_back(self, weights: Tensor) -> list[Tensor]:
        """The gradient of ⟨weights, output⟩ for each of the `parameters`."""
        if not self.parameters:
            return []
        leaves = [_like(p.detach(), self.point).requires_grad_() for p in self.parameters]
        swaps = {id(p): leaf for p, leaf in zip(self.parameters, leaves, strict=True)}
        output = self._recorded(in_tensors(self._terms, self.point, swaps), self.point.clone())
        claims = _pulled(output, leaves, weights)
        if output is not None and self._is_bundled_fit:
            return claims
        return [
            claim if self._confirms(p, claim, weights) else self._by_entries(p, weights)
            for p, claim in zip(self.parameters, claims, strict=True)
        ]

    @property
    def _is_bundled_fit(self) -> bool:
        """Those never leave torch, and a check would cost several passes over their data."""
        term = self._terms[0]
        is_fit = is_stored_fit(term) and isinstance(term.inner, RowLoss)
        return self._function is gradient_of and is_fit and not Contents.of(term).has_outside_code

    def _recorded(self, terms: Any, point: Tensor) -> Any:
        """The function with a graph, or None if it cannot run on tensors that record one."""
        with torch.enable_grad(), warnings.catch_warnings(action="ignore"):
            try:
                return self._function(terms, point.clone())
            except Exception:
                return None

    def _confirms(self, parameter: Tensor, claim: Tensor, weights: Tensor) -> bool:
        probe = _probe(_like(parameter.detach(), self.point))
        slope, doubt = self._along_parameter(parameter, probe)
        claimed, measured = claim * probe, weights * slope
        allowed = _tolerance(slope) * measured.abs().sum() + 4 * (weights.abs() * doubt).sum()
        return bool((claimed.sum() - measured.sum()).abs() <= allowed)

    def _by_entries(self, parameter: Tensor, weights: Tensor) -> Tensor:
        if parameter.numel() > MOST_DIFFERENCES:
            raise InputError(
                f"{' + '.join(map(describe, self._terms))} uses a tensor of shape "
                f"{tuple(parameter.shape)} in a way that autograd cannot follow, and finite "
                f"differences take at most {MOST_DIFFERENCES} entries. Detach it, or write the "
                "term in torch."
            )
        sizes = _sizes(_like(parameter.detach(), self.point)).reshape(-1)
        gradient = torch.zeros_like(sizes)
        for entry in torch.nonzero(sizes)[:, 0].tolist():
            direction = torch.zeros_like(sizes)
            direction[entry] = sizes[entry]
            slope, _ = self._along_parameter(parameter, direction.reshape(parameter.shape))
            gradient[entry] = (weights * slope).sum() / sizes[entry]
        return gradient.reshape(parameter.shape)

    def _along_point(self, direction: Tensor) -> tuple[Tensor, Tensor]:
        return _slope(lambda h: self.at(self.point + h * direction), self.output)

    def _along_parameter(self, parameter: Tensor, direction: Tensor) -> tuple[Tensor, Tensor]:
        def moved(h: float) -> Tensor:
            value = torch.add(_like(parameter.detach(), self.point), direction, alpha=h)
            terms = rebuilt(self._terms, lambda v, _: value if v is parameter else ENTER)
            return self.at(self.point, self.site.lowered(terms))

        return _slope(moved, self.output)


def _pulled(output: Any, inputs: list[Tensor], weights: Tensor) -> list[Tensor]:
    """Autograd's vector-Jacobian products, which are zero where it has none to offer."""
    try:
        found = torch.autograd.grad(
            output, inputs, weights.to(output.dtype), retain_graph=True, materialize_grads=True
        )
    except (RuntimeError, TypeError, AttributeError):
        return [torch.zeros_like(tensor) for tensor in inputs]
    return list(found)


def _slope(curve: Callable[[float], Tensor], start: Tensor) -> tuple[Tensor, Tensor]:
    """The derivative of a curve at zero, and a bound on each entry's error.

    The difference is one-sided, since parameters are often at the edge of their range. A kink
    within the step shows as a bend, and another step is then tried.
    """
    eps = epsilon(start)
    best, least = (start * math.nan,) * 2, math.inf
    for factor in (1.0, 1 / 30, 1 / 900, 100.0):
        h = factor * eps ** (1 / 3)
        near, far = curve(h) - start, curve(2 * h) - start
        slope, bend = (4 * near - far) / (2 * h), (far - 2 * near).abs() / h
        doubt = bend + 4 * eps * start.abs() / h
        if (worst := largest(doubt)) < least:
            best, least = (slope, doubt), worst
        if largest(bend) <= 10 * eps ** (1 / 3) * largest(slope):
            break
    return best


def _sizes(tensor: Tensor) -> Tensor:
    """A positive scale for each finite entry, and zero for an infinite one."""
    sizes = torch.nan_to_num(tensor.abs(), posinf=0.0)
    sizes += float(sizes.mean()) / 100 or 1.0
    return sizes.masked_fill_(tensor.isinf(), 0.0)


def _probe(tensor: Tensor) -> Tensor:
    """An upward direction with no pattern, in the scale of each entry."""
    sizes, rng = _sizes(tensor), np.random.default_rng(0)
    for axis, length in enumerate(tensor.shape):  # far cheaper than a draw for each entry
        factors = as_kind(rng.uniform(0.3, 1.0, length), tensor).to(tensor.dtype)
        sizes *= factors.reshape(-1, *[1] * (tensor.ndim - 1 - axis))
    return sizes


def _tolerance(tensor: Tensor) -> float:
    return 10 * math.sqrt(epsilon(tensor))
