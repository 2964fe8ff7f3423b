"""Each rule against a conic solver, over built-in terms and over a user's two-method ones."""

import itertools
import math
import pickle

import array_api_strict
import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import proxkit as pk
from truth import Y0, H, conic_minimum

rules = pk.calculus
C = np.array([0.3, -0.2, 1.5, 0.0])
Q = np.linalg.qr(np.random.default_rng(5).standard_normal((4, 4)))[0]
WEIGHTS = np.array([0.0, 1.0, 2.0, 0.5])


class Absolute:
    """A user's ℓ1 norm, with nothing but the two methods."""

    def __init__(self, lam):
        self.lam = lam

    def value(self, x):
        return self.lam * abs(x).sum()

    def prox(self, v, step):
        return v - v.clip(-step * self.lam, step * self.lam)


class Square:
    def value(self, x):
        return (x**2).sum()

    def prox(self, v, step):
        return v / (1 + 2 * step)


def l1(lam=0.7, weights=None):
    return pk.prox("l1", lam, weights)


def distance_to_simplex(x):
    z = cp.Variable(4, nonneg=True)
    return 0.7 * cp.norm(x - z), [cp.sum(z) == 1]


# name: how to build it, and the same as a conic objective with constraints
VECTOR = {
    "scale": (lambda: pk.scale(Absolute(0.7), 3), lambda x: 2.1 * cp.norm1(x)),
    "scale twice": (lambda: pk.scale(pk.scale(l1(), 3), 0.5), lambda x: 1.05 * cp.norm1(x)),
    "shift": (lambda: pk.compose(l1(), None, C), lambda x: 0.7 * cp.norm1(x + C)),
    "orthogonal": (lambda: pk.compose(l1(), Q, C), lambda x: 0.7 * cp.norm1(Q @ x + C)),
    "scaled orthogonal": (
        lambda: pk.scale(pk.compose(Absolute(0.7), Q), 2),
        lambda x: 1.4 * cp.norm1(Q @ x),
    ),
    "permutation": (
        lambda: pk.compose(l1(1, WEIGHTS), scipy.sparse.csr_array(np.eye(4)[::-1])),
        lambda x: WEIGHTS[::-1] @ cp.abs(x),
    ),
    "rotated cone": (
        lambda: pk.compose(pk.prox("nonnegative"), Q, C),
        lambda x: (0, [Q @ x + C >= 0]),
    ),
    "masked": (
        lambda: pk.compose(pk.prox("l2", 0.7), pk.operator("mask", [1, 0, 1, 1]), C[:3]),
        lambda x: 0.7 * cp.norm(x[[0, 2, 3]] + C[:3]),
    ),
    "sum of slices": (
        lambda: pk.compose(l1(), pk.operator("block", 4, [slice(2), slice(2, 4)]), C[:2]),
        lambda x: 0.7 * cp.norm1(x[:2] + x[2:] + C[:2]),
    ),
    "linear": (lambda: rules.add_linear(Absolute(2), C), lambda x: 2 * cp.norm1(x) + C @ x),
    "linear, weighted": (
        lambda: rules.add_linear(l1(1, WEIGHTS + 0.5), 0.25),
        lambda x: (WEIGHTS + 0.5) @ cp.abs(x) + cp.sum(x) / 4,
    ),
    "linear, smooth": (
        lambda: rules.add_linear(pk.objective("squared_distance", C), WEIGHTS),
        lambda x: cp.sum_squares(x - C) / 2 + WEIGHTS @ x,
    ),
    "quadratic": (
        lambda: rules.add_quadratic(Absolute(0.7), 3, C),
        lambda x: 0.7 * cp.norm1(x) + 1.5 * cp.sum_squares(x - C),
    ),
    "quadratic on a set": (
        lambda: rules.add_quadratic(pk.prox("simplex"), 3),
        lambda x: (1.5 * cp.sum_squares(x), [x >= 0, cp.sum(x) == 1]),
    ),
    "conjugate of a norm": (lambda: rules.conjugate(l1()), lambda x: (0, [cp.abs(x) <= 0.7])),
    "conjugate, free entry": (
        lambda: rules.conjugate(l1(1, WEIGHTS)),
        lambda x: (0, [cp.abs(x) <= WEIGHTS]),
    ),
    "conjugate of a set": (lambda: rules.conjugate(pk.prox("simplex")), cp.max),
    "conjugate, user's norm": (
        lambda: rules.conjugate(Absolute(0.7)),
        lambda x: (0, [cp.abs(x) <= 0.7]),
    ),
    "conjugate, user's square": (
        lambda: rules.conjugate(Square()),
        lambda x: cp.sum_squares(x) / 4,
    ),
    "envelope": (lambda: rules.moreau_envelope(l1(1), 0.5), lambda x: cp.sum(cp.huber(x, 0.5))),
    "envelope of a set": (
        lambda: rules.moreau_envelope(pk.prox("nonnegative"), 2),
        lambda x: cp.sum_squares(cp.neg(x)) / 4,
    ),
    "distance": (lambda: rules.distance(pk.prox("simplex"), 0.7), distance_to_simplex),
    "blocks": (
        lambda: rules.blocks(4, [(slice(2), pk.prox("l2", 1)), (3, l1())]),
        lambda x: cp.norm(x[:2]) + 0.7 * cp.abs(x[3]),
    ),
    "blocks with a set": (
        lambda: rules.blocks(4, [(np.s_[::2], pk.prox("simplex")), (np.s_[1::2], l1())]),
        lambda x: (0.7 * cp.norm1(x[1::2]), [x[::2] >= 0, cp.sum(x[::2]) == 1]),
    ),
}
MATRIX = {
    "singular values": (
        lambda: rules.of_singular_values(Absolute(0.7)),
        lambda X: 0.7 * cp.normNuc(X),
    ),
    "spectral ball": (
        lambda: rules.of_singular_values(pk.prox("linf_ball", 0.5)),
        lambda X: (0, [cp.sigma_max(X) <= 0.5]),
    ),
    "eigenvalues": (
        lambda: rules.of_eigenvalues(pk.prox("sum_largest", 0.7, 2)),
        lambda X: (0.7 * cp.lambda_sum_largest((X + X.T) / 2, 2), [X == X.T]),
    ),
    "blocks of a matrix": (
        lambda: rules.blocks((3, 3), [(np.s_[:2], pk.prox("nuclear", 1)), (2, l1())]),
        lambda X: cp.normNuc(X[:2]) + 0.7 * cp.norm1(X[2]),
    ),
}
CASES = VECTOR | MATRIX


