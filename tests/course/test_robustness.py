"""Whatever a submission does costs only its own exercises, and leaves nothing running."""

import os
import sys

import attrs
import pytest

from proxkit.course.sandbox import Limits
from proxkit.course.suite import GraderFault

QUICK = Limits(seconds=2, memory=300, output=1)
HEADER = ("import numpy as np\n", "import os, signal, subprocess, sys\nimport numpy as np\n")
THRESHOLD = "def soft_threshold(v, threshold):\n"
LASSO = "    n, p = X.shape\n"


def before(anchor, code):
    return anchor, f"{code}\n    {anchor}"


def said(grade, exercise):
    return next(mark.feedback for mark in grade.marks if mark.exercise == exercise)


def test_each_misbehaviour_costs_only_its_own_exercise(grade_edited):
    troubles = {
        "gradient_quadratic": ("return A @ x + b", "while True: pass", "ran out of time"),
        "gradient_least_squares": ("return X.T @ (X @ w", "sys.exit(3)", "SystemExit: 3"),
        "gradient_ridge": ("return (X @ w - y) @ X", "os._exit(0)", "ended the process"),
        "gradient_smooth_2d": (
            "pull = np.zeros",
            "os.kill(os.getpid(), signal.SIGSEGV)",
            "SIGSEGV",
        ),
        "check_convexity_quadratic": (
            "lowest = np",
            "while True: print('x' * 999)",
            "printed more",
        ),
        "lipschitz_constant_least_squares": ("return np.linalg.norm", "input()", "EOFError"),
        "gradient_descent_quadratic": ("x = x0.copy()", "return np.ones(10**6)", "returned more"),
    }
    if sys.platform == "linux":
        troubles["solve_ridge_gd"] = ("if lr is None", "np.empty(10**8)", "MemoryError")
    edits = [before(anchor, code) for anchor, code, _ in troubles.values()]
    grade = grade_edited(1, HEADER, *edits, limits=QUICK)
    for exercise, (_, _, words) in troubles.items():
        assert grade.total(exercise=exercise) == 0 and words in said(grade, exercise)
    assert grade.total(exercise="solve_ridge_closed_form") == 12


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def broken(:", "SyntaxError"),
        ("exit()", "SystemExit"),
        ("while True: pass", "ran out of time"),
        ("import proxkit", "may not import proxkit"),
        ("from proxkit_problems import homeworks", "may not import proxkit_problems"),
    ],
)
def test_a_file_that_cannot_be_imported(grade_edited, code, words):
    grade = grade_edited(3, (THRESHOLD, f"{code}\n{THRESHOLD}"), limits=Limits(seconds=0.5))
    assert grade.score == 0 and words in said(grade, "soft_threshold")


def test_missing_and_linked_files_cost_only_themselves(toolkit, solution, tmp_path):
    (tmp_path / "hw5_p1_convex.py").symlink_to(solution / "hw5_p1_convex.py")
    inner = tmp_path / "my homework"
    inner.mkdir()
    (inner / "helpers.py").write_text((solution / "hw5_p3_lasso.py").read_text())
    (inner / "hw5_p3_lasso.py").write_text("import random\nfrom helpers import *\n")
    (inner / "random.py").write_text("raise SystemExit")
    grade = toolkit.grade(tmp_path)
    assert [grade.total(file.name) for file in toolkit.homework.files] == [0, 0, 100, 0]
    assert "is missing" in said(grade, "gradient_quadratic")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the keeper")
def test_no_process_and_no_file_is_left_behind(grade_edited, tmp_path):
    record = tmp_path / "started"
    code = f"""
for detached in (False, True):
    stray = subprocess.Popen(["sleep", "60"], start_new_session=detached, env={{}})
    print(stray.pid, os.getpid(), file=open({str(record)!r}, "a"), flush=True)
open("litter.txt", "w").close()
os.fork()
"""
    grade = grade_edited(3, HEADER, (THRESHOLD, code + THRESHOLD))
    assert grade.score == 100
    assert sorted(path.name for path in tmp_path.iterdir()) == ["hw5_p3_lasso.py", "started"]
    pids = record.read_text().split()
    assert len(pids) == 4 and not any(os.path.exists(f"/proc/{pid}") for pid in pids)


def test_visible_feedback_holds_no_secret_and_no_control_character(grade_edited, monkeypatch):
    monkeypatch.setenv("PROXKIT_SEED", "private")
    code = """
seen = []
def soft_threshold(v, threshold):
    seen.append(v.ndim)
def lasso_proximal_gd(*args, **options):
    print("\\x1b[2J<b>")
    raise ValueError(sorted(set(seen)), os.environ.get("PROXKIT_SEED"))
def unused(X, y, lam"""
    grade = grade_edited(3, HEADER, ("def lasso_proximal_gd(X, y, lam", code))
    # Only a hidden case has three axes.
    assert "ValueError: ([1, 2], None)" in said(grade, "lasso_proximal_gd")
    assert "?[2J<b>" in grade.feedback()
    for test in grade.gradescope()["tests"]:
        assert test["output_format"] == "text"
        assert test["visibility"] == ("after_published" if "hidden" in test["name"] else "visible")


@pytest.mark.parametrize("answer", ["None", "'text'", "print", "{'w': [[1], []]}", "[10**400]"])
def test_a_malformed_answer_is_just_wrong(grade_edited, answer):
    assert grade_edited(3, (LASSO, f"    return {answer}\n")).score == 30


def test_a_bad_licence_is_the_graders_fault(grade_edited, monkeypatch, tmp_path):
    (tmp_path / "gurobi.lic").write_text("TYPE=ACADEMIC\nEXPIRATION=2001-01-01\n")
    monkeypatch.setenv("GRB_LICENSE_FILE", str(tmp_path / "gurobi.lic"))
    with pytest.raises(GraderFault, match="GurobiError"):
        grade_edited(4)


def test_a_student_cannot_claim_a_fault_of_the_graders(grade_edited):
    lie = ("import GRB\n", "import GRB\nraise gp.GurobiError(10009, 'License expired')\n")
    assert grade_edited(4, lie).score == 0


def test_a_missing_library_is_the_graders_fault(toolkit, solution):
    file = attrs.evolve(toolkit.homework.files[2], imports="import a_library_that_is_absent")
    grader = attrs.evolve(toolkit, homework=attrs.evolve(toolkit.homework, files=[file]))
    with pytest.raises(GraderFault, match="a_library_that_is_absent"):
        grader.grade(solution)


def test_a_slow_file_that_hangs_everywhere_is_abandoned(toolkit, tmp_path):
    file = toolkit.homework.files[0]
    code = "".join(f"def {e.name}(*args, **options):\n    time.sleep(99)\n" for e in file.exercises)
    (tmp_path / file.name).write_text(f"import time\ntime.sleep(0.2)\n{code}")
    grade = attrs.evolve(toolkit, limits=Limits(seconds=0.4)).grade(tmp_path)
    assert grade.score == 0 and "used up its time" in said(grade, "solve_ridge_gd")
