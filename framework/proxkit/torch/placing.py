"""A caller's tensor as a term takes it."""

import torch
from torch import Tensor

from proxkit.tensors.site import Site


def working_dtype(x: Tensor) -> torch.dtype:
    """Terms compute in single precision at least."""
    return torch.float64 if x.dtype is torch.float64 else torch.float32


def placed(x: Tensor) -> tuple[Site, Tensor]:
    """Where a term is computed for x, and x with an axis, a working dtype and no graph."""
    point = x.detach()
    if x.dtype is not working_dtype(x):
        point = point.float()
    return Site(point, on_host=x.is_cpu), point if x.ndim else point.reshape(1)
