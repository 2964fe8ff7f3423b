"""Results that others have published."""

import json

import numpy as np
import pandas as pd
import pytest

import proxkit as pk


def expected(shared_data, name):
    return json.loads((shared_data / "expected" / f"{name}.json").read_text())


@pytest.fixture
def diabetes(shared_data):
    data = np.load(shared_data / "regression" / "diabetes.npz")
    return pk.problem("lasso", data["X"], data["y"], 1.0, intercept=True)


def test_the_diabetes_path_passes_through_the_knots_of_lars(shared_data, diabetes):
    knots = expected(shared_data, "diabetes_lars")
    computed = knots["computed_here_with_sklearn"]
    path = pk.path(diabetes, np.array(computed["knot_lam"]) / 442)
    assert path.x[:, :-1] == pytest.approx(np.array(computed["knot_coef"]), abs=1e-2)
    ols = np.abs(path.x[-1, :-1]).sum()
    assert ols == pytest.approx(knots["published"]["l1_norm_of_ols"], abs=1e-2)


def test_the_diabetes_variables_at_a_norm_of_1000(shared_data, diabetes):
    published = expected(shared_data, "diabetes_lars")["published"]
    w = pk.path(diabetes).x[:, :-1]
    nearest = w[np.argmin(np.abs(np.abs(w).sum(axis=1) - 1000))]
    assert sorted(np.flatnonzero(nearest) + 1) == sorted(published["nonzero_at_t_1000_one_based"])


@pytest.mark.parametrize("algorithm", ["auto", "coordinate_descent", "fista", "ista_backtracking"])
@pytest.mark.parametrize(("column", "lam"), [("lasso", 0.2092), ("ls", 0.0)])
def test_the_prostate_table(shared_data, algorithm, column, lam):
    table = expected(shared_data, "prostate_esl_table3_3")
    frame = pd.read_csv(shared_data / "regression" / "prostate.csv")
    features, train = frame[table["terms"][1:]], frame["train"] == "T"
    Z = ((features - features.mean()) / features.std())[train]
    spread = Z.std(ddof=0).to_numpy()
    problem = pk.problem("lasso", Z / spread, frame["lpsa"][train], lam, intercept=True)
    w = pk.solve(problem, algorithm).x
    assert [w[-1], *(w[:-1] / spread)] == pytest.approx(table["published"][column], abs=1e-3)


@pytest.mark.parametrize("algorithm", ["auto", "prox_newton", "coordinate_descent", "fista"])
def test_three_small_problems(shared_data, algorithm):
    known = expected(shared_data, "small_problems")
    A, b = np.array(known["A"]), np.array(known["b"])
    squares = pk.objective("least_squares", A, b, reduction="sum")
    signs = np.array([1, -1, 1, -1])  # they cancel, leaving log(1 + exp(b - A x))
    logistic = pk.objective("logistic", A, signs, reduction="sum").inner
    shifted = pk.compose(logistic, signs[:, None] * A, -signs * b)
    smooth = [[squares], [squares, pk.prox("squared_l2", 1.0)], [shifted]]
    for terms, case in zip(smooth, known["cases"], strict=True):
        problem = pk.Problem(*terms, pk.prox("l1", case["lam"]))
        assert pk.solve(problem, algorithm, tol=1e-12).x == pytest.approx(case["x"], abs=1e-5)