def shape_of(name):
    return (3, 3) if name in MATRIX else (4,)


def conic_form(name):
    x = cp.Variable(shape_of(name))
    form = CASES[name][1](x)
    return (x, *form) if isinstance(form, tuple) else (x, form, [])


@pytest.mark.parametrize("name", CASES)
def test_prox_and_value_agree_with_a_conic_solver(name):
    term = pickle.loads(pickle.dumps(CASES[name][0]()))
    x, value, constraints = conic_form(name)
    for seed, step in enumerate([0.05, 1.0, 6.0]):
        v = 2 * np.random.default_rng(seed).standard_normal(x.shape)
        v.flags.writeable = False
        best = conic_minimum(step * value + cp.sum_squares(x - v) / 2, constraints)
        z = term.prox(v, step)
        assert_allclose(z, x.value, atol=1e-4)
        assert step * term.value(z) + np.sum((z - v) ** 2) / 2 == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("name", CASES)
def test_every_capability_on_offer_is_true(name):
    report = pk.check(CASES[name][0](), shape=shape_of(name))
    assert report.ok, report


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CASES)
def test_the_value_is_finite_at_any_prox(name, dtype):
    term = CASES[name][0]()
    for seed, scale in itertools.product(range(5), [0, 1e-6, 1, 1e6]):
        v = (scale * np.random.default_rng(seed).standard_normal(shape_of(name))).astype(dtype)
        z = term.prox(v, 0.3)
        assert math.isfinite(term.value(z))
        assert z.dtype == dtype or getattr(term, "template", None) is not None


