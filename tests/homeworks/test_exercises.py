"""Answers written without proxkit pass each exercise, and typical slips fail it."""

import copy
from pathlib import Path

import numpy as np
import pytest

from proxkit.course import load

NAMES = ("gradient-descent", "sparse-digits", "proximal-methods", "duality-admm")
EXERCISES = {e.name: e for name in NAMES for file in load(name).files for e in file.exercises}
ANSWERS = (Path(__file__).parent / "answers.py").read_text(encoding="utf-8")

SLIPS = [
    ("least_squares_gradient", "(X @ theta - Y)", "(X @ theta - Y) / len(Y)"),
    ("largest_stable_step", "2 / norm(X, 2)", "2 / norm(X)"),
    ("descend_least_squares", "return run", "return run[1:]"),
    ("two_wells", "(1 + np.tanh(1.5 * (x - 3))) / 2", "np.exp(3*x - 9) / (1 + np.exp(3*x - 9))"),
    ("two_wells_slope", " + 3 * s * (1 - s) * gap", ""),
    ("huber_sum", "abs(r) - 0.5", "abs(r)"),
    ("descend_sinking", "max(c @ x0 + 1, 1)", "(c @ x0 + 1)"),
    ("subgradient_sum_largest", "np.argsort(x)[-k:]", "np.argsort(abs(x))[-k:]"),
    ("subgradient_sum_largest", "np.argsort(x)[-k:]", "np.flatnonzero(x >= np.sort(x)[-k])"),
    ("subgradient_linf", "top / top.sum()", "top"),
    ("subgradient_nuclear", "return U @ Vt", "return np.sign(X)"),
    ("prox_nonnegative_l1", "np.maximum(v - t, 0)", "soft(v, t)"),
    ("prox_two_blocks", "max(norm(v), t)", "norm(v)"),
    ("zeroing_lam", "2 * abs(Z.T @ h).max()", "2 * (Z.T @ h).max()"),
    ("ista_backtracking", "        g = 2 * Z.T", "        L = L0; g = 2 * Z.T"),
    ("ista_backtracking", "L *= eta", "L *= 2"),
    ("predict_digit", "abs(u[labels == digit]).sum()", "u[labels == digit].sum()"),
    ("subgradient_max_eigenvalue", "d > d[-1] - 1e-10", "abs(d) == abs(d).max()"),
    ("subgradient_method", "min(best[-1], norm(A @ x0 - b, 1))", "norm(A @ x0 - b, 1)"),
    ("prox_elastic", "1 + 2 * t", "1 + t"),
    ("prox_lq", " * (t * z**q + (z - abs(v)) ** 2 / 2 < v**2 / 2)", ""),
    ("proximal_point", "x0 + t * b", "x0 - t * b"),
    ("softmax_loss", "np.logaddexp.reduce(X @ B,", "np.log(np.exp(X @ B).sum(1)[:, None]) #"),
    ("proximal_gradient", "(k - 1) / (k + 2)", "k / (k + 3)"),
    ("stochastic_proximal_gradient", "m / len(rows)", "m / batch_size"),
    ("trust_region", "if d[0] < 0:", "if False:"),
    ("safe_screen", "norm(X, axis=0) * ", ""),
    ("project_spectraplex", "eigh((V + V.T) / 2)", "eigh(V)"),
    ("graphical_lasso", "lam * (1 - np.eye(len(S)))", "lam"),
    ("simplex_linf", "lam / 2), project", "lam), project"),
    ("convex_clustering", "norm(rho * D.T @ (Z - old))", "0"),
]


def faults(name, source, seed):
    exercise, answers = EXERCISES[name], {}
    exec(source, answers)
    found = []
    for case in exercise.inputs(np.random.default_rng(seed)):
        inputs = dict(zip(exercise.parameters, case.args, strict=False))
        expected = exercise.solution(*copy.deepcopy(case.args))
        with np.errstate(all="ignore"):
            got = answers[name](*copy.deepcopy(case.args))
        if fault := exercise.compare(got, expected, inputs):
            found.append(f"seed {seed}, {case.label}: {fault}")
    return found


@pytest.mark.parametrize("name", EXERCISES)
def test_an_independent_answer_passes_under_any_seed(name):
    assert not [fault for seed in range(4) for fault in faults(name, ANSWERS, seed)]


@pytest.mark.parametrize(("name", "right", "wrong"), SLIPS)
def test_a_slip_is_caught(name, right, wrong):
    assert right in ANSWERS
    assert all(faults(name, ANSWERS.replace(right, wrong), seed) for seed in range(2))


@pytest.mark.parametrize("name", EXERCISES)
@pytest.mark.parametrize("nonsense", [None, "text", [], np.nan, [[1], [1, 2]], (None, None)])
def test_nonsense_is_refused_without_an_error(name, nonsense):
    exercise = EXERCISES[name]
    args = next(iter(exercise.inputs(np.random.default_rng(0)))).args
    inputs = dict(zip(exercise.parameters, args, strict=False))
    assert exercise.compare(nonsense, exercise.solution(*args), inputs)
