"""The commands, as staff use them, on the shipped homework and on one in a package of its own."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from proxkit.course import load
from proxkit.course.starter import write_starter

CONTRIBUTING = Path(__file__).parents[2] / "CONTRIBUTING.md"
ANSWER = """
import numpy as np

def project_box(v, radius=1.0):
    return np.clip(v, -radius, radius)

def steepest_entry(g):
    return len(g) - 1 - np.argmax(abs(g[::-1]))
"""


def run(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)


def test_the_starter_runs_with_pytest_alone_and_keeps_work(solution, tmp_path):
    homework = load("convex-toolkit")
    names = [file.name for file in homework.files]
    for name in (names[0], names[3]):
        shutil.copy(solution / name, tmp_path)
    written, kept = write_starter(homework, tmp_path)
    assert kept == [names[0], names[3]] and {"README.md", names[1], names[2]} <= set(written)
    assert (tmp_path / names[0]).read_text() == (solution / names[0]).read_text()
    (tmp_path / "conftest.py").write_text("import sys\nsys.modules['proxkit'] = None\n")
    pytest_alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    words = sys.executable, "-m", "pytest", "-q", "--tb=no", "-rA", "-k", "not autograd"
    output = run(*words, cwd=tmp_path, env=os.environ | pytest_alone).stdout
    assert set(re.findall(r"^(\w+) test_(\w+\.py)::", output, re.M)) == {
        ("PASSED", names[0]),
        ("FAILED", names[2]),
        ("PASSED", names[3]),
    }


def test_list_and_bad_names(command, tmp_path):
    assert re.search(r"^convex-toolkit +400 points", command("list").output, re.M)
    assert "Did you mean 'convex-toolkit'" in command("verify", "convex_toolkit").output
    assert "lower-case" in command("new", "../up", tmp_path).output
    assert "already a homework" in command("new", "convex-toolkit", tmp_path).output
    assert command("new", "mine", tmp_path).exit_code == 0
    assert "exists already" in command("new", "mine", tmp_path).output


def test_the_shipped_references_earn_everything_and_the_stubs_nothing(command):
    outcome = command("verify", "convex-toolkit")
    assert outcome.output.splitlines() == ["references: 400 / 400", "stubs: 0 / 400"]
    assert outcome.exit_code == 0


def test_the_experiments_hold(command, tmp_path):
    outcome = command("run", "convex-toolkit", "--out", tmp_path)
    assert outcome.exit_code == 0, outcome.output
    assert "Frank–Wolfe over a polytope" in (tmp_path / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def sixth(tmp_path_factory):
    """Runs the command where CONTRIBUTING.md's homework and a bare scaffold are installed."""
    folder = tmp_path_factory.mktemp("sixth")
    site = folder / "site"

    def proxkit(*words):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return run(sys.executable, "-m", "proxkit.cli", "homework", *words, env=environment)

    for name in ("box-steps", "bare"):
        assert proxkit("new", name, folder / name).returncode == 0
    section = CONTRIBUTING.read_text("utf-8").partition("## A homework")[2]
    declaration = re.search(r"```python\n(.*?)```", section, re.S)[1]
    (folder / "box-steps/box_steps_homework/homework.py").write_text(declaration, "utf-8")
    offline = "--no-build-isolation", "--no-deps", "--no-index", "--no-compile"
    packages = folder / "box-steps", folder / "bare"
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, *packages, check=True)
    return proxkit


@pytest.mark.parametrize("name", ["box-steps", "bare"])
def test_a_separate_package_verifies_and_reports(sixth, name, tmp_path):
    assert sixth("verify", name).stdout.splitlines() == ["references: 100 / 100", "stubs: 0 / 100"]
    assert sixth("run", name, "--out", tmp_path).returncode == 0


def test_a_class_gets_a_gradebook(sixth, tmp_path):
    answers = {
        "Zoë": ANSWER,
        "=1+1": ANSWER.replace("-radius", "0"),
        "borrower": "from box_steps_homework.homework import *",
        "absent": None,
    }
    for student, answer in answers.items():
        (tmp_path / "class" / student).mkdir(parents=True)
        if answer:
            (tmp_path / "class" / student / "box_steps.py").write_text(answer)
    options = "--out", tmp_path / "grades.csv", "--feedback", tmp_path / "feedback"
    assert sixth("grade", "box-steps", tmp_path / "class", *options).returncode == 0
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig", newline="") as table:
        scores = {row["student"]: float(row["score"]) for row in csv.DictReader(table)}
    assert 40 <= scores.pop("'=1+1") < 100
    assert scores == {"Zoë": 100, "borrower": 0, "absent": 0}
    assert json.loads((tmp_path / "feedback/Zoë.json").read_text())["score"] == 100


def test_a_fault_of_the_graders_leaves_no_score(solution, tmp_path):
    (tmp_path / "results.json").write_text('{"score": 0}')
    words = "homework", "grade", "gradient-descent", solution, "--user", "no-such-account"
    outcome = run(sys.executable, "-m", "proxkit.cli", *words, cwd=tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    assert outcome.returncode == 1 and "Grader fault" in outcome.stderr
    assert results.keys().isdisjoint({"score", "tests"}) and results["extra_data"]["grader_fault"]


PEEK = """
import os
for path, mode in [("source/seed", "r"), ("source/packages/box_steps_homework/homework.py", "r"),
                   ("results/results.json", "w")]:
    try:
        open(os.path.join({root!r}, path), mode)
    except PermissionError:
        continue
    raise SystemExit(path + " is open to students")
"""


def test_the_bundle_grades_in_gradescopes_layout(sixth):
    # Not under pytest's folder, which would keep an unprivileged user out by itself.
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        assert sixth("gradescope", "box-steps", "--out", root / "a.zip").returncode == 0
        with zipfile.ZipFile(root / "a.zip") as archive:
            assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
            assert "packages/proxkit/course/grading.py" in archive.namelist()
            assert b"proxkit" not in archive.read("requirements.txt")
            archive.extractall(root / "source")
        run("bash", "-n", root / "source/setup.sh", check=True)
        Path(shutil.copy(root / "source/run_autograder", root)).chmod(0o755)
        (root / "submission").mkdir()
        peek = PEEK.format(root=name) if os.geteuid() == 0 else ""
        (root / "submission/box_steps.py").write_text(peek + ANSWER)
        # In place of setup.sh, which downloads the libraries that this Python already has.
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
        outcome = run("./run_autograder", cwd=root, env=path)
        results = json.loads((root / "results/results.json").read_text())
    assert outcome.returncode == 0, outcome.stderr
    assert results["score"] == sum(test["max_score"] for test in results["tests"]) == 100, results
    assert {test["visibility"] for test in results["tests"]} == {"visible", "after_published"}
