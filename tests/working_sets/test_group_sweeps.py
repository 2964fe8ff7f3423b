"""Compiled sweeps over groups, through the columns and through the Gram matrix."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse

import proxkit as pk
from proxkit.terms.evaluation import evaluate
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.group_sweeps import GroupSweeper, by_output
from truth import conic_minimum

GROUPS = [[0, 5, 2], [1], [6, 3], [7]]  # column 4 is in none, and column 7 is zero
WEIGHTS = [1.0, 0.5, 20.0, 1.0]


@pytest.mark.parametrize("outputs", [(), (2,)])
@pytest.mark.parametrize("way", ["dense", "sparse", "gram"])
def test_sweeps_reach_the_conic_solution(way, outputs):
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((30, 8)) + 0.5) * (rng.random((30, 8)) < 0.6) * (np.arange(8) < 7)
    y, shares = rng.standard_normal((30, *outputs)), rng.dirichlet(np.full(30, 5.0))
    data = scipy.sparse.csc_array(X) if way == "sparse" else X
    fit = pk.objective("least_squares", data, y, sample_weight=shares)
    penalty, start = pk.prox("group_l2", 0.03, GROUPS, WEIGHTS), np.ones((8, *outputs))
    entries, at = np.arange(start.size), evaluate(fit, start)
    gram = at.hessian(entries) if way == "gram" else None
    part = penalty.restrict(entries, start.shape)
    sweeper = GroupSweeper(Block(fit, start, entries), at, part, penalty, gram)
    follower = at.gradient.flatten() if way == "gram" else by_output(at.slopes)
    x, _, done = sweeper.solve(start.flatten(), follower, 1e-10, 500)

    w = cp.Variable((8, start.size // 8))
    loss = cp.sum(shares @ cp.square(X @ w - y.reshape(30, -1))) / 2
    norms = sum(c * cp.norm(w[group], "fro") for c, group in zip(WEIGHTS, GROUPS, strict=True))
    best = conic_minimum(loss + 0.03 * norms)
    x = x.reshape(start.shape)
    assert done and not x[[3, 6, 7]].any()
    assert fit.value(x) + penalty.value(x) == pytest.approx(best, rel=1e-6)
