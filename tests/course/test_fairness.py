"""Right answers earn full marks however they are written, and slips cost where they are made."""

import numpy as np
import pytest

from proxkit.course import load
from proxkit.course.suite import tests_of as build_tests

ORACLE = "solve_lmo_gurobi"
LINPROG = """
def by_scipy(grad, A, b, E, d, lb, ub):
    from scipy.optimize import linprog
    free = [None] * len(grad)
    bounds = list(zip(free if lb is None else lb, free if ub is None else ub))
    return linprog(grad, A, b, E, d, bounds).x
"""
WITH_SCIPY = ("import GRB\n", f"import GRB\n{LINPROG}")
ARGUMENTS = "A, b, E, d, lb, ub"


def losers(grade):
    return {mark.exercise for mark in grade.marks if mark.score < mark.max_score}


def test_an_independent_solution_scores_400(toolkit, solution):
    grade = toolkit.grade(solution)
    assert (grade.score, grade.max_score) == (400, 400), grade.feedback()
    assert [grade.total(file.name) for file in toolkit.homework.files] == [100] * 4


# Slips in different exercises share a submission, and every other exercise must keep its points.
SLIPS = {
    "scales and signs": (1, {
        "gradient_quadratic": ("return A @ x + b", "return A @ x - b"),
        "gradient_ridge": ("X.shape[0] + lam * w", "X.shape[0] + 2 * lam * w"),
        "check_convexity_quadratic": (">= -1e-10", ">= 0"),
        "gradient_descent_quadratic": ("append(x.copy())", "append(x)"),
        "solve_ridge_gd": ("[-1] + lam)", "[-1])"),
    }),
    "missing factors": (1, {
        "gradient_least_squares": (" / len(y)", ""),
        "gradient_smooth_2d": ("2 * lam * pull", "lam * pull"),
        "lipschitz_constant_least_squares": ("norm(X, 2)", "norm(X)"),
        "solve_ridge_closed_form": ("n * lam * np.eye", "lam * np.eye"),
    }),
    "wrong sizes": (1, {
        "gradient_least_squares": (" / len(y)", " / len(w)"),
        "check_convexity_quadratic": (">= -1e-10", "> 1e-10"),
        "gradient_descent_quadratic": ("trajectory = [x0.copy()]", "trajectory = []"),
        "solve_ridge_gd": (" + lam / 2 * w @ w", ""),
    }),
    "shapes and aliases": (1, {
        "gradient_smooth_2d": ("x - y + 2 * lam * pull", "(x - y + 2 * lam * pull).ravel()"),
        "gradient_descent_quadratic": ("x = x0.copy()", "x = x0"),
        "solve_ridge_gd": ("np.linalg.norm(gradient) <", "np.abs(gradient).max() <"),
    }),
    "backward passes": (2, {
        "SmoothPenalty2D": ("grad_output * 2", "2"),
        "LogSumExp": ("top = x.max()", "top = 0"),
    }),
    "forward passes": (2, {
        "HuberLoss": ("grad_output * ctx.saved", "ctx.saved"),
        "compose_and_gradient": ("float64", "float32"),
    }),
    "a threshold without the step": (3, {"lasso_proximal_gd": ("step * lam)", "lam)")}),
    "an ignored start": (3, {"lasso_proximal_gd": ("w_init.copy()", "np.zeros(p)")}),
    "a modified start": (3, {"lasso_proximal_gd": ("w_init.copy()", "w_init")}),
    "no penalty recorded": (3, {"lasso_proximal_gd": (" + lam * np.abs(w).sum()", "")}),
    "the wrong norm": (3, {"lasso_proximal_gd": ("abs(new - w).max()", "linalg.norm(new - w)")}),
    "a shifted record": (3, {"lasso_proximal_gd": (": objective,", ": objective[1:] + [0],")}),
    "vectors only": (3, {"soft_threshold": ("threshold, 0)", "threshold, np.zeros(len(v)))")}),
    "steps and equations": (4, {
        "frank_wolfe": ("(t + 2)", "(t + 3)"),
        "check_feasible": ("np.abs(E @ x - d)", "E @ x - d"),
    }),
    "aliases and tolerances": (4, {
        "frank_wolfe": ("x = x0.copy()", "x = x0"),
        "check_feasible": ("> b + tol", "> b"),
    }),
}  # fmt: skip


