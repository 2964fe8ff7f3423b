"""Objectives as autograd Functions, whose backward pass is the term's own gradient."""

from typing import Any

import torch
from torch import Tensor

from proxkit.errors import InputError
from proxkit.protocols import Objective, supports
from proxkit.registry import objective, prox
from proxkit.torch.implicit import uses_hidden
from proxkit.torch.placing import placed
from proxkit.torch.refusal import refused
from proxkit.torch.response import Response, gradient_of, tracked_in


def autograd_function(term: Any, name: str = "ObjectiveFunction") -> Any:
    """A `torch.autograd.Function` whose `apply(x)` is an objective's value.

    `term` is the objective, or a function that builds it from the further arguments of `apply`.
    """
    is_built = supports(term, Objective) and not isinstance(term, type)
    if not (is_built or callable(term)):
        raise InputError(f"term must be an objective or a function that builds one, not {term!r}.")

    def built(*parameters: Any) -> Any:
        return term if is_built and not parameters else term(*parameters)

    def forward(ctx: Any, x: Tensor, *parameters: Any) -> Tensor:
        ctx.term = built(*parameters)
        ctx.save_for_backward(x)
        site, point = placed(x)
        value = site.lowered(ctx.term).value(site.working(point))
        return torch.as_tensor(value, dtype=x.dtype, device=x.device)

    def backward(ctx: Any, upstream: Tensor) -> Any:
        (x,) = ctx.saved_tensors
        gradient = _Gradient.apply(ctx.term, x, name)  # type: ignore[no-untyped-call]
        return upstream * gradient, *[None] * (len(ctx.needs_input_grad) - 1)

    def apply(cls: Any, x: Tensor, *parameters: Any) -> Any:
        if not isinstance(x, Tensor) or not x.is_floating_point():
            raise InputError(f"{name} takes a tensor of floats as x.")
        if torch.is_grad_enabled():
            held = built(*parameters)
            if tracked_in((held, parameters)) or uses_hidden(held, x.detach()):
                raise InputError(f"{name} has a gradient for x alone. Detach its other tensors.")
        return super(function, cls).apply(x, *parameters)

    members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(name, (torch.autograd.Function,), {**members, "apply": classmethod(apply)})
    return function


class _Gradient(torch.autograd.Function):
    """A term's gradient. Its own backward pass is a product with the Hessian."""

    @staticmethod
    def forward(ctx: Any, term: Any, x: Tensor, name: str) -> Any:
        ctx.term, ctx.name = term, name
        ctx.save_for_backward(x)
        site, point = placed(x)
        gradient = site.raised(site.lowered(term).gradient(site.working(point)))
        return gradient.to(x, copy=True).reshape(x.shape)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Any:
        (x,) = ctx.saved_tensors
        with torch.no_grad():
            point = placed(x)[1]
            direction = upstream.reshape(point.shape).to(point)
            product = Response(gradient_of, (ctx.term,), point).times(direction)
        message = f"{ctx.name} has no third derivative."
        return None, refused(message, [x, upstream], product.to(x).reshape(x.shape)), None


SmoothPenalty2D = autograd_function(
    lambda lam: objective("grid_smoothness", lam), "SmoothPenalty2D"
)
HuberLoss = autograd_function(lambda delta=1.0: prox("huber", delta=delta), "HuberLoss")
LogSumExp = autograd_function(objective("logsumexp"), "LogSumExp")
