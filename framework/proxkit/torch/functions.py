"""Objectives as autograd Functions, whose backward pass is the term's own gradient."""

from collections.abc import Callable
from typing import Any

import torch

from proxkit.errors import InputError
from proxkit.registry import objective, prox


def autograd_function(make: Callable[..., Any], name: str = "ObjectiveFunction") -> Any:
    """A `torch.autograd.Function` whose `apply(x, *parameters)` is `make(*parameters).value(x)`."""

    def forward(ctx: Any, x: torch.Tensor, *parameters: Any) -> torch.Tensor:
        ctx.term = make(*parameters)
        ctx.save_for_backward(x)
        return torch.as_tensor(ctx.term.value(x.detach()), dtype=x.dtype, device=x.device)

    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (x,) = ctx.saved_tensors
        return upstream * ctx.term.gradient(x), *[None] * (len(ctx.needs_input_grad) - 1)

    def apply(cls: Any, x: torch.Tensor, *parameters: Any) -> Any:
        if not isinstance(x, torch.Tensor) or not x.is_floating_point():
            raise InputError(f"{name} takes a tensor of floats as x.")
        if torch.is_grad_enabled() and any(getattr(p, "requires_grad", 0) for p in parameters):
            raise InputError(f"{name} has a gradient for x alone. Detach its other arguments.")
        return super(cls, cls).apply(x, *parameters)

    members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type(name, (torch.autograd.Function,), {**members, "apply": classmethod(apply)})


SmoothPenalty2D = autograd_function(
    lambda lam: objective("grid_smoothness", lam), "SmoothPenalty2D"
)
HuberLoss = autograd_function(lambda delta=1.0: prox("huber", delta=delta), "HuberLoss")
LogSumExp = autograd_function(lambda: objective("logsumexp"), "LogSumExp")
