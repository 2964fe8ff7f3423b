"""The matrix terms against a conic solver, brute force and published values."""

import itertools
import json
import math
import pickle

import array_api_strict
import cvxpy as cp
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import proxkit as pk
from truth import conic_minimum

# name: arguments, and the term as a conic objective with constraints
CONVEX = {
    "nuclear": ((0.7,), lambda X: (0.7 * cp.normNuc(X), [])),
    "spectral": ((0.7,), lambda X: (0.7 * cp.sigma_max(X), [])),
    "nuclear_ball": ((1.5,), lambda X: (0, [cp.normNuc(X) <= 1.5])),
    "psd": ((), lambda X: (0, [X >> 0])),
    "spectraplex": ((2.0,), lambda X: (0, [X >> 0, cp.trace(X) == 2])),
    "fantope": ((2,), lambda X: (0, [X >> 0, X << np.eye(4), cp.trace(X) == 2])),
    "neg_log_det": ((0.7,), lambda X: (-0.7 * cp.log_det(X), [])),
    "trace_inverse": ((0.7,), lambda X: (0.7 * cp.tr_inv(X), [])),
    "max_eigenvalue": ((0.7,), lambda X: (0.7 * cp.lambda_max(X), [])),
}
ARGUMENTS = {name: case[0] for name, case in CONVEX.items()} | {"rank_ball": (2,), "stiefel": ()}
RECTANGULAR = ("nuclear", "spectral", "nuclear_ball", "rank_ball", "stiefel")
SETS = ("nuclear_ball", "psd", "spectraplex", "fantope", "rank_ball", "stiefel")


def build(name):
    return pk.prox(name, *ARGUMENTS[name])


def point(name, seed=0):
    return np.random.default_rng(seed).standard_normal((3, 4) if name in RECTANGULAR else (4, 4))


def variable(name):
    return cp.Variable((3, 4)) if name in RECTANGULAR else cp.Variable((4, 4), symmetric=True)


def with_singular_values(values, rows, seed=0):
    rng = np.random.default_rng(seed)
    left, right = (
        np.linalg.qr(rng.standard_normal((n, len(values))))[0] for n in (rows, len(values))
    )
    return lambda new=values: (left * new) @ right.T


@pytest.mark.parametrize("step", [0.05, 1.0, 6.0])
@pytest.mark.parametrize("name", CONVEX)
def test_prox_and_value_agree_with_a_conic_solver(name, step):
    term, V, X = build(name), point(name), variable(name)
    V.flags.writeable = False
    value, constraints = CONVEX[name][1](X)
    best = conic_minimum(step * value + cp.sum_squares(X - V) / 2, constraints)
    Z = term.prox(V, step)
    assert_allclose(Z, X.value, atol=1e-4)
    assert step * term.value(Z) + np.sum((Z - V) ** 2) / 2 == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("name", CONVEX)
def test_conjugate_meets_fenchel_young_with_equality(name):
    term = build(name)
    for seed in range(20):
        V = point(name, seed)
        Z = term.prox(V, 0.5)
        U = (V - Z) / 0.5
        assert term.value(Z) + term.conjugate(U) == pytest.approx(np.vdot(U, Z), abs=1e-9)


def test_dual_norms_and_the_conjugates_domains():
    U = point("nuclear")
    assert build("nuclear").dual_norm(U) == pytest.approx(np.linalg.norm(U, 2) / 0.7)
    assert build("spectral").dual_norm(U) == pytest.approx(np.linalg.norm(U, "nuc") / 0.7)
    for name in ("nuclear", "spectral", "psd", "neg_log_det", "trace_inverse", "max_eigenvalue"):
        assert build(name).conjugate(np.eye(4)) == math.inf
    assert build("psd").conjugate(np.diag([-1, 1e-9])) == math.inf


@pytest.mark.parametrize("name", ["nuclear", "spectral", "max_eigenvalue"])
def test_subgradients_support_the_graph_also_at_kinks(name):
    term = build(name)
    points = [term.prox(point(name, seed), step) for seed in range(4) for step in (0.01, 3, 99)]
    for X, Y in itertools.permutations(points, 2):
        assert term.value(Y) >= term.value(X) + np.vdot(term.subgradient(X), Y - X) - 1e-10


def test_barriers_have_their_textbook_gradients_and_open_domains():
    X = np.cov(np.random.default_rng(0).standard_normal((4, 9)))
    inverse = np.linalg.inv(X)
    assert_allclose(build("neg_log_det").gradient(X), -0.7 * inverse)
    assert_allclose(build("trace_inverse").gradient(X), -0.7 * inverse @ inverse)
    for name, smallest in itertools.product(["neg_log_det", "trace_inverse"], [0, -1e-20, -1]):
        assert build(name).value(np.diag([1.0, smallest])) == math.inf


