"""With a numeric step or rho, each method is the loop in its docstring."""

import itertools

import numpy as np
import pytest

import proxkit as pk

RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((12, 5)), 3 * RNG.standard_normal(12)
D = np.diff(np.eye(5), axis=0)
GRAM, MOMENT, LAM = X.T @ X / 12, X.T @ Y / 12, 0.2
FIT, L1 = pk.objective("least_squares", X, Y), pk.prox("l1", LAM)
BOX = pk.prox("box", -0.2, 0.4)


def soft(v, threshold):
    return np.sign(v) * np.maximum(np.abs(v) - threshold, 0)


def states(algorithm, *terms, **options):
    return itertools.islice(pk.iterate(pk.Problem(*terms), algorithm, **options), 25)


def assert_same(actual, desired):
    np.testing.assert_allclose(actual, desired, atol=1e-11)


@pytest.mark.parametrize("alpha", [None, 1.6])
def test_admm_on_the_lasso(alpha):
    rho, a, z, u = 0.7, alpha or 1, np.zeros(5), np.zeros(5)
    for state in states("admm", FIT, L1, rho=rho, relaxation=alpha):
        x = np.linalg.solve(GRAM + rho * np.eye(5), MOMENT + rho * (z - u))
        relaxed, previous = a * x + (1 - a) * z, z
        z = soft(relaxed + u, LAM / rho)
        u = u + relaxed - z
        assert_same([state.x, state.x_update, state.z, state.u], [z, x, z, u])
        assert_same(state.primal_residual, np.linalg.norm(x - z))
        assert_same(state.dual_residual, rho * np.linalg.norm(z - previous))
        assert state.rho == rho


def test_admm_with_three_terms():
    rho, z, u, w, v = 0.5, np.zeros(4), np.zeros(4), np.zeros(5), np.zeros(5)
    for state in states("admm", FIT, pk.compose(L1, D), BOX, rho=rho):
        matrix = GRAM + rho * (D.T @ D + np.eye(5))
        x = np.linalg.solve(matrix, MOMENT + rho * (D.T @ (z - u) + w - v))
        z, w = soft(D @ x + u, LAM / rho), np.clip(x + v, -0.2, 0.4)
        u, v = u + D @ x - z, v + x - w
        assert_same([state.x_update, state.x], [x, w])
        assert_same(np.concatenate(state.z + state.u), np.concatenate([z, w, u, v]))


def test_admm_on_convex_clustering():
    points, rho = np.random.default_rng(1).standard_normal((20, 2)), 0.1
    first, second = np.triu_indices(20, 1)
    pairs = np.eye(20)[first] - np.eye(20)[second]
    weights = np.exp(-1.5 * ((pairs @ points) ** 2).sum(axis=1))
    Z, U = pairs @ points, np.zeros((190, 2))
    for state in pk.iterate(pk.problem("convex_clustering", points, 1.5), "admm", rho=rho):
        centres = np.linalg.solve(
            np.eye(20) + rho * pairs.T @ pairs, points + rho * pairs.T @ (Z - U)
        )
        V, previous = pairs @ centres + U, Z
        Z = V * np.maximum(1 - weights / rho / np.linalg.norm(V, axis=1), 0)[:, None]
        U = V - Z
        assert_same(state.x, centres)
        assert_same(state.dual_residual, np.linalg.norm(rho * pairs.T @ (Z - previous)))
        if max(state.primal_residual, state.dual_residual) <= 1e-3:
            break
        assert state.iteration < 5000


def test_admm_on_the_graphical_lasso():
    rho, Z, U = 1.0, np.diag(1 / np.diag(GRAM)), np.zeros((5, 5))
    for state in states("admm", *pk.problem("graphical_lasso", GRAM, LAM).terms, rho=rho, x0=Z):
        values, vectors = np.linalg.eigh(rho * (Z - U) - GRAM)
        theta = vectors * (values + np.sqrt(values**2 + 4 * rho)) / (2 * rho) @ vectors.T
        Z = soft(theta + U, LAM / rho * (1 - np.eye(5)))
        U = U + theta - Z
        assert_same([state.x_update, state.z, state.u], [theta, Z, U])


def test_douglas_rachford():
    step, w = 0.8, np.zeros(5)
    for state in states("douglas_rachford", FIT, L1, step=step):
        x = np.linalg.solve(np.eye(5) + step * GRAM, w + step * MOMENT)
        z = soft(2 * x - w, step * LAM)
        w = w + z - x
        assert_same([state.x, state.w], [z, w])


def test_three_operator():
    step, w = 0.3, np.zeros(5)
    for state in states("three_operator", FIT, L1, BOX, step=step):
        z = soft(w, step * LAM)
        x = np.clip(2 * z - w - step * (GRAM @ z - MOMENT), -0.2, 0.4)
        w = w + x - z
        assert_same([state.x, state.w], [x, w])


def test_primal_dual():
    tau, sigma, x, u = 0.2, 0.5, np.zeros(5), np.zeros(4)
    for state in states("primal_dual", FIT, pk.compose(L1, D), BOX, step=tau, dual_step=sigma):
        x, previous = np.clip(x - tau * (GRAM @ x - MOMENT + D.T @ u), -0.2, 0.4), x
        u = np.clip(u + sigma * D @ (2 * x - previous), -LAM, LAM)
        assert_same(state.x, x)
        assert_same(state.duals[0], u)
