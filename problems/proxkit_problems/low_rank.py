"""Matrices of low rank, from some of their entries or from corrupted ones."""

from typing import Any

import numpy as np

import proxkit as pk
from proxkit.arrays import Array, detached, is_sparse, namespace, to_numpy
from proxkit.errors import InputError
from proxkit.validate import as_array, as_floats, refuse_entries
from proxkit_problems.grids import falling_from


def matrix_completion(Y: Any, lam: float, mask: Any = None) -> pk.Problem:
    """½ Σ (Xᵢⱼ − Yᵢⱼ)² over the seen entries + lam · the sum of X's singular values.

    The seen entries are those where `mask` is true: by default those that are not NaN, or those
    that a sparse Y stores.
    """
    if is_sparse(Y):
        stored = Y.tocoo()
        Y = np.full(Y.shape, np.nan, np.result_type(Y.dtype, np.float32))
        Y[stored.coords] = stored.toarray()[stored.coords]
    Y = as_floats("Y", Y)
    if Y.ndim != 2:
        raise InputError(f"Y must be a matrix, but its shape is {tuple(Y.shape)}.")
    entries = to_numpy(detached(Y))
    if mask is None and np.isnan(entries).all():
        raise InputError("Y has no seen entry.")
    seen = pk.operator("mask", ~np.isnan(entries) if mask is None else mask)
    if seen.input_shape != entries.shape:
        raise InputError(f"Y has shape {entries.shape}, but mask has shape {seen.input_shape}.")
    refuse_entries("Y", entries, seen.mask & ~np.isfinite(entries), "finite, as it is seen")
    fit = pk.objective("squared_distance", seen.apply(Y))
    return pk.Problem(pk.compose(fit, seen), pk.prox("nuclear", lam))


def robust_pca(M: Any, lam: float | None = None) -> pk.Problem:
    """The sum of L's singular values + lam‖M − L‖₁; by default lam is 1/√(M's longer side).

    The variable is L. The result has it as `low_rank`, and M − L as `sparse`.
    """
    M = as_array("M", M, ndim=(2,))
    usual = max(M.shape) ** -0.5
    outliers = pk.compose(pk.prox("l1", usual if lam is None else lam), None, -M)
    # A path varies the last term with a lam, and a result shows the copy that the last term made.
    terms = pk.prox("nuclear", 1.0), outliers
    return pk.Problem(*terms, grid=falling_from(4 * usual, 16), details=_two_parts)


def _two_parts(problem: pk.Problem, state: pk.State) -> dict[str, Array]:
    """The two proxes' own outputs where there are any: they are exactly low-rank and sparse."""
    low_rank, misfit = state.splits or (state.x, problem.terms[1].forward(state.x))
    return {"low_rank": low_rank, "sparse": namespace(misfit).zeros_like(misfit) - misfit}
