"""What a new process loads and compiles."""

import os
import subprocess
import sys

SOLVE = """
import sys
import numpy as np
import proxkit as pk
rng = np.random.default_rng(0)
X = rng.standard_normal({shape})
problem = pk.problem("lasso", X, X[:, :5].sum(axis=1) + rng.standard_normal(len(X)), 0.05)
"""


def run(script, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "NUMBA_DEBUG_CACHE": "1"}
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)


def test_a_small_lasso_and_its_path_load_nothing_heavy(tmp_path):
    heavy = {"numba", "scipy", "torch", "sklearn", "matplotlib", "pandas", "gurobipy", "rich"}
    script = "assert pk.solve(problem).converged and pk.path(problem).converged\n"
    script += f"print(sorted({heavy} & set(sys.modules)))"
    assert run(SOLVE.format(shape=(100, 20)) + script, tmp_path).strip() == "[]"


def test_a_second_process_compiles_nothing(tmp_path):
    script = SOLVE.format(shape=(200, 5000)) + "assert pk.solve(problem).converged"
    first, second = run(script, tmp_path), run(script, tmp_path)
    assert "data saved" in first
    assert "data saved" not in second
    assert "data loaded" in second


def test_interpreted_and_compiled_runs_agree_to_the_bit(tmp_path):
    script = SOLVE.format(shape=(30, 25)) + (
        "from proxkit import compiled\n"
        "def answers():\n"
        "    swept = pk.solve(problem, 'coordinate_descent')\n"
        "    return swept.x.tolist(), pk.path(problem).x.tolist()\n"
        "compiled.INTERPRETED_SECONDS = 1e9\n"
        "interpreted = answers()\n"
        "assert 'numba' not in sys.modules\n"
        "compiled.INTERPRETED_STEPS = -1\n"
        "print(answers() == interpreted and 'numba' in sys.modules)"
    )
    assert run(script, tmp_path).split()[-1] == "True"
