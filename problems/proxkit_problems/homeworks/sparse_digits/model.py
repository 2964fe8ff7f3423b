"""The terms and the problem that this homework's exercises and experiments share."""

from typing import Any

import numpy as np

import proxkit as pk
from proxkit.arrays import Array


def coding(Z: Array, h: Array, lam: float) -> pk.Problem:
    """‖h − Zu‖²/n + lam‖u‖₁, where h has n entries."""
    return pk.Problem(pk.scale(pk.objective("least_squares", Z, h), 2), pk.prox("l1", lam))


def zeroing_lam(Z: Array, h: Array) -> float:
    """The least lam at which zero solves `coding`."""
    return float(abs(coding(Z, h, 0.0).smooth.gradient(np.zeros(Z.shape[1]))).max())


def two_blocks(size: int, split: int) -> Any:
    """‖x[:split]‖₂ + ‖x[split:]‖₂."""
    return pk.prox("group_l2", 1.0, groups=[list(range(split)), list(range(split, size))])


def vote(u: Array, labels: Array) -> int:
    """The label whose images have the largest total |u|; the least of a tie, or −1 if u is zero."""
    return int(np.bincount(labels, abs(u)).argmax()) if u.any() else -1
