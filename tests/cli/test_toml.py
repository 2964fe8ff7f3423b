"""Problems as TOML."""

import inspect
import json
from pathlib import Path

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose

import proxkit as pk
from proxkit.cli.binding import Files
from proxkit.cli.building import Builder
from proxkit.registry import registry

FIT = '[[terms]]\nobjective = "least_squares"\ndata = { file = "h.csv", target = "y" }\n'
L1 = '[[terms]]\nprox = "l1"\nlam = 0.5\n'
LASSO = f"version = 1\n{FIT}{L1}"
NEAR = 'version = 1\n[[terms]]\nobjective = "squared_distance"\ny = [3.0, -1.0, 0.5]\n[[terms]]\n'


def solved(shell, text, words=""):
    shell.write("p.toml", text)
    return shell.json(f"solve p.toml {words}")


@pytest.mark.parametrize(
    "text",
    [
        LASSO,
        "\ufeff" + LASSO.replace("\n", "\r\n"),
        LASSO.replace("0.5", "0.25\nscale = 2"),
        LASSO + '[algorithm]\nname = "ista"\ntol = 1e-12\nstep = { rule = "constant", step = 1 }',
        'version = 1\n[problem]\nname = "lasso"\ndata = "h.csv"\nlam = 0.5',
        'version = 1\nalgorithm = "admm"\n[[terms]]\nobjective = "least_squares"\n'
        f'X = {{ file = "h.csv", drop = "y" }}\ny = {{ file = "h.csv", name = "Y" }}\n{L1}',
    ],
)
def test_each_way_to_write_the_lasso(shell, text):
    assert_allclose(solved(shell, text)["x"], [2.5, -0.5], atol=1e-4)


def test_a_file_of_version_1_finds_its_data_beside_it(shell):
    result = shell.json(f"solve {Path(__file__).parent / 'saved' / 'problem_v1.toml'}")
    assert (result["algorithm"], result["names"]) == ("fista", ["a", "b"])
    assert_allclose(result["x"], [2.5, -0.5], atol=1e-4)


def test_the_command_line_overrides_the_file(shell):
    text = LASSO + '[algorithm]\nname = "admm"\nrho = 2'
    for setting in "lam=2", "2.lam=2":
        result = solved(shell, text, f"--set {setting} --algorithm working_set")
        assert (result["x"], result["algorithm"]) == ([1, 0], "working_set")
    assert "is an input" in shell.error("solve p.toml --out h.csv")


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (
            'prox = "l1"\nlam = 0.25\ncompose = { operator = "difference", shape = 3 }',
            [2.75, -0.5, 0.25],
        ),
        ('prox = "l1"\nlam = 1\noffset = [-3.0, 0, 0]', [3, 0, 0]),
        ('prox = "box"\nlower = [0, -inf, 1]\nupper = 2', [2, -1, 1]),
        ('lmo = "highs"\nA = [[1, 0, 0]]\nb = [2]\nlb = 0\nub = 5', [2, 0, 0.5]),
        (
            'lmo = "product"\nsets = [{ lmo = "simplex" }, { lmo = "l1_ball" }]\nshapes = [2, 1]',
            [1, 0, 0.5],
        ),
        ('calculus = "conjugate"\nterm = { prox = "l1", lam = 0.75 }', [0.75, -0.75, 0.5]),
        (
            'prox = "l1"\nlam = 1\n'
            'compose = { operator = "block", shape = 3, index = { slice = "1:" } }',
            [3, 0, 0],
        ),
    ],
)
def test_terms_of_every_kind_with_closed_forms(shell, term, expected):
    assert_allclose(solved(shell, NEAR + term)["x"], expected, atol=1e-3)


def test_an_mps_file_is_a_set(shell, shared_data):
    file = shared_data / "netlib" / "afiro.mps"
    near = '[[terms]]\nobjective = "squared_distance"\ny = 10\n'
    result = solved(shell, f"version = 1\n{near}[[terms]]\nlmo = 'highs'\ndata = '{file}'")
    polytope = pk.lmo("highs", **pk.load(file).polytope())
    expected = pk.solve(pk.Problem(pk.objective("squared_distance", 10), polytope))
    assert_allclose(result["x"], expected.x)
    assert result["names"][0] == "X01"


