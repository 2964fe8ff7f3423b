"""Sparse inverse covariance estimation."""

import math
from typing import Any

import attrs
import numpy as np

import proxkit as pk
from proxkit.arrays import (
    Array,
    Scalar,
    Shape,
    detached,
    dot,
    epsilon,
    largest,
    like,
    namespace,
    to_numpy,
)
from proxkit.calculus.eigenvalues import is_symmetric, symmetric_part
from proxkit.certificates.splitting import SplittingCertifier
from proxkit.errors import InputError
from proxkit.validate import as_array, as_nonnegative, refuse_entries
from proxkit_plugins.algorithms.splitting.covariance_descent import feasible_covariance
from proxkit_problems.grids import falling_from


@attrs.frozen(eq=False)
class GaussianLikelihood:
    """tr(SΘ) − log det Θ, where S is `sample_covariance`."""

    sample_covariance: Array

    @property
    def shape(self) -> Shape:
        return tuple(self.sample_covariance.shape)

    @property
    def template(self) -> Array:
        return self.sample_covariance

    def value(self, x: Array) -> Scalar:
        return dot(self.sample_covariance, x) - _log_det(x)

    def gradient(self, x: Array) -> Array:
        return self.sample_covariance - _inverse(x)

    def prox(self, v: Array, step: float) -> Array:
        return pk.prox("neg_log_det").prox(v - step * self.sample_covariance, step)

    def conjugate(self, u: Array) -> Scalar:
        return -_log_det(self.sample_covariance - u) - self.shape[0]


def _log_det(x: Array) -> Scalar:
    """By Cholesky, several times quicker than by eigenvalues; −∞ unless x is positive definite."""
    xp = namespace(x)
    try:
        factor = xp.linalg.cholesky(x)
    except (np.linalg.LinAlgError, RuntimeError):  # the second is how torch refuses
        return -math.inf
    return 2 * xp.sum(xp.log(xp.linalg.diagonal(factor))) if is_symmetric(x) else -math.inf


def _inverse(x: Array) -> Array:
    """Exactly symmetric; NaN for a singular x, which a trial step may reach."""
    try:
        return symmetric_part(namespace(x).linalg.inv(x))
    except (np.linalg.LinAlgError, RuntimeError):
        return math.nan * x


def graphical_lasso(S: Any, lam: float) -> pk.Problem:
    """tr(SΘ) − log det Θ + lam · Σ |Θᵢⱼ| over i ≠ j. The result also has Θ⁻¹ as `covariance`."""
    S, lam = as_array("S", S, ndim=(2,)), as_nonnegative("lam", lam)
    entries = _as_covariance(to_numpy(detached(S)), float(detached(lam)))
    off_diagonal = 1 - np.eye(len(entries))
    return pk.Problem(
        GaussianLikelihood(symmetric_part(S)),
        pk.prox("l1", lam, like(off_diagonal, S)),
        start=like(np.diag(1 / np.diagonal(entries)), S),
        grid=falling_from(largest(off_diagonal * entries)),
        certifier=SplittingCertifier,
        details=_covariance,
    )


def _as_covariance(S: Array, lam: float) -> Array:
    """S, exactly symmetric, if the problem has a minimiser."""
    if S.shape[0] != S.shape[1]:
        raise InputError(f"S must be a square covariance matrix, but its shape is {S.shape}.")
    variances = np.diagonal(S)
    refuse_entries("S", S, np.diag(variances <= 0), "a positive variance, or no minimiser exists")
    units = np.outer(np.sqrt(variances), np.sqrt(variances))
    lopsided = np.abs(S - S.T) > math.sqrt(epsilon(S)) * units
    refuse_entries("S", S, lopsided, "equal to its mirror image, since a covariance is symmetric")
    S = (S + S.T) / 2
    correlations = (S / units).astype(np.float64)
    if feasible_covariance(correlations, lam / units * (1 - np.eye(len(S)))) is None:
        lowest = np.linalg.eigvalsh(correlations)[0]
        if lowest < -100 * len(S) * epsilon(S):
            cause = f"as a correlation matrix it has the eigenvalue {lowest:.3g}"
            raise InputError(f"S must be positive semidefinite, but {cause}.")
        raise InputError(f"S is singular, so with lam = {lam:g} no minimiser exists. Raise lam.")
    return S


def _covariance(problem: pk.Problem, state: pk.State) -> dict[str, Array]:
    return {"covariance": _inverse(state.x)}
