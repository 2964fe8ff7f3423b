"""What only torch needs: autograd Functions, an optimizer, and gradients of solutions."""

try:
    import torch as _torch  # noqa: F401
except ModuleNotFoundError as error:
    from proxkit.errors import ProxkitError

    raise ProxkitError("This needs torch. Install it with: pip install 'proxkit[torch]'") from error

from proxkit.torch.functions import HuberLoss, LogSumExp, SmoothPenalty2D, autograd_function
from proxkit.torch.optimizer import ProxOptimizer

__all__ = ["HuberLoss", "LogSumExp", "ProxOptimizer", "SmoothPenalty2D", "autograd_function"]
