"""Clustering's labels and limits, and the compiled method that it shares with denoising."""

import cvxpy as cp
import numpy as np
import pytest

import proxkit as pk
from claims import assert_optimal
from truth import conic_minimum


def corners(each, width=2):
    centres = np.repeat(4 * np.eye(3, width), each, axis=0)
    return centres + 0.2 * np.random.default_rng(0).standard_normal(centres.shape)


@pytest.mark.parametrize(("each", "neighbors"), [(5, None), (40, None), (40, 8)])
def test_labels(each, neighbors):
    points = corners(each)
    for lam, labels in [(3, np.repeat([0, 1, 2], each)), (1e-6, np.arange(3 * each))]:
        result = pk.solve(pk.problem("convex_clustering", points, 1.0, lam, neighbors=neighbors))
        np.testing.assert_array_equal(result.labels, labels)


def test_nearest_neighbours_against_the_conic_solver():
    points, centres = corners(5), cp.Variable((15, 2))
    squares = ((points[:, None] - points) ** 2).sum(axis=2)
    near = squares <= np.sort(squares)[:, [3]]
    i, j = np.nonzero(np.triu(near | near.T, 1))
    fusion = np.exp(-squares[i, j]) @ cp.norm(centres[i] - centres[j], axis=1)
    minimum = conic_minimum(cp.sum_squares(centres - points) / 2 + 0.05 * fusion)
    problem = pk.problem("convex_clustering", points, 1.0, 0.05, neighbors=3)
    assert_optimal(pk.solve(problem), minimum)


def test_too_many_pairs_are_refused():
    with pytest.raises(pk.InputError, match="neighbors=10"):
        pk.problem("convex_clustering", np.zeros((100_000, 2)), 1.0)


@pytest.mark.parametrize("neighbors", [None, 3])
@pytest.mark.parametrize("count", [1, 6])
def test_identical_points(count, neighbors):
    result = pk.solve(pk.problem("convex_clustering", np.ones((count, 2)), 1, neighbors=neighbors))
    np.testing.assert_allclose(result.x, 1)
    np.testing.assert_array_equal(result.labels, 0)


NOISE = np.random.default_rng(1).standard_normal((72, 72))


@pytest.mark.parametrize(
    "arguments",
    [
        ("convex_clustering", corners(35), 0.5, 0.02),
        ("convex_clustering", corners(35, width=7), 50.0, 1.0),
        ("tv_denoise", NOISE, 0.5),
        ("tv_denoise", NOISE.reshape(18, 18, 16), 0.2),
        ("tv_denoise", np.float32(NOISE), 0.5),
    ],
)
def test_the_compiled_method_agrees_with_admm(arguments):
    problem = pk.problem(*arguments)
    result = pk.solve(problem)
    assert (result.algorithm, result.x.dtype) == ("fusion_admm", arguments[1].dtype)
    assert result.value == pytest.approx(pk.solve(problem, "admm").value, rel=10 * result.tol)


def test_a_signal_is_denoised_in_one_step():
    x, result = cp.Variable(72), pk.solve(pk.problem("tv_denoise", NOISE[0], 0.5))
    minimum = conic_minimum(cp.sum_squares(x - NOISE[0]) / 2 + 0.5 * cp.norm1(cp.diff(x)))
    assert_optimal(result, minimum)
    assert result.iterations == 1


@pytest.mark.parametrize("order", [1, -1])
def test_total_variation_with_an_l1_fit(order):
    Y, X = NOISE[:7, :9], cp.Variable((7, 9))
    down = cp.vstack([cp.diff(X, axis=0), np.zeros((1, 9))])
    across = cp.hstack([cp.diff(X, axis=1), np.zeros((7, 1))])
    lengths = cp.norm(cp.vstack([cp.vec(down, "C"), cp.vec(across, "C")]), axis=0)
    variation = pk.compose(pk.prox("group_l2", 0.4), pk.operator("grid_gradient", Y.shape))
    result = pk.solve(pk.Problem(*[pk.compose(pk.prox("l1", 1.0), None, -Y), variation][::order]))
    assert result.algorithm == "fusion_admm"
    assert_optimal(result, conic_minimum(cp.sum(cp.abs(X - Y)) + 0.4 * cp.sum(lengths)))
