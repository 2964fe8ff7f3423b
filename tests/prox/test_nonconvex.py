"""Each nonconvex prox against brute force, on both sides of every change of regime."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import proxkit as pk


def mcp(r, lam, gamma):
    return np.where(r <= gamma * lam, lam * r - r**2 / (2 * gamma), gamma * lam**2 / 2)


def scad(r, lam, gamma):
    middle = (2 * gamma * lam * r - r**2 - lam**2) / (2 * (gamma - 1))
    return np.select([r <= lam, r <= gamma * lam], [lam * r, middle], (gamma + 1) * lam**2 / 2)


PENALTIES = {
    "l0": lambda r, lam: lam * (r != 0),
    "lq": lambda r, lam, q: lam * r**q,
    "mcp": mcp,
    "scad": scad,
    "log_sum": lambda r, lam, epsilon: lam * np.log(1 + r / epsilon),
}
SETTINGS = [
    ("l0", (0.7,)),
    *(("lq", (0.7, q)) for q in (0.01, 0.5, 2 / 3, 0.999)),
    *(("mcp", (0.7, gamma)) for gamma in (0.5, 3.0)),
    *(("scad", (0.7, gamma)) for gamma in (2.1, 4.0)),
    *(("log_sum", (1.0, epsilon)) for epsilon in (1e-3, 1.0, 4.0)),
]


@pytest.mark.parametrize(("name", "parameters"), SETTINGS)
@pytest.mark.parametrize("step", [1e-3, 0.5, 1.0, 2.999, 3.0, 4.0, 5.0, 60.0])
def test_separable_prox_is_the_global_minimiser(name, parameters, step):
    term = pk.prox(name, *parameters)
    v = np.concatenate([[0], np.geomspace(1e-3, 100, 150), -np.linspace(0.02, 6, 150)])

    def cost(z):
        return step * PENALTIES[name](abs(z), *parameters) + (z - v) ** 2 / 2

    z = term.prox(v, step)
    searched = cost(np.linspace(0, 1, 1001)[:, None] * v).min(axis=0)
    nearby = cost(z * np.array([[1 - 1e-5], [1 + 1e-5]])).min(axis=0)
    assert np.all(cost(z) <= np.minimum(searched, nearby) * (1 + 1e-13))
    assert term.value(v) == pytest.approx(PENALTIES[name](abs(v), *parameters).sum())


@pytest.mark.parametrize("q", [0.01, 0.5, 0.9, 0.9999])
def test_lq_is_stationary_to_round_off_even_at_the_jump(q):
    least = (2 * (1 - q)) ** (1 / (2 - q))
    z = least * np.array([1 + 1e-6, 1.01, 2, 1e3, 1e9])
    assert_allclose(pk.prox("lq", 1, q).prox(z + q * z ** (q - 1), 1), z, rtol=1e-10)


@pytest.mark.parametrize("k", range(8))
def test_l0_ball_keeps_the_best_support_through_ties(k):
    v = np.array([1.0, -2.0, 2.0, 0.0, -1.0, 1.0])
    term = pk.prox("l0_ball", k)
    z = term.prox(v, 1.0)
    supports = itertools.combinations(range(6), min(k, 6))
    assert np.sum((z - v) ** 2) == min(np.sum(np.delete(v, s) ** 2) for s in map(list, supports))
    assert np.count_nonzero(z) <= k
    assert term.value(v) == (0 if k >= 5 else np.inf)


@pytest.mark.parametrize("v", [[3.0, -4.0], [0.03, 0.01], [0.0, 0.0]])
def test_sphere_beats_every_angle(v):
    angles = np.linspace(0, 2 * np.pi, 10_000)
    circle = 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    z = pk.prox("sphere", 2).prox(np.array(v), 1.0)
    assert np.linalg.norm(z) == pytest.approx(2)
    assert np.linalg.norm(z - v) <= np.linalg.norm(circle - v, axis=1).min() + 1e-12


def test_a_tie_goes_to_zero():
    assert_array_equal(pk.prox("l0", 2).prox(np.array([2.0, -2.0]), 1.0), [0, 0])
