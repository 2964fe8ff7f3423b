"""A torch optimizer that follows each step with a prox."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.optim import Optimizer

from proxkit.errors import InputError, PluginError
from proxkit.protocols import Prox, describe, supports
from proxkit.registry import prox as build_prox
from proxkit.tensors.views import viewed
from proxkit.torch.placing import placed, working_dtype


class ProxOptimizer(Optimizer):
    """p ← prox(p − the base optimizer's step, lr), for each parameter p that has a gradient.

    `params` are parameters or groups of them, for which `base(params, **options)` is built; or an
    optimizer that exists. `prox` is a term, a name, a pair of a name and its options, or None.
    A group's own "prox" takes its place.
    """

    def __init__(
        self,
        params: Any,
        base: Callable[..., Optimizer] = torch.optim.SGD,
        *,
        prox: Any = None,
        **options: Any,
    ) -> None:
        if isinstance(params, Optimizer) and options:
            raise InputError(f"Give {', '.join(options)} to the optimizer when you build it.")
        self.base = params if isinstance(params, Optimizer) else base(params, **options)
        super().__init__(self.base.param_groups, {**self.base.defaults, "prox": _as_term(prox)})
        self._share()

    def _share(self) -> None:
        """Schedulers and checkpoints see one set of groups and one state."""
        self.param_groups, self.state = self.base.param_groups, self.base.state

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        param_group["prox"] = _as_term(param_group.get("prox", self.defaults["prox"]))
        if not any(group is param_group for group in self.base.param_groups):
            self.base.add_param_group(param_group)
        self._share()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """One step of the base optimizer, and then each group's prox at that group's `lr`."""
        if closure is None:
            self._require_finite_gradients()
        loss = self.base.step() if closure is None else self.base.step(self._checked(closure))
        with torch.no_grad():
            for group in self.param_groups:
                if group["prox"] is not None:
                    for parameter in group["params"]:
                        if parameter.grad is not None:
                            parameter.copy_(_applied(group["prox"], parameter, float(group["lr"])))
        return loss

    def _checked(self, closure: Callable[[], Any]) -> Callable[[], Any]:
        def evaluate() -> Any:
            loss = closure()
            self._require_finite_gradients()
            return loss

        return evaluate

    def _require_finite_gradients(self) -> None:
        for number, group in enumerate(self.param_groups):
            sums = [
                p.grad.sum(dtype=working_dtype(p)) for p in group["params"] if p.grad is not None
            ]
            # A device is read once, since each read stalls it.
            if not all(s.is_cpu for s in sums):
                sums = [torch.stack([s.to(sums[0].device) for s in sums]).sum()]
            if not all(map(math.isfinite, sums)):
                raise InputError(f"A gradient in parameter group {number} has NaN or infinity.")

    def state_dict(self) -> dict[str, Any]:
        """The base optimizer's state. It leaves the terms out, so that `torch.load` accepts it."""
        saved = self.base.state_dict()
        groups = [{k: v for k, v in g.items() if k != "prox"} for g in saved["param_groups"]]
        return {**saved, "param_groups": groups}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        terms = [group["prox"] for group in self.param_groups]
        self.base.load_state_dict(state_dict)
        self._share()
        for group, term in zip(self.param_groups, terms, strict=True):
            group["prox"] = term

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "base": self.base}


def _as_term(prox: Any) -> Any:
    if isinstance(prox, str):
        return build_prox(prox)
    if isinstance(prox, tuple) and len(prox) == 2 and isinstance(prox[1], dict):
        return build_prox(prox[0], **prox[1])
    if prox is not None and (isinstance(prox, type) or not supports(prox, Prox)):
        wanted = "a term with `value` and `prox`, a name, or a pair of a name and its options"
        raise InputError(f"prox must be {wanted}, but it is {prox!r}.")
    return prox


def _applied(term: Any, parameter: torch.Tensor, step: float) -> Any:
    site, v = placed(parameter)
    views = viewed((term, v)) or (site.lowered(term), site.working(v))
    moved = site.raised(views[0].prox(views[1], step))
    if moved.shape != v.shape:
        shapes = f"{tuple(moved.shape)} for a parameter of shape {tuple(parameter.shape)}"
        raise PluginError(f"{describe(term)}.prox returned shape {shapes}.")
    return moved if parameter.ndim else moved[0]
