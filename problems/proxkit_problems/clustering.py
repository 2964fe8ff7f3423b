"""Convex clustering: a centre for each point, with the centres drawn together until they fuse."""

from typing import Any

import numpy as np

import proxkit as pk
from proxkit.arrays import Array, like, to_numpy, untracked
from proxkit.errors import InputError
from proxkit.validate import as_array, as_count, as_nonnegative
from proxkit_problems.grids import falling_from

# All pairs are used up to this many points, and this many coordinates of their differences.
MOST_POINTS = 2000
MOST_DIFFERENCES = 20_000_000
# Centres closer than this share of the points' spread are one.
_FUSED = 1e-5


def convex_clustering(
    Y: Any, gamma: float, lam: float = 1.0, *, neighbors: int | None = None
) -> pk.Problem:
    """½‖X − Y‖² + lam · Σ exp(−gamma‖yᵢ − yⱼ‖²)‖xᵢ − xⱼ‖₂ over pairs i < j of rows.

    With `neighbors`, a pair counts only if one point is among that many nearest to the other.
    The result has `labels`: 0, 1, … in order of first appearance, equal where centres are fused.
    """
    Y, gamma = as_array("Y", Y, ndim=(2,)), as_nonnegative("gamma", gamma)
    points, gamma = to_numpy(Y), float(untracked(gamma))
    edges = _all_pairs(points) if neighbors is None else _near_pairs(points, neighbors)
    if len(edges) == 0:
        edges = np.zeros((1, 2), int)  # a lone point, tied to itself
    differences = pk.operator("graph_difference", edges, len(points))
    weights = np.exp(-gamma * _lengths(differences.apply(points)) ** 2)
    fusion = pk.compose(pk.prox("group_l2", lam, weights=like(weights, Y)), differences)
    # At about this lam, a point's neighbours can pull it across the whole data.
    top = _spread(points) * len(points) / (float(weights.sum()) or 1.0)
    terms = pk.objective("squared_distance", Y), fusion
    return pk.Problem(*terms, start=Y, grid=falling_from(top), details=_labels)


def _all_pairs(points: Array) -> Array:
    count, width = points.shape
    if count > MOST_POINTS or count * (count - 1) // 2 * width > MOST_DIFFERENCES:
        raise InputError(
            f"Y has {count} points of {width} coordinates, but clustering over all pairs takes at "
            f"most {MOST_POINTS} points and {MOST_DIFFERENCES:,} coordinates of differences. "
            "Use the nearest-neighbour form, such as neighbors=10."
        )
    return np.stack(np.triu_indices(count, 1), axis=1)


def _near_pairs(points: Array, neighbors: int) -> Array:
    from scipy.spatial import KDTree

    count = len(points)
    ranks = range(1, min(as_count("neighbors", neighbors) + 1, count) + 1)  # itself is one of them
    nearest, own = KDTree(points).query(points, list(ranks))[1], np.arange(count)[:, None]
    codes = (np.minimum(own, nearest) * count + np.maximum(own, nearest))[nearest != own]
    return np.stack(np.divmod(np.unique(codes), count), axis=1)


def _lengths(rows: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _spread(points: Array) -> float:
    """The root mean square distance from the mean."""
    return float(np.sqrt(points.var(axis=0).sum()))


def _labels(problem: pk.Problem, state: pk.State) -> dict[str, Array]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    fit, fusion = problem.terms
    points = to_numpy(fit.y)
    fused = _lengths(to_numpy(fusion.forward(state.x))) <= _FUSED * _spread(points)
    for split in state.splits:  # the prox's zeros are exact, where x has yet to close the gap
        fused |= _lengths(to_numpy(split)) == 0
    ties = fusion.operator.edges[fused]
    graph = coo_array((np.ones(len(ties)), tuple(ties.T)), shape=(len(points),) * 2)
    return {"labels": connected_components(graph, directed=False)[1]}
