"""A prox or a loss from outside gets working sets too."""

import attrs
import cvxpy as cp
import numpy as np
import pytest

import proxkit as pk
from proxkit.regression import regression
from truth import Y0, H, conic_minimum

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 200))
Y = X[:, :3] @ [3, -2, 1] + 0.1 * RNG.standard_normal(40)
FIT = pk.objective("least_squares", X, Y)


@attrs.frozen
class Absolute:
    """lam·|x − centre|, where either may be an array."""

    lam: object
    centre: object = 0.0
    separable = True

    def value(self, x):
        return np.sum(self.lam * np.abs(x - self.centre))

    def prox(self, v, step):
        v = v - self.centre
        return self.centre + np.sign(v) * np.maximum(np.abs(v) - step * self.lam, 0)


class RisingWeights:
    separable = True

    def value(self, x):
        return np.linspace(0.05, 0.3, len(x)) @ np.abs(x)

    def prox(self, v, step):
        return Absolute(np.linspace(0.05, 0.3, len(v))).prox(v, step)


class Interval:
    separable = True

    def value(self, x):
        return 0.0 if np.all((x >= 0.01) & (x <= 1)) else np.inf

    def prox(self, v, step):
        return np.clip(v, 0.01, 1, out=v)


class RowNorms:
    separable = "rows"

    def value(self, x):
        return 0.2 * np.linalg.norm(x, axis=1).sum()

    def prox(self, v, step):
        return v * (1 - 0.2 * step / np.maximum(np.linalg.norm(v, axis=1), 0.2 * step))[:, None]


WEIGHTS, CENTRE = RNG.uniform(0.05, 0.3, 200), RNG.standard_normal(200) / 20
PENALTIES = {
    "plain": (Absolute(0.1), lambda w: (0.1 * cp.norm1(w), [])),
    "weighted": (Absolute(WEIGHTS), lambda w: (WEIGHTS @ cp.abs(w), [])),
    "shifted": (Absolute(0.1, 0.03), lambda w: (0.1 * cp.norm1(w - 0.03), [])),
    "centred": (Absolute(0.1, CENTRE), lambda w: (0.1 * cp.norm1(w - CENTRE), [])),
    "by position": (RisingWeights(), lambda w: (np.linspace(0.05, 0.3, 200) @ cp.abs(w), [])),
    "interval": (Interval(), lambda w: (0, [w >= 0.01, w <= 1])),
}


@pytest.mark.parametrize("loss", ["least_squares", "logistic", "huber"])
@pytest.mark.parametrize("name", PENALTIES)
def test_a_separable_prox_on_any_loss(name, loss):
    w, signs = cp.Variable(200), np.sign(Y)
    fit, conic = {
        "least_squares": (FIT, cp.sum_squares(X @ w - Y) / 80),
        "logistic": (
            pk.objective("logistic", X / 9, signs),
            cp.mean(cp.logistic(-cp.multiply(signs, X @ w) / 9)),
        ),
        "huber": (pk.objective("huber", X, Y, 0.5), cp.mean(cp.huber(X @ w - Y, 0.5)) / 2),
    }[loss]
    penalty, (extra, constraints) = PENALTIES[name][0], PENALTIES[name][1](w)
    result = pk.solve(pk.Problem(fit, penalty))
    assert result.algorithm == "working_set"
    assert result.value == pytest.approx(conic_minimum(conic + extra, constraints), abs=1e-6)


def test_the_inner_solver_hands_the_prox_short_vectors():
    lengths = []

    class Watched(Absolute):
        def prox(self, v, step):
            lengths.append(len(v))
            return super().prox(v, step)

    pk.solve(pk.Problem(FIT, Watched(0.1)))
    assert np.median(lengths) < 100


def test_a_path_over_a_users_prox_matches_the_built_in():
    theirs, ours = pk.path(pk.Problem(FIT, Absolute(1.0))), pk.path(pk.problem("lasso", X, Y, 1.0))
    assert theirs.lams == pytest.approx(ours.lams)
    assert theirs.x == pytest.approx(ours.x, abs=1e-5)


