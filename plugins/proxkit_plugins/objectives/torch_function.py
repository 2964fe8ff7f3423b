"""An objective that is a torch function, differentiated by autograd."""

import functools
from collections.abc import Callable
from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, Shape, is_tensor, like, to_numpy
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.tensors.site import as_kind
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.forwarding import only_if
from proxkit.validate import as_flag, as_floats, as_nonnegative, checked


@functools.cache
def _torch() -> Any:
    import proxkit.torch  # noqa: F401, I001 (it says how to install torch)
    import torch

    return torch


def _as_function(name: str, value: Any) -> Callable[[Array], Array]:
    if not callable(value):
        raise InputError(f"{name} must be a function of one tensor, but it is {value!r}.")
    _torch()
    function: Callable[[Array], Array] = value
    return function


class TorchEvaluation(Evaluation):
    """One forward pass serves the value and the gradient. Nothing leaves it with a graph."""

    @cached
    def _recorded(self) -> tuple[Array, Array]:
        torch = _torch()
        with torch.inference_mode(False), torch.enable_grad():
            leaf = _as_tensor(self.x).detach().clone().requires_grad_()
            return leaf, self.term.output(leaf)

    @cached
    def value(self) -> Scalar:
        output = self._recorded[1].detach()
        return output if is_tensor(self.x) else float(output)

    @cached
    def gradient(self) -> Array:
        self.value  # noqa: B018 (it is kept, and the graph is then let go)
        gradient = _gradient(*vars(self).pop("_recorded"), with_graph=False)
        return gradient if is_tensor(self.x) else like(to_numpy(gradient), self.x)


@attrs.frozen(eq=False)
class TorchFunction:
    """fn(x), for a differentiable torch function from one tensor to a scalar.

    Say `convex=False` if it is not convex. It takes NumPy arrays too, and pickles if `fn` does.
    """

    fn: Callable[[Array], Array] = checked(_as_function)
    bound: float | None = attrs.field(default=None, kw_only=True, alias="lipschitz")
    convex: bool = checked(as_flag, True)

    uses_torch = True

    @bound.validator
    def _check_bound(self, _: Any, bound: float | None) -> None:
        if bound is not None:
            as_nonnegative("lipschitz", bound)

    def output(self, x: Array) -> Array:
        """fn at a tensor, as a 0-d tensor."""
        output = self.fn(x.clone())  # it may write to its argument
        if not is_tensor(output):
            got = type(output).__name__
            cause = "A plain number or a NumPy result is cut off from its input"
            raise InputError(f"fn must return a scalar tensor, but returned a {got}. {cause}.")
        if output.numel() != 1:
            shape = tuple(output.shape)
            raise InputError(f"fn must return a scalar, but returned a tensor of shape {shape}.")
        return output.reshape(())

    def value(self, x: Array) -> Scalar:
        if is_tensor(x):
            return self.output(x)
        with _torch().no_grad():
            return float(self.output(_as_tensor(x)))

    def gradient(self, x: Array) -> Array:
        """It has a graph if x, or a tensor that fn holds, requires gradients."""
        if not (is_tensor(x) and _torch().is_grad_enabled() and self.output(x).requires_grad):
            return self.evaluate(x).gradient
        leaf = x if x.requires_grad else x.detach().requires_grad_()
        return _gradient(leaf, self.output(leaf), with_graph=True)

    def evaluate(self, x: Array) -> Evaluation:
        return TorchEvaluation(self, as_floats("x", x))

    @only_if(lambda self: self.bound is not None)
    def lipschitz(self) -> float | None:
        return self.bound

    def preferred_kind(self, shape: Shape) -> Array:
        """An empty tensor of doubles, unless fn holds single precision and refuses them."""
        torch = _torch()
        try:
            with torch.no_grad():
                self.fn(torch.ones(shape, dtype=torch.float64))
        except RuntimeError as error:
            if "dtype" in str(error) or "Float" in str(error):
                return torch.zeros(0, dtype=torch.float32)
        return torch.zeros(0, dtype=torch.float64)


def _as_tensor(x: Array) -> Array:
    return x if is_tensor(x) else as_kind(to_numpy(as_floats("x", x)), _torch().zeros(0))


def _gradient(x: Array, output: Array, *, with_graph: bool) -> Array:
    gradient = None
    if output.requires_grad:
        (gradient,) = _torch().autograd.grad(
            output, x, retain_graph=True, create_graph=with_graph, allow_unused=True
        )
    if gradient is None:
        advice = "Look for .detach(), .item(), .numpy(), torch.tensor() or torch.no_grad() in it"
        raise InputError(f"fn is cut off from its input, and so has no gradient. {advice}.")
    # Elsewhere a look would stall the device, and the next check finds the NaN.
    if gradient.is_cpu and gradient.isnan().any() and output.isfinite():
        cause = "Look for a root, a logarithm or a division at zero, even in an unused branch"
        raise InputError(f"fn has a NaN gradient where its value is {output.item():g}. {cause}.")
    return gradient.contiguous()
