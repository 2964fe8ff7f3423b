"""An array near a noisy one, whose neighbouring entries differ little."""

from typing import Any

import proxkit as pk
from proxkit.arrays import detached, namespace
from proxkit.certificates.splitting import SplittingCertifier
from proxkit.validate import as_array
from proxkit_problems.grids import falling_from


def smooth_denoise(Y: Any, lam: float) -> pk.Problem:
    """½‖X − Y‖² + lam · Σ squared differences of adjacent entries."""
    Y = as_array("Y", Y, ndim=(1, 2, 3))
    smoothness = pk.objective("grid_smoothness", lam)
    # With the distance as a composition, the smoothness counts as the penalty and its prox is used.
    fit = pk.compose(pk.objective("squared_distance", 0.0), None, -Y)
    level = namespace(Y).zeros_like(Y) + namespace(Y).min(Y)  # so that an offset sets no scale
    return pk.Problem(fit, smoothness, start=level, grid=falling_from(100.0, 1e4))


def tv_denoise(Y: Any, lam: float) -> pk.Problem:
    """½‖X − Y‖² + lam · Σ ‖the forward differences at each entry‖₂: isotropic total variation."""
    Y = as_array("Y", Y, ndim=(1, 2, 3))
    fit = pk.objective("squared_distance", Y)
    declared = {"start": Y, "grid": falling_from(float(namespace(Y).std(detached(Y))))}
    if Y.ndim == 1:  # one prox solves it, and this certificate is exact under any offset
        return pk.Problem(fit, pk.prox("tv1d", lam), certifier=SplittingCertifier, **declared)
    variation = pk.compose(pk.prox("group_l2", lam), pk.operator("grid_gradient", tuple(Y.shape)))
    return pk.Problem(fit, variation, **declared)
