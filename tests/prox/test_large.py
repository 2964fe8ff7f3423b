"""The paths that only large inputs take, checked by optimality conditions."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import proxkit as pk

SIZE = 100_003
_rng = np.random.default_rng(0)
SIGNALS = {
    "normal": _rng.standard_normal(SIZE),
    "tiny": 1e-7 * _rng.standard_normal(SIZE),
    "offset": 1e3 + _rng.random(SIZE) / 100,
    "constant": np.full(SIZE, 0.1),
    "ties": np.round(_rng.standard_normal(SIZE)),
    "ramp": np.linspace(0, 1, SIZE),
    "heavy": _rng.standard_cauchy(SIZE),
    "one high": np.append(np.full(SIZE - 1, 0.1), 1.0),
}


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize(
    "term",
    [
        ("simplex", 1),
        ("simplex", 3e4),
        ("l1_ball", 1),
        ("l1_ball", 3e4),
        ("capped_simplex", 1, 1e-3),
        ("capped_simplex", 30_000.5),
        ("l2_ball", 1),
    ],
    ids=str,
)
def test_projection_leaves_no_better_vertex(term, signal):
    term, v = pk.prox(*term), SIGNALS[signal]
    z = term.prox(v, 1.0)
    assert term.value(z) == 0 == term.value(term.prox(v.astype(np.float32), 1.0))
    slack = np.vdot(v - z, term.lmo(z - v) - z)
    assert slack <= 1e-10 * term.radius * max(abs(v).max(), abs(z).max())


def assert_is_tv_prox(z, v, lam):
    """The running sums of z − v lie in [−lam, lam], at its ends wherever z jumps."""
    sums, jumps = np.cumsum(z - v), np.diff(z)
    tol = 1e-13 * len(v) * (abs(v).max() + 1e-300)
    assert abs(sums[-1]) <= tol and abs(sums).max() <= lam + tol
    real = abs(jumps) > 1e-9 * abs(v).max()
    assert_allclose(sums[:-1][real], lam * np.sign(jumps[real]), rtol=0, atol=tol)


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("lam", [1e-30, 0.3, 300, 1e30])
def test_tv1d_on_long_signals(signal, lam):
    assert_is_tv_prox(pk.prox("tv1d", lam).prox(SIGNALS[signal], 1.0), SIGNALS[signal], lam)


small_integers = st.lists(st.integers(-4, 4), min_size=1, max_size=12).map(
    lambda v: np.array(v) / 2
)


@given(small_integers, st.sampled_from([0.25, 0.5, 1, 3]))
def test_tv1d_through_ties(v, lam):
    assert_is_tv_prox(pk.prox("tv1d", lam).prox(v, 1.0), v, lam)


@given(small_integers, st.sampled_from([0.1, 0.5, 1]), st.sampled_from([0.1, 0.5, 1, 3]))
def test_capped_simplex_through_ties(v, fill, cap):
    term = pk.prox("capped_simplex", fill * cap * len(v), cap)
    z = term.prox(v, 1.0)
    assert term.contains(z, 1e-14)
    assert np.vdot(v - z, term.lmo(z - v) - z) <= 1e-13


@pytest.mark.parametrize("name", ["mcp", "scad", "lq", "log_sum", "l0", "huber", "log_barrier"])
@pytest.mark.parametrize("copies", [1, 4], ids=["long", "longer"])
def test_long_arrays_give_what_short_ones_do(name, copies):
    term, v = pk.prox(name, 0.5), 2 * SIGNALS["normal"]
    v[7] = np.nan
    for step in (0.8, 4.0):
        pieces = np.concatenate([term.prox(piece, step) for piece in np.array_split(v, 20)])
        whole = term.prox(np.tile(v, (copies, 1)).T, step)
        assert_allclose(whole.T, np.tile(pieces, (copies, 1)), rtol=1e-14)


@pytest.mark.parametrize(
    ("width", "order", "dtype"), [(2, "C", float), (2, "F", float), (3, "C", np.float32)]
)
@pytest.mark.parametrize("rows", [1000, 50_000])
def test_group_l2_on_many_short_rows(width, order, dtype, rows):
    v = np.asarray(_rng.standard_normal((rows, width)), dtype, order)
    weights = _rng.random(rows)
    v[:3], weights[[0, 5]], weights[[1, 6]] = 0, 0, np.inf
    lengths = np.linalg.norm(v, axis=1).clip(1e-9)
    for w in (None, weights):
        z = pk.prox("group_l2", 2, weights=w).prox(v, 0.5)
        factors = np.maximum(1 - (1 if w is None else w) / lengths, 0)
        assert_allclose(z, v * factors[:, None], atol=10 * np.finfo(dtype).eps)
        assert (z.dtype, z.strides) == (v.dtype, v.strides)


def test_a_large_sparse_affine_set_with_dependent_rows_stays_sparse():
    pairs = scipy.sparse.kron(scipy.sparse.eye_array(50_000), [[1.0, 1.0]])
    twice, v = scipy.sparse.vstack([pairs, 3 * pairs]), SIGNALS["normal"][:100_000]
    term = pk.prox("affine", twice, np.repeat([1.0, 3.0], 50_000))
    assert_allclose(term.prox(v, 1.0), v - np.repeat(pairs @ v - 1, 2) / 2, atol=1e-12)
    with pytest.raises(pk.InputError, match="inconsistent"):
        pk.prox("affine", twice, np.ones(100_000))


def test_a_sparse_affine_set_is_accurate_or_refused():
    def straight(n):
        bends = scipy.sparse.diags_array([1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(n - 2, n))
        return pk.prox("affine", bends, np.zeros(n - 2))

    t, v = np.arange(1000), SIGNALS["normal"][:1000]
    assert_allclose(straight(1000).prox(v, 1.0), np.polyval(np.polyfit(t, v, 1), t), atol=1e-9)
    with pytest.raises(pk.InputError, match="ill-conditioned"):
        straight(20_000)


def test_l0_ball_on_many_ties():
    z = pk.prox("l0_ball", 10).prox(SIGNALS["constant"], 1.0)
    assert_array_equal(np.flatnonzero(z), np.arange(10))
