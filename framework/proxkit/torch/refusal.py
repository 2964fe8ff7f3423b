"""Tensors that raise an error when a gradient reaches them, rather than drop it."""

from typing import Any

import torch
from torch import Tensor

from proxkit.arrays import is_tensor
from proxkit.errors import InputError
from proxkit.terms.traversal import ENTER, rebuilt


def refused(message: str, sources: list[Tensor], thing: Any) -> Any:
    """`thing`, whose tensors depend on `sources` in a way that has no gradient."""

    def visit(value: Any, field: Any) -> Any:
        if is_tensor(value) and value.is_floating_point():
            return _Refusal.apply(message, value, *sources)  # type: ignore[no-untyped-call]
        return ENTER if isinstance(value, tuple | list | dict) else value

    return rebuilt(thing, visit) if torch.is_grad_enabled() else thing


class _Refusal(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, message: str, value: Tensor, *sources: Tensor) -> Tensor:
        ctx.message = message
        return value.clone()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Any:
        raise InputError(ctx.message)