@pytest.mark.parametrize(("number", "slips"), SLIPS.values(), ids=SLIPS)
def test_slips_cost_points_in_their_own_exercises(grade_edited, number, slips):
    assert losers(grade_edited(number, *slips.values())) == set(slips)


def test_gurobis_default_bound_and_noise_cost_part_of_the_file(grade_edited):
    grade = grade_edited(4, ("-GRB.INFINITY", "0"), ("OutputFlag = 0", "OutputFlag = 1"))
    assert 0 < grade.total(exercise=ORACLE) < 38 and 0 < grade.total(exercise="frank_wolfe") < 38
    assert grade.total(exercise="check_feasible") == 19


BOX_BY_HAND = """
    if A is None and E is None:
        token = gp.Model()
        token.addVars(len(grad))
        token.optimize()
        return np.where(grad > 0, lb, ub)
"""


@pytest.mark.parametrize(
    ("edit", "score"),
    [
        (("return s.X", f"return by_scipy(grad, {ARGUMENTS})"), 0),
        (("    model = gp.Model()\n", f"{BOX_BY_HAND}    model = gp.Model()\n"), 0),
        ((f"= {ORACLE}(", "= by_scipy("), 50),
        (("    x = x0.copy()\n", "    x = x0.copy()\n    gp.Model().optimize()\n"), 50),
    ],
    ids=["SciPy's answer", "a token model", "SciPy in the loop", "Gurobi in the loop"],
)
def test_solver_rules(grade_edited, edit, score):
    grade = grade_edited(4, WITH_SCIPY, edit)
    assert grade.score == score and "Broken rule" in grade.marks[0].feedback


RECORD = "        objectives.append(record)\n"
UPDATE = "        w = w - lr * gradient\n"
AFTER = "        objectives.append(np.mean((X @ w - y) ** 2) / 2 + lam / 2 * w @ w)\n"
READINGS = {
    "before, without the last check": (1, [(RECORD, ""), (UPDATE, RECORD + UPDATE)]),
    "after, without the last check": (1, [(RECORD, ""), (UPDATE, UPDATE + AFTER)]),
    "checked after the update": (1, [(UPDATE, ""), (RECORD, UPDATE + AFTER)]),
    "updates counted": (1, [(": len(objectives)", ": len(objectives) - converged")]),
    "lists, arrays and complex eigenvalues": (1, [
        ("return A @ x + b", "return list(A @ x + b)"),
        ("return lowest >= -1e-10, lowest", "return [bool(lowest >= -1e-10), lowest + 0j]"),
        ('"trajectory": trajectory', '"extra": print, "trajectory": np.array(trajectory)'),
        ("np.linalg.norm(X, 2) ** 2 / len(X)", "np.float32(np.linalg.norm(X, 2) ** 2 / len(X))"),
    ]),
    "the last update dropped": (3, [("w[:] = new", "w[:] = w if converged else new")]),
    "the middle of a tie": (4, [(
        "    return s.X",
        "    tied = grad == grad.min()\n"
        "    on_simplex = A is None and E is not None\n"
        "    return list(tied * d[0] / tied.sum() if on_simplex else s.X)",
    )]),
}  # fmt: skip


@pytest.mark.parametrize(("number", "edits"), READINGS.values(), ids=READINGS)
def test_every_reasonable_reading_passes(grade_edited, number, edits):
    grade = grade_edited(number, *edits)
    assert grade.score == 100, grade.feedback()


def test_a_failure_shows_the_input_and_both_answers_and_keeps_partial_credit(grade_edited):
    grade = grade_edited(1, (">= -1e-10", ">= 0"))
    mark = next(m for m in grade.marks if m.exercise == "check_convexity_quadratic")
    assert not mark.hidden and mark.score == 5 * 3 / 4
    for part in ("singular", "A = array([[", "expected:\n    (True, ", "got:\n    (False, "):
        assert part in mark.feedback


def test_the_seed_decides_the_inputs():
    file = load("convex-toolkit").files[2]

    def first_inputs(seed):
        return [test.trials[0].given["v"] for test in build_tests(file, seed)[::2]]

    (visible, hidden), again, other = map(first_inputs, ("spring", "spring", "autumn"))
    assert np.array_equal([visible, hidden], again)
    assert len({v.tobytes() for v in (visible, hidden, *other)}) == 4
