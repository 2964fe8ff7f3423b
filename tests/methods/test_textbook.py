"""With a numeric step, each deterministic method is the loop that a textbook prints."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import proxkit as pk
from methods.cases import PlainL1, iterates, regression, soft, states
from proxkit_plugins.steps.barzilai_borwein import BarzilaiBorwein
from proxkit_plugins.steps.diminishing import Diminishing
from proxkit_plugins.steps.polyak import Polyak

X, Y = regression()
N, P = X.shape
LAM, COUNT = 0.1, 12
L = np.linalg.norm(X, 2) ** 2 / N
FIT = pk.objective("least_squares", X, Y)
LASSO = pk.problem("lasso", X, Y, LAM)


def f(x):
    return np.sum((X @ x - Y) ** 2) / (2 * N)


def grad(x):
    return X.T @ (X @ x - Y) / N


def repeated(update, x=None):
    x, path = np.zeros(P) if x is None else x, []
    for k in range(1, COUNT + 1):
        x = update(x, k)
        path.append(x)
    return np.array(path)


def assert_follows(expected, problem, algorithm, **options):
    assert_allclose(iterates(problem, algorithm, COUNT, **options), expected, atol=1e-11)


def test_gradient_descent_takes_a_ridge_by_its_gradient():
    problem = pk.Problem(FIT, pk.prox("squared_l2", 0.5))
    expected = repeated(lambda x, k: x - 0.3 * (grad(x) + 0.5 * x))
    assert_follows(expected, problem, "gradient_descent", step=0.3)
    assert_follows(expected, problem, "projected_gradient", step=0.3)


@pytest.mark.parametrize("constraint", [("box", 0.0, 0.5), ("nonnegative",)])
def test_projected_gradient(constraint):
    problem = pk.Problem(FIT, pk.prox("squared_l2", 0.5), pk.prox(*constraint))
    top = 0.5 if constraint[0] == "box" else np.inf
    expected = repeated(lambda x, k: np.clip(x - 0.3 * (grad(x) + 0.5 * x), 0, top))
    assert_follows(expected, problem, "projected_gradient", step=0.3)


@pytest.mark.parametrize("step", [1 / L, "constant"])
def test_ista(step):
    expected = repeated(lambda x, k: soft(x - grad(x) / L, LAM / L))
    assert_follows(expected, LASSO, "ista", step=step)


def test_ista_with_diminishing_steps():
    expected = repeated(lambda x, k: soft(x - 0.4 / k * grad(x), 0.4 / k * LAM))
    assert_follows(expected, LASSO, "ista", step=Diminishing(0.4, power=1))


def test_ista_backtracking_is_beck_and_teboulles():
    estimate = 0.01

    def update(x, k):
        nonlocal estimate
        while True:
            z = soft(x - grad(x) / estimate, LAM / estimate)
            if f(z) <= f(x) + grad(x) @ (z - x) + estimate / 2 * (z - x) @ (z - x):
                return z
            estimate *= 1.5

    assert_follows(repeated(update), LASSO, "ista_backtracking", step=100.0, eta=1.5)
    assert estimate <= 1.5 * L


@pytest.mark.parametrize("momentum", ["beck_teboulle", "simple"])
@pytest.mark.parametrize("restart", [None, True])
def test_fista(momentum, restart):
    y, a, age = np.zeros(P), 1.0, 1

    def update(x, k):
        nonlocal y, a, age
        z = soft(y - grad(y) / L, LAM / L)
        if restart and (y - z) @ (z - x) > 0:
            a, age = 1.0, 1
        a_next = (1 + np.sqrt(1 + 4 * a * a)) / 2
        weight = (a - 1) / a_next if momentum == "beck_teboulle" else (age - 1) / (age + 2)
        y, a, age = z + weight * (z - x), a_next, age + 1
        return z

    expected = repeated(update)
    assert (age <= COUNT) == bool(restart)
    assert_follows(expected, LASSO, "fista", step=1 / L, momentum=momentum, restart=restart)


def two_loop(pairs, g):
    alphas = []
    for s, y in reversed(pairs):
        alphas.append(s @ g / (s @ y))
        g = g - alphas[-1] * y
    if pairs:
        g = g * (pairs[-1][0] @ pairs[-1][1]) / (pairs[-1][1] @ pairs[-1][1])
    for (s, y), alpha in zip(pairs, reversed(alphas), strict=True):
        g = g + (alpha - y @ g / (s @ y)) * s
    return g


def test_lbfgs_is_the_two_loop_recursion():
    pairs = []

    def update(x, k):
        z = x - 0.5 * two_loop(pairs[-3:], grad(x))
        pairs.append((z - x, grad(z) - grad(x)))
        return z

    assert_follows(repeated(update), pk.Problem(FIT), "lbfgs", step=0.5, memory=3)


def test_panoc():
    t, pairs = 0.95 / L, []

    def step(x):
        return soft(x - t * grad(x), t * LAM)

    def envelope(x):
        d = step(x) - x
        return f(x) + grad(x) @ d + d @ d / (2 * t) + LAM * np.abs(step(x)).sum()

    def update(x, k):
        r, z = x - step(x), step(x)
        for tau in 0.5 ** np.arange(10) if pairs else ():
            trial = (1 - tau) * step(x) + tau * (x - two_loop(pairs[-4:], r))
            if envelope(trial) <= envelope(x) - 0.5 * 0.05 / (2 * t) * r @ r:
                z = trial
                break
        pairs.append((z - x, z - step(z) - r))
        return z

    expected = [step(x) for x in (np.zeros(P), *repeated(update))][:COUNT]
    assert_follows(expected, LASSO, "panoc", step=t, memory=4)


def test_proximal_point_is_iterative_refinement_and_ends_nearest_its_start():
    A = X[:4].T @ X[:4]
    b, x0 = A @ np.arange(P), np.ones(P)
    problem = pk.Problem(pk.objective("quadratic", A, -b))
    expected = repeated(lambda x, k: x + np.linalg.solve(A + np.eye(P) / 2, b - A @ x), x0)
    assert_follows(expected, problem, "proximal_point", step=2.0, x0=x0)
    nearest = x0 + np.linalg.pinv(A) @ (b - A @ x0)
    assert_allclose(pk.solve(problem, "proximal_point", x0=x0).x, nearest, atol=1e-6)


def test_proximal_point_on_a_sum_solves_each_subproblem():
    def update(centre, k):
        z = centre
        for _ in range(300):
            z = soft(z - (grad(z) + (z - centre) / 0.7) / (L + 2), LAM / (L + 2))
        return z

    assert_follows(repeated(update), LASSO, "proximal_point", step=0.7)


def test_barzilai_borwein():
    last = None

    def update(x, k):
        nonlocal last
        s = None if last is None else x - last
        step, last = 0.1 if s is None else s @ s / (s @ (grad(x) - grad(last))), x
        return x - step * grad(x)

    rule = BarzilaiBorwein(0.1)
    assert_follows(repeated(update), pk.Problem(FIT), "gradient_descent", step=rule)


def lad(x):
    return np.abs(X @ x - Y).sum() + LAM * np.abs(x).sum()


def lad_subgradient(x):
    return X.T @ np.sign(X @ x - Y) + LAM * np.sign(x)


LAD_IN_BOX = pk.Problem(
    pk.compose(pk.prox("l1", 1.0), X, -Y), pk.prox("box", -1.0, 1.0), pk.prox("l1", LAM)
)


@pytest.mark.parametrize(
    ("rule", "length"),
    [
        (0.05, lambda x, k: 0.05),
        (Diminishing(0.1), lambda x, k: 0.1 / np.sqrt(k)),
        (Polyak(5.0), lambda x, k: (lad(x) - 5) / np.sum(lad_subgradient(x) ** 2)),
    ],
)
def test_subgradient_yields_its_iterates_and_returns_the_best(rule, length):
    path = repeated(lambda x, k: np.clip(x - length(x, k) * lad_subgradient(x), -1, 1))
    assert_follows(path, LAD_IN_BOX, "subgradient", step=rule)
    values = [lad(x) for x in path]
    assert np.argmin(values) < COUNT - 1
    result = pk.solve(LAD_IN_BOX, "subgradient", step=rule, tol=0, max_iter=COUNT)
    assert_allclose(result.x, path[np.argmin(values)], atol=1e-11)
    assert result.iterations == COUNT


def test_subgradient_takes_a_term_without_one_by_its_prox():
    expected = repeated(lambda x, k: soft(x - 0.2 * grad(x), 0.2 * LAM))
    assert_follows(expected, pk.Problem(FIT, PlainL1(LAM)), "subgradient", step=0.2)


def test_states_carry_their_step():
    assert [state.step for state in states(LASSO, "ista", 2, step=Diminishing(1, 1))] == [1, 0.5]