def test_every_registered_term_and_operator_is_reached():
    matrix, vector = [[1.0, 0.0], [0.0, 1.0]], [1.0, 0.0]
    usual = dict.fromkeys(("X", "A", "points", "kernel"), matrix)
    usual |= dict.fromkeys(("y", "a", "b", "c", "weights"), vector)
    usual |= {"shape": [2, 2], "mask": [True, False], "edges": [[0, 1]], "p": 3}
    usual |= {"sets": [{"lmo": "birkhoff", "n": 2}]}
    takes_functions = {"function", "torch"}
    for kind in "objective", "prox", "lmo", "operator":
        for name in set(pk.names(kind)) - takes_functions:
            parameters = inspect.signature(registry.load(kind, name)).parameters.values()
            table = {p.name: usual.get(p.name, 1) for p in parameters if p.default is p.empty}
            table |= {"A": matrix, "b": vector} if name in ("highs", "gurobi") else {}
            built, _ = Builder(Files()).thing({kind: name} | table, "terms[1]")
            assert type(built).__module__.startswith("proxkit"), (kind, name)


def test_an_outside_plugin_keeps_a_parameter_named_as_a_keyword(shell, monkeypatch):
    monkeypatch.setitem(registry._claims, "prox", dict(registry._claims["prox"]))

    @pk.register("prox", "pull")
    @attrs.frozen
    class Pull:
        offset: np.ndarray

        def value(self, x):
            return ((x - self.offset) ** 2).sum() / 2

        def prox(self, v, step):
            return (v + step * self.offset) / (1 + step)

    result = solved(shell, NEAR + 'prox = "pull"\noffset = [1.0, 1.0, 0.5]')
    assert_allclose(result["x"], [2, 0, 0.5], atol=1e-6)


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("lam =", "lamda =", ["terms[2]", "'lamda'", "Did you mean 'lam'"]),
        ("lam = 0.5", "", ["terms[2]", "needs lam"]),
        ("0.5", '"0,5"', ["terms[2]", "lam must be a finite number"]),
        ("0.5", "0,5", ["line 7"]),
        ("prox =", "prx =", ["terms[2]", "'prx'", "Did you mean 'prox'"]),
        ('"l1"', '"l11"', ["terms[2]", "'l11'", "Did you mean 'l1'"]),
        ('"l1"', '"os:system"', ["Unknown prox"]),
        ("target", "traget", ["terms[1].data", "'traget'", "Did you mean 'target'"]),
        ("h.csv", "g.csv", ["terms[1].data", "g.csv: no such file"]),
        ("[[terms]]", "[[term]]", ["'term'", "Did you mean 'terms'"]),
        ("version = 1", "verison = 1", ["Did you mean 'version'"]),
        ("version = 1", "", ["`version = 1`"]),
        ("version = 1", "version = 2\nnew = 1", ["version is 2"]),
        ("0.5", "0.5\n[algorithm]\nmaxiter = 3", ["algorithm", "Did you mean 'max_iter'"]),
        ("0.5", '0.5\ncompose = { operator = "difference", shap = 2 }', ["compose", "'shape'"]),
        ("version = 1", "version = 1\nshape = [100000, 100000]", ["past the limit"]),
        ("0.5", '0.5\ncompose = { operator = "grid_gradient", shape = [1e5, 1e5] }', ["the limit"]),
        ('target = "y"', "max_entries = 9999999999", ["only on the command line"]),
    ],
)
def test_a_mistake_names_its_key_and_the_nearest_valid_one(shell, right, wrong, words):
    shell.write("p.toml", LASSO.replace(right, wrong))
    message = shell.error("solve p.toml")
    assert all(word in message for word in ["p.toml", *words]), message


def test_text_is_never_run(shell):
    code = json.dumps("open('ran', 'w')")
    shell.write("p.toml", f"{NEAR}objective = 'function'\nvalue = {code}\ngradient = {code}")
    assert "terms[2]" in shell.error("solve p.toml")
    assert not Path("ran").exists()