@pytest.mark.parametrize("name", CASES)
def test_a_solve_reaches_the_conic_optimum(name):
    x, value, constraints = conic_form(name)
    rng = np.random.default_rng(7)
    X, y = rng.standard_normal((9, x.shape[0])), 3 * rng.standard_normal((9, *x.shape[1:]))
    best = conic_minimum(cp.sum_squares(X @ x - y) / 18 + value, constraints)
    result = pk.solve(pk.Problem(pk.objective("least_squares", X, y), CASES[name][0]()))
    assert result.converged
    assert result.value == pytest.approx(best, abs=1e-6)


def test_a_general_matrix_keeps_no_prox():
    for A in (Q * [1, 1, 1, 1.0001], Q + 0.1, np.ones((3, 4))):
        assert not hasattr(pk.compose(l1(), A), "prox")


def test_a_wrapper_offers_only_what_it_can():
    for wrapped in (rules.add_linear(Absolute(1), C), pk.scale(Absolute(1), 2)):
        for member in ("gradient", "subgradient", "conjugate", "dual_norm", "lipschitz"):
            assert not hasattr(wrapped, member)
    rough = rules.moreau_envelope(pk.prox("l0", 1.0))
    assert not rough.convex and not hasattr(rough, "gradient")
    assert rough.value(np.array([0.5, 9.0])) == pytest.approx(1.125)


def test_a_quadratic_gives_a_users_term_a_duality_gap():
    result = pk.solve(
        pk.Problem(pk.objective("least_squares", H, Y0), rules.add_quadratic(Absolute(0.5), 1))
    )
    assert result.converged and result.certificate.kind == "duality gap"
    assert_allclose(result.x, [1.25, -0.25], atol=1e-4)


def test_a_slope_on_a_free_entry_is_not_certified_away():
    penalty = rules.add_linear(l1(0.5, [0, 1]), [1.0, 0.0])
    assert penalty.conjugate(np.zeros(2)) == math.inf
    result = pk.solve(
        pk.Problem(pk.objective("least_squares", H, Y0), penalty), "fista", x0=[0, -0.5]
    )
    assert_allclose(result.x, [2, -0.5], atol=1e-6)


def test_a_conjugate_is_infinite_outside_its_domain_and_its_own_inverse():
    for term in (l1(), Absolute(0.7)):
        assert rules.conjugate(term).value(np.array([0.7, -0.7])) == pytest.approx(0, abs=1e-12)
        assert rules.conjugate(term).value(np.array([0.7001, 0])) == math.inf
        assert rules.conjugate(rules.conjugate(term)) is term


def test_entropy_of_eigenvalues_is_finite_on_singular_matrices():
    term = rules.of_eigenvalues(pk.prox("negative_entropy"))
    expected = pk.prox("negative_entropy").value(np.array([0, 0, 0, 2.0]))
    assert term.value(2 * np.outer(Q[0], Q[0])) == pytest.approx(expected)
    assert term.value(np.diag([1, -1e-6])) == math.inf


@pytest.mark.parametrize(
    "wrap",
    [
        lambda term: rules.add_linear(term, [0.1, 0.2]),
        lambda term: rules.add_quadratic(term, 2.0, [1.0, -3.0]),
        lambda term: rules.moreau_envelope(term, 0.1),
        lambda term: rules.blocks(2, [(slice(1, 2), term)]),
        lambda term: pk.scale(term, 2.0),
    ],
)
@pytest.mark.parametrize("make", [l1, Absolute])
def test_a_path_finds_the_wrapped_lam(wrap, make):
    lams = [1.0, 0.4, 0.1]
    path = pk.path(pk.Problem(pk.objective("least_squares", H, Y0), wrap(make(9.0))), lams)
    for lam, x in zip(lams, path.x, strict=True):  # H's columns are orthogonal, so x is a prox
        assert_allclose(x, wrap(make(lam)).prox(np.array([3.0, -1.0]), 1.0), atol=1e-3)


def test_pointwise_maximum():
    term = rules.maximum(l1(1), pk.objective("squared_distance", C))
    assert term.shape == (4,)
    points = 3 * np.random.default_rng(0).standard_normal((12, 4)) * np.logspace(-2, 0, 12)[:, None]
    for x, y in itertools.permutations([*points, C], 2):
        assert term.value(x) == pytest.approx(max(abs(x).sum(), ((x - C) ** 2).sum() / 2))
        assert term.value(y) >= term.value(x) + term.subgradient(x) @ (y - x) - 1e-12