def test_badly_scaled_columns_under_a_users_prox():
    problem = pk.Problem(pk.objective("least_squares", H * [1e4, 1e-2], Y0), Absolute(1e-3))
    assert pk.solve(problem).x == pytest.approx([3e-4, -90], rel=1e-3)


def test_a_prox_that_separates_by_rows():
    targets, B = np.column_stack([Y, X[:, 1]]), cp.Variable((200, 2))
    result = pk.solve(pk.Problem(pk.objective("least_squares", X, targets), RowNorms()))
    best = conic_minimum(cp.sum_squares(X @ B - targets) / 80 + 0.2 * cp.sum(cp.norm2(B, axis=1)))
    assert result.algorithm == "working_set"
    assert result.value == pytest.approx(best, abs=1e-6)


def test_kinks_give_an_outsider_the_gap_and_the_exact_path():
    @attrs.frozen
    class Lopsided:
        lam: float

        def kinks(self):
            return pk.Kinks(below=3 * self.lam, above=self.lam)

        def value(self, x):
            return self.kinks().value(x)

        def prox(self, v, step):
            return self.kinks().prox(v, step)

    path, w = pk.path(pk.Problem(FIT, Lopsided(1))), cp.Variable(200)
    penalty = path.lams[-1] * cp.sum(cp.pos(w) + 3 * cp.neg(w))
    assert {result.certificate.kind for result in path.results} == {"duality gap"}
    assert path.values[-1] == pytest.approx(conic_minimum(cp.sum_squares(X @ w - Y) / 80 + penalty))


def test_a_users_loss_with_curvature():
    class LogCosh:
        def value(self, z):
            return np.logaddexp(z, -z).sum()

        def gradient(self, z):
            return np.tanh(z)

        def curvature(self, z):
            return 1 - np.tanh(z) ** 2

    w = cp.Variable(200)
    result = pk.solve(pk.Problem(pk.compose(LogCosh(), X, -Y), pk.prox("l1", 2.0)))
    conic = cp.sum(cp.logistic(2 * (X @ w - Y)) - (X @ w - Y)) + 2 * cp.norm1(w)
    assert result.algorithm == "working_set"
    assert result.value == pytest.approx(conic_minimum(conic))


@attrs.frozen
class Count:
    lam: float
    separable, convex = True, False

    def value(self, x):
        return self.lam * np.count_nonzero(x)

    def prox(self, v, step):
        return np.where(v**2 > 2 * step * self.lam, v, 0)


@pytest.mark.parametrize(
    "penalty", [Count(0.05), *(pk.prox(name, 0.2, 3.5) for name in ("mcp", "scad"))]
)
def test_nonconvex_penalties_recover_the_least_squares_fit_on_the_true_support(penalty):
    result = pk.solve(pk.Problem(FIT, penalty))
    assert result.algorithm == "working_set"
    assert list(np.flatnonzero(result.x)) == [0, 1, 2]
    assert result.x[:3] == pytest.approx(np.linalg.lstsq(X[:, :3], Y)[0], abs=1e-6)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_rescaled_data_with_an_intercept_under_a_users_prox(scale):
    fit = pk.objective("logistic", scale * X[:, :5], Y > 1)
    theirs = pk.solve(regression(fit, Absolute(0.01 * scale), intercept=True))
    ours = pk.solve(pk.problem("sparse_logistic", X[:, :5], Y > 1, 0.01, intercept=True))
    assert theirs.value == pytest.approx(ours.value, rel=1e-8)


def test_a_column_of_zeros_still_moves_to_its_penaltys_minimiser():
    fit = pk.objective("least_squares", H * [1, 0], Y0)
    assert pk.solve(pk.Problem(fit, Absolute(0.5, 1.0)), "ista", x0=[2.5, 9]).x == pytest.approx(
        [2.5, 1]
    )
