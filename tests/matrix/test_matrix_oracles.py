"""The oracles of the matrix sets against full decompositions."""

import numpy as np
import pytest

import proxkit as pk

SETS = {
    "nuclear_ball": (1.5, lambda D: -1.5 * np.linalg.norm(D, 2)),
    "spectraplex": (1.5, lambda D: 1.5 * np.linalg.eigvalsh(D + D.T)[0] / 2),
    "fantope": (2, lambda D: np.linalg.eigvalsh(D + D.T)[:2].sum() / 2),
}


def directions(size):
    rng = np.random.default_rng(size)
    noise = rng.standard_normal((size, size))
    vectors = np.linalg.qr(noise)[0]
    yield noise
    yield -np.eye(size)
    yield np.outer(noise[0], noise[1])
    yield vectors[:, 1:] @ vectors[:, 1:].T  # the lowest eigenvalue is zero
    yield np.eye(size) - 1 / size
    for spread in (0, 1e-11, 1e-9, 1e-5):  # as the gradient is near a solution of rank three
        values = np.concatenate([1 - spread * np.arange(3), 0.1 * rng.random(size - 3)])
        yield -(vectors * values) @ vectors.T


@pytest.mark.parametrize("size", [3, 30, 200])
@pytest.mark.parametrize("name", SETS)
def test_the_minimum_is_accurate_feasible_and_repeatable(name, size):
    parameter, minimum = SETS[name]
    region = pk.prox(name, parameter)
    for D in directions(size):
        S = region.lmo(D)
        assert abs(np.vdot(D, S) - minimum(D)) <= 1e-12 * np.linalg.norm(D, 2)
        assert region.contains(S, 1e-10) and not region.contains(1.01 * S, 1e-6)
        assert np.array_equal(S, region.lmo(D))


@pytest.mark.parametrize("shape", [(1, 5), (5, 1), (4, 300), (300, 40), (610, 650)])
def test_the_nuclear_ball_takes_any_shape(shape):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(shape)
    for D in (noise, noise + 1):
        S = pk.prox("nuclear_ball").lmo(D)
        assert np.vdot(D, S) == pytest.approx(-np.linalg.norm(D, 2), rel=1e-12)


@pytest.mark.parametrize("size", [3, 30, 160])
@pytest.mark.parametrize("name", SETS)
def test_extreme_directions(name, size):
    parameter, minimum = SETS[name]
    region, D = pk.prox(name, parameter), next(directions(size))
    assert region.value(region.lmo(0 * D)) == 0
    for scale in (1e-300, 1e-40, 1e40, 1e300):
        assert np.vdot(D, region.lmo(scale * D)) == pytest.approx(minimum(D), rel=1e-12)
    single = region.lmo(D.astype(np.float32))
    assert single.dtype == np.float32 and region.value(single) == 0
    D[1, 2] = np.nan
    with pytest.raises(pk.InputError, match=r"direction\[1, 2\]"):
        region.lmo(D)
