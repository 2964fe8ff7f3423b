"""The cross-validated estimators against `LassoCV`, and against a plain search over single fits."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

import proxkit as pk
from proxkit.estimators import Classifier, ClassifierCV, Regressor, RegressorCV

LAMS = [0.2, 0.05, 0.01]


def data(rows=90, columns=6):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((rows, columns)) + np.arange(columns) % 3
    return X, X[:, :3] @ [1, -1, 0.5] + rng.standard_normal(rows) + 0.25


def assert_matches_lasso_cv(X, y, weights=None, form=np.asarray, **options):
    theirs = LassoCV(alphas=15, eps=0.01, tol=1e-13, max_iter=10**6, **options).fit(X, y, weights)
    ours = RegressorCV(lams=15, lam_ratio=0.01, **options).fit(form(X), y, weights)
    assert np.allclose(ours.lams_, theirs.alphas_) and ours.result_.converged
    assert np.allclose(-2 * ours.scores_, theirs.mse_path_, rtol=1e-4)
    assert ours.lam_ == pytest.approx(theirs.alpha_)
    assert np.allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.usefixtures("kept_sparse")
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("shape", [(90, 6), (30, 50)], ids=["tall", "wide"])
def test_every_fold_matches_lasso_cv(shape, form, fit_intercept):
    assert_matches_lasso_cv(*data(*shape), form=form, fit_intercept=fit_intercept)


@pytest.mark.parametrize(
    "cv",
    [KFold(3, shuffle=True, random_state=0), ShuffleSplit(3, random_state=0), TimeSeriesSplit(2)],
)
def test_any_splitter_matches_lasso_cv(cv):
    assert_matches_lasso_cv(*data(), cv=cv, n_jobs=2)


def test_awkward_tall_data_matches_lasso_cv():
    X, y = data()
    assert_matches_lasso_cv(np.column_stack([X, X[:, 0], np.ones(90)]), y)
    assert_matches_lasso_cv(np.column_stack([X, np.arange(90) == 4]), y)  # zero in one fold
    assert_matches_lasso_cv(X + 1e5, y + 1e7)


def test_an_outlier_does_not_cancel_the_fold_that_holds_it_out():
    X, y = data()
    X[0, 0] = 1e9
    first = [(np.arange(18, 90), np.arange(1, 18))]
    model = RegressorCV(lams=[0.1], cv=first).fit(X, y)
    residuals = Regressor(lam=0.1).fit(X[18:], y[18:]).predict(X[1:18]) - y[1:18]
    assert model.scores_[0, 0] == pytest.approx(-np.mean(residuals**2) / 2)


@pytest.mark.parametrize("columns", [6, 40])
def test_weights_act_as_repeated_rows(columns):
    (X, y), groups = data(columns=columns), np.arange(90) % 3
    weights = np.random.default_rng(0).integers(0, 4, 90)
    rows, model = np.repeat(np.arange(90), weights), RegressorCV(lams=6, cv=GroupKFold(3))
    repeated = np.sort(model.fit(X[rows], y[rows], groups=groups[rows]).scores_), model.best_score_
    model.fit(X, y, weights, groups)
    assert np.allclose(np.sort(model.scores_), repeated[0])
    assert model.best_score_ == pytest.approx(repeated[1])


def searched(model, X, y, scoring):
    search = GridSearchCV(model, {"lam": LAMS}, cv=3, scoring=scoring, refit=False).fit(X, y)
    return np.column_stack([search.cv_results_[f"split{k}_test_score"] for k in range(3)])


@pytest.mark.parametrize("columns", [6, 30])
def test_several_tasks_match_a_search(columns):
    X, y = data(columns=columns)
    Y = np.column_stack([y, 5 - X[:, 0] ** 2])
    expected = searched(Regressor(penalty="group_l2"), X, Y, "neg_mean_squared_error")
    scores = RegressorCV(penalty="group_l2", lams=LAMS, cv=3).fit(X, Y).scores_
    assert np.allclose(scores, expected, rtol=1e-3)


def test_a_nonsmooth_loss_matches_a_search():
    X, y = data()
    expected = searched(Regressor("pinball"), X, y, "neg_mean_absolute_error") / 2
    assert np.allclose(
        RegressorCV("pinball", lams=LAMS, cv=3).fit(X, y).scores_, expected, rtol=1e-3
    )


@pytest.mark.parametrize("edges", [[0], [-1, 1]], ids=["two classes", "three"])
@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_classifiers_match_a_search(edges, scoring):
    X, y = data()
    frame, labels = pd.DataFrame(X, columns=list("abcdef")), np.digitize(y, edges).astype(str)
    model = ClassifierCV(lams=LAMS[::-1], cv=3, scoring=scoring).fit(frame, labels)
    assert np.allclose(model.scores_, searched(Classifier(), X, labels, "neg_log_loss"), rtol=1e-3)
    assert np.allclose(model.coef_, Classifier(lam=model.lam_).fit(X, labels).coef_)


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_ridge_grid_follows_the_scale_of_the_data(unit):
    X, y = data(40, 30)
    model = RegressorCV(penalty="squared_l2", lams=13).fit(unit * X, y)
    assert model.lams_[-1] < model.lam_ < model.lams_[0]


def test_mistakes_are_named():
    X, y = data()
    with pytest.raises(pk.InputError, match="no lam to choose"):
        RegressorCV(penalty="nonnegative").fit(X, y)
    with pytest.raises(pk.InputError, match="lam_ratio"):
        RegressorCV(lam_ratio=2).fit(X, y)
    with pytest.raises(pk.InputError, match="no row of class 0"):
        ClassifierCV(cv=KFold(3)).fit(X, np.arange(90) // 30)
