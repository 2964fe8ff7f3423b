"""`compare` reports what separate solves would, and counts calls without changing them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import proxkit as pk
from methods.cases import PlainL1, iterates, regression
from proxkit.counting import counted
from proxkit.selection import survey
from proxkit_plugins.algorithms.proximal.fista import Fista

X, Y = regression()
FIT = pk.objective("least_squares", X, Y)
LASSO = pk.problem("lasso", X, Y, 0.1)
PROBLEMS = {
    "lasso": lambda: pk.problem("lasso", X, Y, 0.1, intercept=True),
    "user": lambda: pk.Problem(FIT, PlainL1(0.1)),
    "merged": lambda: pk.Problem(FIT, pk.prox("l1", 0.1), pk.prox("squared_l2", 0.1)),
    "split": lambda: pk.Problem(FIT, pk.prox("l1", 0.1), pk.compose(pk.prox("l2", 0.1), X[:3])),
    "set": lambda: pk.Problem(pk.objective("quadratic", X.T @ X, -X.T @ Y), pk.prox("l1_ball")),
    "oracle": lambda: pk.Problem(FIT, pk.lmo("highs", lb=-np.ones(8), ub=np.ones(8))),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_counting_changes_no_choice_and_no_iterate(name):
    problem = PROBLEMS[name]()
    watched = problem.with_terms(*map(counted, problem.terms))
    verdicts = survey(problem)
    assert survey(watched) == verdicts
    for method in (method for method, verdict in verdicts.items() if verdict.score):
        assert_allclose(iterates(watched, method, 3), iterates(problem, method, 3), atol=1e-12)


@pytest.mark.parametrize("name", ["user", "merged", "set"])
def test_textbook_counts(name):
    comparison = pk.compare(PROBLEMS[name](), ["ista", "fista"], step=1e-3, tol=0, max_iter=20)
    assert [row[4:] for row in comparison.table] == [(20, 20, 20, 0)] * 2


@pytest.mark.parametrize("problem", [LASSO, PROBLEMS["user"]()])
def test_batches_count_as_their_share_compiled_or_not(problem):
    options = {"step": 0.01, "batch_size": 7, "tol": 0, "max_iter": 10}
    (row,) = pk.compare(problem, "stochastic_prox", **options).table
    assert (row.gradient_calls, row.prox_calls) == (pytest.approx(10), 50)


def test_oracle_calls():
    (row,) = pk.compare(PROBLEMS["oracle"](), ["frank_wolfe"], tol=0, max_iter=10).table
    assert row.oracle_calls in (10, 11) and row.prox_calls == 0


def test_results_are_those_of_solve_with_a_denser_history():
    comparison = pk.compare(LASSO, ["ista", "saga", "admm", "auto"])
    for row, (label, result) in zip(comparison.table, comparison.items(), strict=True):
        alone = pk.solve(LASSO, label)
        assert_array_equal(result.x, alone.x)
        assert (row.status, row.value, row.iterations) == (
            "converged",
            alone.value,
            alone.iterations,
        )
        assert [record.iteration for record in result.history] == list(range(row.iterations + 1))
        assert np.all(np.diff([record.time for record in result.history]) >= 0)
        assert f"{label} " in repr(comparison)
    path = iterates(LASSO, "ista", 5)
    values = [record.value for record in comparison["ista"].history[1:6]]
    assert_allclose(values, [LASSO.value(x) for x in path])


def test_labels():
    entries = ["fista", "fista", Fista(restart=False), ("ista", {"step": 0.3})]
    assert list(pk.compare(LASSO, entries)) == ["fista", "fista (2)", "Fista", "ista"]
    labelled = pk.compare(LASSO, {"short": ("ista", {"step": 0.1}), "free": "ista"})
    assert labelled["short"].iterations > labelled["free"].iterations


def test_an_unconverged_entry_warns_and_keeps_its_row():
    with pytest.warns(pk.ConvergenceWarning, match="wild"):
        comparison = pk.compare(LASSO, {"wild": ("ista", {"step": 50.0}), "fista": "fista"})
    assert [row.status for row in comparison.table] == ["diverged", "converged"]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [([], "empty"), (["fista", "fsta"], "Did you mean"), (["lbfgs"], "cannot")],
)
def test_bad_entries_fail_before_anything_runs(entries, cause):
    seen = []
    with pytest.raises(pk.InputError, match=cause):
        pk.compare(LASSO, entries, callback=seen.append)
    assert not seen
