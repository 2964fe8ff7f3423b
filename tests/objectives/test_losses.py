"""The data-fit losses, against their definitions in cvxpy and at the extremes."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import proxkit as pk
from truth import conic_minimum

RNG = np.random.default_rng(0)
X = RNG.standard_normal((30, 4))
REAL = X @ [1.0, 0.0, -2.0, 0.5] + RNG.standard_normal(30)
SIGNS, COUNTS, LABELS = np.sign(REAL), RNG.poisson(2.0, 30), np.digitize(REAL, [-1, 1])
REPEATS = RNG.integers(0, 4, 30)

# Each loss's targets and parameters, and its value for each row.
LOSSES = {
    "logistic": ((SIGNS,), lambda z: cp.logistic(-cp.multiply(SIGNS, z))),
    "squared_hinge": ((SIGNS,), lambda z: cp.pos(1 - cp.multiply(SIGNS, z)) ** 2),
    "huber": ((REAL, 0.7), lambda z: cp.huber(z - REAL, 0.7) / 2),
    "poisson": ((COUNTS,), lambda z: cp.exp(z) - cp.multiply(COUNTS, z)),
    "multinomial": (
        (LABELS,),
        lambda z: cp.log_sum_exp(z, axis=1) - cp.sum(cp.multiply(np.eye(3)[LABELS], z), axis=1),
    ),
}
each_loss = pytest.mark.parametrize("name", LOSSES)


def fit(name, data=X, **options):
    return pk.objective(name, data, *LOSSES[name][0], **options)


def point(term, seed=0):
    return np.random.default_rng(seed).standard_normal(term.shape)


@each_loss
@pytest.mark.parametrize("weights", [None, REPEATS])
def test_with_l1_it_is_certified_at_the_conic_optimum(name, weights):
    term = fit(name, sample_weight=weights)
    w, shares = cp.Variable(term.shape), np.ones(30) if weights is None else weights
    best = conic_minimum(shares / shares.sum() @ LOSSES[name][1](X @ w) + 0.02 * cp.sum(cp.abs(w)))
    result = pk.solve(pk.Problem(term, pk.prox("l1", 0.02)), "fista", tol=1e-10)
    assert result.certificate.kind == "duality gap"
    assert result.value == pytest.approx(best, abs=1e-8)


@each_loss
@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_weights_act_as_repeated_rows_of_sparse_data(name, reduction):
    term = fit(name, scipy.sparse.csr_array(X), reduction=reduction, sample_weight=REPEATS)
    (y, *parameters), rows = LOSSES[name][0], np.repeat(np.arange(30), REPEATS)
    repeated = pk.objective(name, X[rows], y[rows], *parameters, reduction=reduction)
    w = point(term)
    total = REPEATS @ LOSSES[name][1](X @ w).value
    assert term.value(w) == pytest.approx(total / (len(rows) if reduction == "mean" else 1))
    np.testing.assert_allclose(term.gradient(w), repeated.gradient(w))


@each_loss
def test_leading_axes_form_a_batch(name):
    loss = fit(name, sample_weight=REPEATS).inner
    batch = np.stack([point(loss, seed) for seed in range(3)])
    for method, argument in [
        (loss.value, batch),
        (loss.gradient, batch),
        (loss.curvature, batch),
        (loss.conjugate, loss.gradient(batch)),
    ]:
        np.testing.assert_allclose(method(argument), [method(one) for one in argument])


@each_loss
def test_float32_is_kept_and_the_term_pickles(name):
    term = pickle.loads(pickle.dumps(fit(name, X.astype(np.float32), sample_weight=REPEATS)))
    w = point(term).astype(np.float32)
    z = term.forward(w)
    results = term.value(w), term.gradient(w), term.inner.conjugate(term.inner.gradient(z))
    assert {result.dtype for result in (*results, term.inner.curvature(z))} == {w.dtype}
    assert term.value(w) == pytest.approx(fit(name, sample_weight=REPEATS).value(w), rel=1e-5)


@each_loss
@given(size=st.floats(-3, 2), seed=st.integers(0, 99), dtype=st.sampled_from(["f4", "f8"]))
def test_the_conjugate_is_attained_at_every_slope_even_on_its_edge(name, size, seed, dtype):
    loss = fit(name, X.astype(dtype), sample_weight=REPEATS).inner
    z = (10**size * point(loss, seed).clip(-8, 0.8)).astype(dtype)
    u = loss.gradient(z)
    parts = np.array([loss.value(z), loss.conjugate(u), -np.vdot(u, z)])
    assert abs(parts.sum()) <= 100 * np.finfo(dtype).eps * (1 + abs(parts).sum())


@pytest.mark.parametrize(
    ("name", "y", "u"),
    [
        ("logistic", [1], [1e-9]),
        ("logistic", [1], [-1 - 1e-9]),
        ("squared_hinge", [-1], [-1e-9]),
        ("huber", [5.0], [1 + 1e-9]),
        ("poisson", [2], [-2 - 1e-9]),
        ("multinomial", [0, 1], [[-0.5, 0.5 + 1e-9], [0.0, 0.0]]),
        ("multinomial", [0, 1], [[1e-9, -1e-9], [0.0, 0.0]]),
    ],
)
def test_the_conjugate_is_infinite_just_outside_its_domain(name, y, u):
    loss = pk.objective(name, np.eye(len(y)), y, reduction="sum").inner
    assert loss.conjugate(np.array(u)) == np.inf


def test_logistic_is_exact_at_extreme_margins():
    term = pk.objective("logistic", [[1.0]], [1])
    assert (term.value(np.array([-800.0])), term.gradient(np.array([-800.0]))) == (800, -1)
    assert (term.value(np.array([800.0])), term.gradient(np.array([800.0]))) == (0, 0)
    assert term.value(np.array([40.0])) == pytest.approx(4.248354255291589e-18, rel=1e-12, abs=0)
    assert term.gradient(np.array([40.0])) == pytest.approx(-np.exp(-40), rel=1e-12, abs=0)
    assert term.inner.curvature(np.array([-800.0])) == 0


@pytest.mark.parametrize("margin", [-800.0, 0.3, 40.0, 800.0])
def test_multinomial_of_two_labels_is_logistic_to_full_precision(margin):
    data = [[1.0], [-1.0]]
    two, one = pk.objective("multinomial", data, [1, 0]), pk.objective("logistic", data, [1, 0])
    B, w = np.array([[-margin / 2, margin / 2]]), np.array([margin])
    np.testing.assert_allclose(two.value(B), one.value(w), rtol=1e-13)
    np.testing.assert_allclose(two.gradient(B), [[-1, 1] * one.gradient(w)], rtol=1e-13)


def test_poisson_overflows_to_infinity_quietly():
    assert pk.objective("poisson", [[1.0]], [3]).value(np.array([800.0])) == np.inf


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([7, 3, 7], [3, 7]),
        ([0.5, -2.5, 0.5], [-2.5, 0.5]),
        ([True, False, True], [False, True]),
        (["spam", "ham", "spam"], ["ham", "spam"]),
        (np.array([["b"], ["a"], ["b"]]), ["a", "b"]),
        (pd.Series(["b", "a", "b"], dtype="category"), ["a", "b"]),
        (pd.Series([True, False, True], dtype="boolean"), [False, True]),
        (pd.DataFrame({"y": [2, 1, 2]}), [1, 2]),
        ([2**60 + 1, 2**60, 2**60 + 1], [2**60, 2**60 + 1]),
    ],
)
def test_any_labels_are_sorted_and_the_larger_is_positive(y, classes):
    binary, multi = (pk.objective(name, X[:3], y).inner for name in ("logistic", "multinomial"))
    assert binary.y.tolist() == [1, -1, 1]
    assert multi.y.tolist() == [[0, 1], [1, 0], [0, 1]]
    assert binary.classes.tolist() == multi.take_rows(np.array([0])).classes.tolist() == classes


@pytest.mark.parametrize(("label", "sign"), [(1, 1), (0, -1), (-1, -1), (True, 1), (False, -1)])
def test_a_single_label_has_its_usual_side(label, sign):
    assert pk.objective("logistic", X[:2], [label] * 2).inner.y.tolist() == [sign] * 2


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("logistic", ([0, 1, 2],), "two labels, but it has 3.*multinomial"),
        ("logistic", (["a"] * 3,), "single label 'a'"),
        ("logistic", ([0, np.nan, 1],), r"y\[1\] is nan"),
        ("logistic", (["a", np.nan, "b"],), r"y\[1\] is nan"),
        ("logistic", ([0, 1, None],), r"y\[2\] is None"),
        ("logistic", (pd.Series([0, pd.NA, 1], dtype="Int64"),), r"y\[1\]"),
        ("logistic", (["a", 1, "a"],), r"y\[1\] is 1"),
        ("logistic", ([1j, 0, 0],), "complex"),
        ("logistic", (np.ma.masked_equal([0, 1, 9], 9),), "masked"),
        ("logistic", ([0, 1],), "X has 3 rows, but y has 2"),
        ("logistic", ([],), "nonempty"),
        ("squared_hinge", ([[0], [1, 1], [0]],), "vector of labels"),
        ("multinomial", (np.eye(3),), r"vector of labels, but its shape is \(3, 3\)"),
        ("multinomial", ([4, 4, 4],), "at least two labels"),
        ("multinomial", (REAL,), "looks continuous"),
        ("poisson", ([1, -1, 0],), r"y\[1\] is -1.0, but must be nonnegative"),
        ("huber", ([1, 2, 3], 0), "delta must be positive"),
    ],
)
def test_bad_targets_are_refused_with_the_cause(name, arguments, message):
    with pytest.raises(pk.InputError, match=message):
        pk.objective(name, X[:3], *arguments)


@pytest.mark.parametrize("weights", [None, REPEATS])
@pytest.mark.parametrize(
    ("name", "y"), [("logistic", SIGNS), ("poisson", COUNTS), ("multinomial", LABELS)]
)
def test_no_constant_does_better_than_the_constant_fit(name, y, weights):
    loss = pk.objective(name, X, y, sample_weight=weights).inner
    slopes = loss.gradient(np.zeros(loss.shape) + loss.constant_fit())
    np.testing.assert_allclose(slopes.sum(axis=0), 0, atol=1e-14)
