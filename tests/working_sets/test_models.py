"""Each way of solving a model, at sizes that make it the cheapest."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge

import proxkit as pk
from proxkit.linear.dense import DenseMatrix
from proxkit.regression import regression
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.costs import Costs
from proxkit_plugins.algorithms.sparse.gram_sweeps import GramSweeper
from proxkit_plugins.algorithms.sparse.hessian import KeptHessian
from truth import H


def data(rows, columns, kind="dense"):
    rng = np.random.default_rng(rows + columns)
    X = rng.standard_normal((rows, columns))
    if kind == "sparse":
        X *= rng.random(X.shape) < 0.02
    if kind == "steep":
        X = X * np.geomspace(1, 1e-3, columns) @ np.linalg.qr(rng.random((columns,) * 2))[0]
    y = X[:, :30].sum(axis=1)
    y = y / y.std() + 0.5 * rng.standard_normal(rows) + 1
    if kind == "badly scaled":
        X *= 10 ** rng.uniform(-3, 3, columns)
    return X, y


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("lam", [1.0, 1e-5])
@pytest.mark.parametrize("kind", ["dense", "sparse", "steep", "badly scaled"])
@pytest.mark.parametrize("shape", [(900, 400), (40, 600), (300, 420)])
def test_ridge_matches_its_closed_form(shape, kind, lam, intercept):
    X, y = data(*shape, kind)
    stored = sp.csr_array(X) if kind == "sparse" else X
    problem = pk.problem("ridge", stored, y, lam, intercept=intercept)
    left, values, _ = np.linalg.svd(X - intercept * X.mean(axis=0), full_matrices=False)
    target = y - intercept * y.mean()
    gain = np.sum((left.T @ target) ** 2 * values**2 / (values**2 + len(y) * lam)) / (2 * len(y))
    result = pk.solve(problem)
    assert result.converged
    assert abs(result.value - (np.mean(target**2) / 2 - gain)) <= 1e-8 * gain


@pytest.mark.parametrize("shape", [(300, 120), (40, 600)])
def test_ridge_with_several_targets_matches_scikit_learn(shape):
    X, y = data(*shape, "steep")
    targets, weights = np.c_[y, y**2, X[:, 0]], np.abs(y)
    problem = pk.problem("ridge", X, targets, 1e-4, sample_weight=weights, intercept=True)
    model = Ridge(1e-4 * weights.sum()).fit(X, targets, weights)
    expected = np.c_[model.coef_, model.intercept_].T
    np.testing.assert_allclose(pk.solve(problem, tol=1e-12).x, expected, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("shape", "kind"), [((500, 300), "sparse"), ((60, 500), "dense")])
def test_classifiers_with_a_ridge_match_scikit_learn(shape, kind, classes):
    X, y = data(*shape, kind)
    labels = np.argsort(np.argsort(y)) * classes // len(y)
    X = sp.csc_array(X) if kind == "sparse" else X
    fit = pk.objective("logistic" if classes == 2 else "multinomial", X, labels)
    result = pk.solve(regression(fit, pk.prox("squared_l2", 0.01), intercept=True), tol=1e-12)
    model = LogisticRegression(C=100 / len(y), solver="newton-cg", tol=1e-12).fit(X, labels)
    assert result.converged
    np.testing.assert_allclose(result.x[:-1], model.coef_.T.squeeze(), atol=1e-5)


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_a_large_support_matches_scikit_learn(kind):
    X, y = data(700, 900, kind)
    X, lam = (sp.csc_array(X), 1e-4) if kind == "sparse" else (X, 0.01)
    result = pk.solve(pk.problem("elastic_net", X, y, lam, 0.5, intercept=True))
    model = ElasticNet(lam, tol=1e-13, max_iter=100_000).fit(X, y)
    assert np.count_nonzero(result.x) > 300
    np.testing.assert_allclose(result.x, [*model.coef_, model.intercept_], atol=1e-4)


def test_a_kept_hessian_follows_the_set_and_the_curvature():
    X, y = data(2000, 400)
    fit, kept = pk.objective("logistic", X, y > 1), KeptHessian()

    def hessian(x, entries):
        block = Block(fit, x, entries)
        return kept.matrix(block, block.enter(fit.evaluate(x)), Costs.of(block))

    def truth(x, entries):
        weights = 0.25 / np.cosh(X @ x / 2) ** 2 / len(y)
        return X[:, entries].T * weights @ X[:, entries]

    first, grown = np.arange(0, 380), np.arange(15, 400)
    near, far = np.zeros(400), np.zeros(400)
    near[20], far[20] = 0.01, 5
    np.testing.assert_allclose(hessian(0 * near, first), truth(0 * near, first), atol=1e-12)
    np.testing.assert_allclose(hessian(near, grown), truth(0 * near, grown), atol=1e-12)
    np.testing.assert_allclose(hessian(far, grown), truth(far, grown), atol=1e-12)


def test_multinomial_intercepts_do_not_drift_together():
    """Adding one number to all of them changes nothing, but would cost the predictions' digits."""
    options = {"intercept": True, "sample_weight": [1, 1, 0, 1]}
    result = pk.solve(pk.problem("sparse_multinomial", H, [0, 1, 2, 1], 0.1, **options))
    assert result.converged
    assert abs(result.x[-1].max()) < 10


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("shape", [(30, 8), (3000, 40), (4000, 300)])
def test_sparse_gram_matrices_at_every_size(shape, layout):
    X, y = data(*shape, "sparse")
    X[:, [0, -1]] = 0
    operator, weights = pk.objective("least_squares", layout(X), y).operator, np.abs(y)
    for given in (weights, 0.5):
        expected = X.T * given @ X
        np.testing.assert_allclose(operator.gram(given), expected, atol=1e-10)
        np.testing.assert_allclose(operator.squared_column_norms(given), expected.diagonal())


def test_accelerated_gram_sweeps_reach_the_minimiser():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((900, 450)) + 0.2 * rng.standard_normal((900, 1))
    y = rng.standard_normal(900)
    sweeper = GramSweeper(X.T @ X / 900, pk.prox("l1", 0.01))
    x, _, done = sweeper.solve(np.zeros(450), -X.T @ y / 900, 1e-9, 2000)
    truth = ElasticNet(0.01, l1_ratio=1, fit_intercept=False, tol=1e-13, max_iter=10**4).fit(X, y)
    assert done
    np.testing.assert_allclose(x, truth.coef_, atol=1e-8)


def test_a_working_set_predicts_from_its_own_columns(monkeypatch):
    rng, widths, times = np.random.default_rng(0), [], DenseMatrix._times
    X, y = rng.standard_normal((200, 3000)), rng.standard_normal(200)

    def watched(matrix, x):
        widths.append(matrix.shape[1] * x.any())
        return times(matrix, x)

    monkeypatch.setattr(DenseMatrix, "_times", watched)
    assert pk.solve(pk.problem("lasso", X, y, 0.02)).converged
    assert 0 < max(widths) < 3000