@given(st.floats(-12, 12), st.sampled_from([-1.0, 0.0, 1.0]), st.floats(-12, 12))
def test_trace_inverse_solves_its_cubic_at_any_scale(exponent, sign, step_exponent):
    v, step = sign * 10**exponent, 10**step_exponent
    z = pk.prox("trace_inverse").prox(np.array([[v]]), step).item()
    assert abs(z - v - step / z**2) <= 1e-14 * (z + abs(v))


@pytest.mark.parametrize("step", [0.05, 1.0, 6.0])
def test_nonconvex_projections_agree_with_brute_force(step):
    V = np.random.default_rng(1).standard_normal((2, 2))
    angles = np.linspace(0, 2 * np.pi, 100_001)
    c, s = np.cos(angles), np.sin(angles)
    families = {
        ("stiefel",): np.concatenate([[[c, -s], [s, c]], [[c, s], [s, -c]]], axis=2).T,
        ("rank_ball", 1): np.array([[c * c, c * s], [c * s, s * s]]).T @ V,
    }
    for spec, family in families.items():
        best = family[np.argmin(((family - V) ** 2).sum(axis=(1, 2)))]
        assert_allclose(pk.prox(*spec).prox(V, step), best, atol=2e-4)
        assert not pk.prox(*spec).convex and not hasattr(pk.prox(*spec), "conjugate")


def test_published_values(shared_data):
    terms = {
        "IndBallRank(2)": pk.prox("rank_ball", 2),
        "NuclearNorm(1.0)": pk.prox("nuclear", 1.0),
        "IndPSD()": pk.prox("psd"),
    }
    cases = [
        c for c in json.loads((shared_data / "expected/prox.json").read_text()) if c["f"] in terms
    ]
    assert len(cases) == 4
    for case in cases:
        V, expected = np.array(case["x"]), np.array(case["prox"])
        packed = np.triu_indices(4) if V.ndim == 1 else ...
        if V.ndim == 1:
            whole = np.zeros((4, 4))
            whole[packed] = whole.T[packed] = V
            V = whole
        assert_allclose(terms[case["f"]].prox(V, case["gamma"])[packed], expected, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", SETS)
def test_an_indicator_is_zero_at_its_own_projection_and_not_near_it(name, dtype):
    term, rng = build(name), np.random.default_rng(0)
    for size, scale in itertools.product([3, 8, 70], [0, 1e-8, 1e-2, 1, 1e3, 1e7]):
        graded = with_singular_values(np.logspace(0, -9, size), size)()
        for V in (rng.standard_normal((size, size)), graded, np.ones((size, size)), np.eye(size)):
            V = (scale * V).astype(dtype)
            Z = term.prox(V, 1.0)
            assert Z.dtype == dtype and term.value(Z) == 0
            if np.linalg.norm(V - Z) > 1e-2 * np.linalg.norm(Z) > 0:
                outward = (V - Z) / np.linalg.norm(V - Z) * np.linalg.norm(Z)
                assert term.value(Z + dtype(1e-2) * outward) == math.inf


SPECTRA = {
    "graded": np.logspace(0, -15, 60),
    "flat": np.linspace(1, 0.5, 60),
    "low rank": np.repeat([1.0, 0.0], [3, 57]),
    "two levels": np.repeat([1.0, 5.1e-3, 4.9e-3, 1.1e-3, 0.9e-3, 1e-9], 10),
    "tied": np.ones(60),
}


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("scale", [1e-170, 1.0, 1e170])
def test_thresholding_is_accurate_on_ill_conditioned_input(spectrum, scale):
    values = SPECTRA[spectrum]
    matrix = with_singular_values(values, rows=80)
    for threshold in (0, 1e-14, 1e-11, 1e-8, 1e-5, 1e-3, 1.05e-3, 5e-3, 5.05e-3, 0.1, 0.9, 2):
        kept = np.maximum(values - threshold, 0)
        for term in (
            pk.prox("nuclear", scale * threshold),
            pk.prox("nuclear_ball", scale * kept.sum()),
        ):
            for turn in (np.asarray, np.transpose):
                Z = turn(term.prox(turn(scale * matrix()), 1.0)) / scale
                assert np.linalg.norm(Z - matrix(kept), 2) <= 2e-13


@pytest.mark.parametrize("library", ["float32", "strict", "torch"])
@pytest.mark.parametrize("name", ARGUMENTS)
def test_arrays_keep_their_kind(name, library):
    term, V = pickle.loads(pickle.dumps(build(name))), point(name)
    if library == "float32":
        given = V.astype(np.float32)
    else:
        given = (array_api_strict if library == "strict" else pytest.importorskip("torch")).asarray(
            V
        )
    Z, expected = term.prox(given, 0.5), term.prox(V, 0.5)
    assert type(Z) is type(given) and Z.dtype == given.dtype
    assert_allclose(np.from_dlpack(Z), expected, atol=1e-5)
    assert float(term.value(Z)) == pytest.approx(term.value(expected), abs=1e-4)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_bad_variables(name):
    term, V = build(name), point(name)
    with pytest.raises(pk.InputError, match=r"matrix, but the variable has shape \(4,\)"):
        term.prox(np.ones(4), 1.0)
    for poison in (math.nan, math.inf):  # a diverging run must see it, and not an exception
        V[0, 0] = poison
        assert np.isnan(term.prox(V, 1.0)).all() and not math.isfinite(term.value(V))


def test_an_unsymmetric_matrix_is_outside_the_domain():
    X = np.array([[0.5, 0.1], [0.0, 0.5]])
    assert pk.prox("psd").value(X) == math.inf
    assert not pk.prox("spectraplex").contains(X, 1e-6)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (("nuclear", -1), "lam"),
        (("nuclear_ball", -1), "radius"),
        (("spectraplex", -1), "trace"),
        (("fantope", -1), "k must"),
        (("rank_ball", 1.5), "k must"),
        (("neg_log_det", -1), "lam"),
        (("trace_inverse", 0), "lam"),
    ],
)
def test_impossible_parameters_are_refused(spec, message):
    with pytest.raises(pk.InputError, match=message):
        pk.prox(*spec)


