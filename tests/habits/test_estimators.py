"""The estimators against scikit-learn's own, a conic solver, and scikit-learn's checks."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import linear_model, svm
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import proxkit as pk
from proxkit.estimators import Classifier, ClassifierCV, Regressor, RegressorCV
from truth import conic_minimum

N = 60
rng = np.random.default_rng(0)
X = rng.standard_normal((N, 6)) * (rng.random((N, 6)) < 0.8) + [2, 0, 0, 0, -1, 0]
Z = (X - X.mean(axis=0)) @ [1, -1, 0, 0, 0.5, 0] + 0.6 * rng.standard_normal(N)
Y, COUNTS, TASKS = Z + 5, rng.poisson(np.exp(Z / 2)), np.column_stack([Z, 3 - Z**2])
TWO, THREE = np.where(Z > 0, "yes", "no"), np.array(["a", "b", "c"])[np.digitize(Z, [-0.7, 0.7])]
WEIGHTS = rng.integers(0, 4, N).astype(float)
TIGHT = {"tol": 1e-12, "max_iter": 100_000}


@pytest.mark.parametrize(
    "estimator",
    [Regressor(), Classifier(), RegressorCV(lams=10), ClassifierCV(lams=[0.1, 0.02], cv=3)],
    ids=repr,
)
def test_scikit_learns_checks_pass(estimator):
    outcomes = check_estimator(estimator, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 50


def logistic(c):
    return linear_model.LogisticRegression(C=c, solver="newton-cholesky", tol=1e-12)


# The correspondences that the manual gives, where n is the total weight.
TOTAL = WEIGHTS.sum()
TWINS = {
    "lasso": (Regressor(lam=0.1), linear_model.Lasso(0.1, **TIGHT), Y),
    "default": (Regressor(), linear_model.Lasso(0.01, **TIGHT), Y),
    "origin": (
        Regressor(lam=0.1, fit_intercept=False),
        linear_model.Lasso(0.1, fit_intercept=False, **TIGHT),
        Y,
    ),
    "net": (
        Regressor(penalty="elastic_net", lam=0.1, penalty_options={"l1_ratio": 0.3}),
        linear_model.ElasticNet(0.1, l1_ratio=0.3, **TIGHT),
        TASKS,
    ),
    "ridge": (Regressor(penalty="squared_l2", lam=5 / TOTAL), linear_model.Ridge(5), Y),
    "plain": (Regressor(penalty=None), linear_model.LinearRegression(), Y),
    "positive": (Regressor(penalty="nonnegative"), linear_model.LinearRegression(positive=True), Y),
    "tasks": (
        Regressor(penalty="group_l2", lam=0.1),
        linear_model.MultiTaskLasso(0.1, **TIGHT),
        TASKS,
    ),
    "poisson": (
        Regressor("poisson", "squared_l2", 0.1),
        linear_model.PoissonRegressor(alpha=0.1, solver="newton-cholesky", tol=1e-12),
        COUNTS,
    ),
    "quantile": (
        Regressor("pinball", lam=0.03, loss_options={"quantile": 0.77}),
        linear_model.QuantileRegressor(quantile=0.77, alpha=0.03),
        Y,
    ),
    "logistic": (Classifier(penalty="squared_l2", lam=0.5 / TOTAL), logistic(2), TWO),
    "softmax": (Classifier(penalty="squared_l2", lam=0.5 / TOTAL), logistic(2), THREE),
    "two columns": (Classifier("multinomial", "squared_l2", 1 / TOTAL), logistic(2), TWO),
    "balanced": (
        Classifier(penalty="squared_l2", lam=0.5 / TOTAL, class_weight="balanced"),
        logistic(2).set_params(class_weight="balanced"),
        THREE,
    ),
    "svm": (Classifier("hinge", "squared_l2", 1 / TOTAL), svm.SVC(kernel="linear", tol=1e-9), TWO),
}


@pytest.mark.usefixtures("kept_sparse")
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("name", TWINS)
def test_weighted_fits_match_scikit_learn_on_repeated_rows(name, form):
    ours, theirs, y = TWINS[name]
    repeated = np.repeat(np.arange(N), WEIGHTS.astype(int))
    ours, theirs = clone(ours).fit(form(X), y, WEIGHTS), clone(theirs).fit(X[repeated], y[repeated])
    assert ours.result_.converged and ours.coef_.shape == theirs.coef_.shape
    assert np.allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert np.allclose(ours.intercept_, theirs.intercept_, atol=1e-5)
    if hasattr(ours, "predict_proba"):
        assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    elif isinstance(ours, Regressor):
        assert np.allclose(ours.predict(form(X)), theirs.predict(X), atol=1e-4)


class BareL1:
    def value(self, x):
        return np.abs(x).sum()

    def prox(self, v, step):
        return v - np.clip(v, -step, step)


class BareSquares:
    def __init__(self, X, y):
        self.X, self.y = X, y

    def value(self, w):
        return np.mean((self.X @ w - self.y) ** 2) / 2

    def gradient(self, w):
        return self.X.T @ (self.X @ w - self.y) / len(self.y)


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": pk.prox("l1", 0.1)},
        {"penalty": pk.prox("l1", 7.0), "lam": 0.1},
        {"penalty": BareL1(), "lam": 0.1},
        {"loss": BareSquares, "lam": 0.1},
        {"loss": pk.prox("squared_l2", 1.0), "lam": 0.1},
    ],
)
def test_objects_give_what_names_give(options):
    model = pickle.loads(pickle.dumps(clone(Regressor(**options)).fit(X, Y)))
    assert np.allclose(model.predict(X), Regressor(lam=0.1).fit(X, Y).predict(X), atol=1e-5)


@pytest.mark.usefixtures("kept_sparse")
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
def test_a_composed_penalty_spares_the_intercept(form):
    w, b, D = cp.Variable(6), cp.Variable(), np.diff(np.eye(6), axis=0)
    best = conic_minimum(cp.sum(cp.huber(X @ w + b - Y)) / (2 * N) + 0.1 * cp.norm1(D @ w))
    model = Regressor("huber", pk.compose(pk.prox("l1", 1.0), D), 0.1).fit(form(X), Y)
    assert model.result_.value == pytest.approx(best, rel=1e-8)
    assert np.allclose(model.result_.x, [*w.value, b.value], atol=1e-5)


def test_a_two_class_loss_fits_each_class_against_the_rest():
    model = Classifier("squared_hinge")
    separate = OneVsRestClassifier(model).fit(X, THREE).decision_function(X)
    assert np.allclose(model.fit(X, THREE).decision_function(X), separate)
    assert len(model.result_) == 3 and not hasattr(model, "predict_proba")


def test_large_means_and_constant_columns_change_only_the_intercept():
    moved = np.column_stack([X + 1e6, np.full(N, 0.1)])
    for model, y in (Regressor(penalty=None), Y), (Classifier(), TWO):
        expected = np.append(clone(model).fit(X, y, WEIGHTS).coef_, 0)
        assert np.allclose(model.fit(moved, y, WEIGHTS).coef_, expected, atol=1e-5)


def test_single_precision_is_kept():
    for model in Regressor(), RegressorCV(lams=5), Regressor("pinball"), Classifier():
        y = TWO if isinstance(model, Classifier) else Y
        single = clone(model).fit(X.astype(np.float32), y)
        assert single.coef_.dtype == np.float32
        assert np.allclose(single.coef_, model.fit(X, y).coef_, atol=1e-2)


def test_a_warm_start_resumes_and_survives_a_new_shape():
    model = Classifier(warm_start=True).fit(X, THREE)
    assert model.n_iter_ > 1 and model.set_params(tol=1e-9).fit(X, THREE).n_iter_ == 0
    assert model.fit(X[:, :3], TWO).coef_.shape == (1, 3)


def test_an_unconverged_fit_warns():
    with pytest.warns(pk.ConvergenceWarning, match="max_iter"):
        assert not Regressor(algorithm="ista", max_iter=2).fit(X, Y).result_.converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hubre"}, "Did you mean 'huber'"),
        ({"loss": "logsumexp"}, "Unknown loss"),
        ({"loss": pk.objective("least_squares", X, Y)}, "already holds data"),
        ({"loss": 3}, "loss must be"),
        ({"penalty": "l11"}, "Did you mean 'l1'"),
        ({"penalty": BareL1}, "penalty must be"),
        ({"lam": -1}, "lam must be nonnegative"),
        ({"penalty_options": {"lam": 1}}, "estimator itself"),
        ({"penalty": BareL1(), "penalty_options": {"a": 1}}, "go with a name"),
        ({"fit_intercept": "no"}, "fit_intercept"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(pk.InputError, match=message):
        Regressor(**options).fit(X, Y)


@pytest.mark.parametrize(("model", "y"), [(Regressor(), Y), (Classifier(), THREE)])
def test_a_pipeline_on_a_data_frame_is_tuned_in_two_processes(model, y):
    frame, step = pd.DataFrame(X, columns=list("abcdef")), type(model).__name__.lower()
    pipeline = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
    grid = {f"{step}__lam": [10.0, 0.01], f"{step}__penalty": ["l1", pk.prox("l2", 1.0)]}
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2, error_score="raise").fit(frame, y)
    assert search.best_params_[f"{step}__lam"] == 0.01 and search.best_score_ > 0.6
    assert list(search.best_estimator_[-1].feature_names_in_) == list("abcdef")


def test_a_refit_on_an_array_forgets_the_columns_names():
    X, y = np.random.default_rng(0).standard_normal((20, 3)), np.arange(20.0)
    model = Regressor().fit(pd.DataFrame(X, columns=list("abc")), y).fit(X[:, :2], y)
    assert model.n_features_in_ == 2 and not hasattr(model, "feature_names_in_")