def test_blocks_label_their_groups():
    term = rules.blocks((4, 2), [(np.s_[2:], pk.prox("group_l2", 1)), (0, l1())])
    assert term.group_labels((4, 2)).tolist() == [0, 1, 2, 3, 4, 4, 5, 5]
    assert term.unpenalised((4, 2)).any(axis=1).tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: pk.scale(l1(), -1), "c must be positive"),
        (lambda: pk.compose(l1(), Q * 1j), "complex"),
        (lambda: pk.compose(l1(), Q, C[:3]), "offset has shape"),
        (lambda: rules.add_linear(l1(), [1, np.nan]), r"c\[1\]"),
        (lambda: rules.add_linear(pk.objective("squared_distance", C), [1, 2]), "c has shape"),
        (lambda: rules.add_linear(Absolute, 1), "Pass an instance"),
        (lambda: rules.add_quadratic(l1(), -1), "weight"),
        (lambda: rules.conjugate(pk.prox("l0", 1)), "not convex"),
        (lambda: rules.conjugate(pk.objective("logsumexp")), "must have `prox`"),
        (lambda: rules.moreau_envelope(l1(), 0), "mu must be positive"),
        (lambda: rules.distance(l1()), "must be a set"),
        (lambda: rules.blocks(4, [(slice(2), l1()), (slice(1, 4), l1())]), r"hold x\[1\] is 2"),
        (lambda: rules.blocks(4, [l1()]), "pairs"),
        (lambda: rules.blocks(4, [(7, l1())]), "does not fit"),
        (lambda: rules.blocks(5, [(..., pk.objective("squared_distance", C))]), "its block"),
        (lambda: rules.maximum(), "at least one"),
        (lambda: rules.maximum(l1(), Absolute(1)), "Term 2"),
        (lambda: rules.of_eigenvalues(l1(1, WEIGHTS)), "order"),
        (lambda: rules.of_eigenvalues(pk.prox("tv1d", 1)), "order"),
        (lambda: rules.of_eigenvalues(pk.prox("second_order_cone")), "order"),
        (lambda: rules.of_singular_values(pk.prox("simplex")), "signs"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(pk.InputError, match=message):
        attempt()


@pytest.mark.parametrize("rule", [rules.of_singular_values, rules.of_eigenvalues])
def test_round_off_adds_nothing_to_a_rank_penalty(rule):
    rank = rule(pk.prox("l0", 1.0))
    assert rank.value(Q[:, :2] @ Q[:, :2].T) == 2
    assert rank.value(Q * [1, 1, 1e-9, 0] @ Q.T) == 3


@pytest.mark.parametrize("rule", [rules.of_singular_values, rules.of_eigenvalues])
def test_a_spectral_penalty_of_zero_passes_the_check(rule):
    report = pk.check(rule(l1(0.0)), shape=(3, 3))
    assert report.ok, report


def test_a_pointwise_maximum_is_minimised_by_subgradients():
    term = rules.maximum(*(pk.objective("squared_distance", p) for p in ([-1.0, 0], [3.0, 0])))
    result = pk.solve(pk.Problem(term), "subgradient", tol=0, max_iter=2000)
    assert result.value == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize("library", ["strict", "torch"])
@pytest.mark.parametrize(
    "name",
    [
        "linear, weighted",
        "quadratic on a set",
        "conjugate of a set",
        "envelope",
        "distance",
        "blocks",
    ],
)
def test_arrays_keep_their_kind(name, library):
    term, v = CASES[name][0](), 3 * C
    given = (array_api_strict if library == "strict" else pytest.importorskip("torch")).asarray(v)
    z = term.prox(given, 0.5)
    assert type(z) is type(given)
    assert_allclose(np.from_dlpack(z), term.prox(v, 0.5), atol=1e-12)
    assert float(term.value(z)) == pytest.approx(term.value(term.prox(v, 0.5)))