def test_a_fantope_larger_than_the_matrix_is_refused():
    with pytest.raises(pk.InputError, match="is 5, but the variable has only 3"):
        pk.prox("fantope", 5).prox(np.eye(3), 1.0)


def test_a_nuclear_path_starts_at_zero_and_matches_closed_forms():
    Y = point("nuclear")
    path = pk.path(pk.Problem(pk.objective("squared_distance", Y), pk.prox("nuclear", 1.0)))
    left, values, right = scipy.linalg.svd(Y, full_matrices=False)
    assert path.lams[0] == pytest.approx(values[0])
    for lam, X, result in zip(path.lams, path.x, path.results, strict=True):
        assert result.converged and result.certificate.proves_optimality
        assert_allclose(X, (left * np.maximum(values - lam, 0)) @ right, atol=1e-3)


def large_matrices(size=140):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((size, size)) / size**0.5
    yield from (noise, noise[:, :3] @ noise[:3] + 1e-4 * noise, noise + 0.1, 0 * noise)
    yield from (np.eye(size), np.diag(np.repeat([0.1, 2.0], [size - 5, 5])), np.ones((size, size)))
    yield np.kron(np.eye(4), noise[:35, :35])  # every value four times
    for spread in (0, 1e-15, 1e-12, 1e-6):
        values = np.concatenate([2 + spread * np.arange(6), np.logspace(0, -12, size - 6)])
        vectors = np.linalg.qr(noise)[0]
        yield (vectors * values) @ vectors.T


@pytest.mark.parametrize(
    ("matrix_spec", "vector_spec"),
    [
        *((("nuclear", lam), ("l1", lam)) for lam in (1e-7, 0.3, 1.8, 1e3)),
        (("nuclear_ball", 0.5), ("l1_ball", 0.5)),
        (("spectral", 2.0), ("linf", 2.0)),
        (("psd",), ("nonnegative",)),
        (("spectraplex", 0.5), ("simplex", 0.5)),
        (("fantope", 3), ("capped_simplex", 3)),
        (("max_eigenvalue", 2.0), ("maximum", 2.0)),
    ],
)
def test_large_matrices_agree_with_a_full_decomposition(matrix_spec, vector_spec):
    term, on_spectrum = pk.prox(*matrix_spec), pk.prox(*vector_spec)
    for V in large_matrices():
        if matrix_spec[0] in RECTANGULAR:
            V = np.vstack([V, V]) if matrix_spec[1] == 1e-7 else V
            left, values, right = np.linalg.svd(V, full_matrices=False)
        else:
            values, left = np.linalg.eigh((V + V.T) / 2)
            right = left.T
        Z, expected = term.prox(V, 1.0), (left * on_spectrum.prox(values, 1.0)) @ right
        assert np.linalg.norm(Z - expected) <= 1e-12 * max(abs(values).max(), 1)
        assert math.isfinite(term.value(Z))


def test_integers_and_lists_are_taken_as_floats():
    for V in ([[200, 0], [0, 100]], np.uint8([[200, 0], [0, 100]])):
        assert_allclose(pk.prox("nuclear", 0.5).prox(V, 1.0), np.diag([199.5, 99.5]))
        assert_allclose(pk.prox("psd").prox(V, 1.0), V)
        assert pk.prox("max_eigenvalue").value(V) == 200
