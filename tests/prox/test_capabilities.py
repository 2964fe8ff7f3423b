"""What every vector prox promises, and that each capability it declares is true."""

import pickle

import array_api_strict
import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import proxkit as pk
from prox.cases import ALL, CONVEX, each
from proxkit.compiled import ScalarRule, kernel
from proxkit.protocols import is_convex
from proxkit.terms.separable import group_labels, separates
from proxkit_plugins.prox import PLACES

SCALES = [0, 1e-20, 1e-6, 1, 1e6, 1e15]


def test_every_prox_has_a_case():
    assert {case.name for case in ALL} == set(PLACES) - {"l1"}
    assert [case for case in ALL if is_convex(case.build())] == CONVEX


@each(ALL)
def test_conformance(case):
    report = pk.check(case.build(), shape=case.shape)
    assert report.ok, str(report)


@each(ALL)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_prox_is_a_new_finite_array_in_the_domain_at_any_scale(case, dtype):
    term = case.build()
    for scale in SCALES:
        for v in (case.draw(0, scale), case.draw(1) + scale, np.full(case.shape, -scale)):
            v = v.astype(dtype)
            v.flags.writeable = False
            for step in (1e-9, np.float64(1), 1e9):
                z = term.prox(v, step)
                assert (z.shape, z.dtype) == (v.shape, v.dtype)
                assert np.isfinite(z).all() and not np.shares_memory(z, v)
                assert term.value(z) == 0 if hasattr(term, "indicator") else term.value(z) < np.inf


@each(ALL, having="indicator")
@pytest.mark.parametrize(("dtype", "miss"), [(np.float32, 1e-3), (np.float64, 1e-8)])
def test_an_indicator_is_infinite_just_outside(case, dtype, miss):
    term, v = case.build(), case.draw(2, 5.0)
    v = v if term.value(v) else -v
    z = term.prox(v, 1.0)
    assert term.value((z + miss * (v - z)).astype(dtype)) == np.inf


@each(ALL)
def test_other_kinds_of_argument_give_the_same_answer(case):
    term, v = case.build(), np.round(case.draw(0, 3.0))
    expected = term.prox(v, 0.6)
    assert_allclose(term.prox(v.astype(np.float32), 0.6), expected, atol=2e-6)
    assert_allclose(term.prox(np.asfortranarray(v), 0.6), expected, atol=1e-14)
    assert_allclose(term.prox(np.repeat(v, 2, axis=0)[::2], 0.6), expected, atol=1e-14)
    assert_array_equal(pickle.loads(pickle.dumps(term)).prox(v, 0.6), expected)
    assert_array_equal(term.prox(v.astype(int).tolist(), 0.6), expected)


@each(ALL)
def test_another_array_library_gives_the_same_answer(case):
    term, v = case.build(), case.draw(0, 2.0)
    z = term.prox(v, 0.6)
    calls = {"prox": (v, 0.6), "value": (z,), "subgradient": (z,), "lmo": (v,)}
    calls |= dict.fromkeys(["conjugate", "dual_norm"], ((v - z) / 0.6,))
    for name, (x, *rest) in calls.items():
        if method := getattr(term, name, None):
            answer = method(array_api_strict.asarray(x), *rest)
            answer = (
                np.from_dlpack(answer) if name in ("prox", "subgradient", "lmo") else float(answer)
            )
            assert_allclose(answer, method(x, *rest), atol=1e-13)


@each(ALL)
def test_a_step_of_zero_only_projects_onto_the_domain(case):
    term = case.build()
    z = term.prox(case.draw(0), 1.0)
    assert_allclose(term.prox(z, 0.0), z, atol=1e-14)


@each(ALL, having="lam")
def test_nan_is_never_hidden(case):
    v = case.draw(0)
    v.flat[1] = np.nan
    with np.errstate(invalid="ignore"):
        assert np.isnan(case.build().prox(v, 1.0)).any()


@each([case for case in ALL if case.name not in ("log_barrier", "negative_entropy")], having="lam")
def test_lam_of_zero_is_no_penalty(case):
    term, v = attrs.evolve(case.build(), lam=0), case.draw(0)
    assert term.value(v) == 0
    assert_allclose(term.prox(v, 2.0), v, atol=1e-15)
    assert np.all(term.unpenalised(case.shape))


@each(CONVEX)
@pytest.mark.parametrize("step", [0.05, 1.0, 20.0])
def test_fenchel_young_holds_with_equality_at_subgradients(case, step):
    term, v = case.build(), case.draw(4, 2.0)
    z = term.prox(v, step)
    for u in ((v - z) / step, term.subgradient(z)):
        assert term.value(z) + term.conjugate(u) == pytest.approx(np.vdot(u, z), abs=1e-9)


@each(CONVEX, having="dual_norm")
def test_dual_norm_is_the_edge_of_the_conjugates_domain(case):
    term, v = case.build(), case.draw(5, 30.0)
    u = v - term.prox(v, 1.0)
    size = term.dual_norm(u)
    assert size <= 1 + 1e-12
    if size == 0:
        assert term.conjugate(1e3 * u) < np.inf
    else:
        assert term.dual_norm(7 * u) == pytest.approx(7 * size, rel=1e-13)
        assert term.conjugate(u / size) < np.inf == term.conjugate(1.001 * u / size)


@pytest.mark.parametrize("l1_ratio", [0, 1e-6, 0.4, 1 - 1e-6, 1])
@given(seed=st.integers(0, 1000))
def test_sparse_group_dual_norm_is_the_least_step_that_gives_zero(l1_ratio, seed):
    term = pk.prox("sparse_group", 0.7, l1_ratio)
    u = np.round(np.random.default_rng(seed).standard_normal((3, 9)), 1)
    size = term.dual_norm(u)
    assert not term.prox(u, size * (1 + 1e-9)).any()
    assert term.prox(u, size * (1 - 1e-9)).any()


@each(ALL, having="gradient")
def test_derivatives_match_differences(case):
    term, x, move = case.build(), 0.1 + abs(case.draw(0)), case.draw(1, 1e-6)
    rise = term.value(x + move) - term.value(x - move)
    assert rise == pytest.approx(2 * np.vdot(term.gradient(x), move), rel=1e-6)
    curvature = (term.gradient(x + move) - term.gradient(x - move)) / (2 * move)
    assert_allclose(term.curvature(x) if hasattr(term, "curvature") else 0, curvature, atol=1e-5)
    if hasattr(term, "lipschitz"):
        assert term.lipschitz() == pytest.approx(curvature.max(), abs=1e-5)


@each(ALL, having="unpenalised")
def test_unpenalised_marks_exactly_the_entries_that_never_move(case):
    term = case.build()
    moved = sum(term.prox(v, 1e3) != v for v in (case.draw(0, s) for s in (1, 50, -50)))
    assert_array_equal(np.ravel(term.unpenalised(case.shape)), moved.ravel() == 0)


@each([case for case in ALL if separates(case.build())], having="restrict")
def test_the_parts_of_a_restriction_add_up_to_the_whole(case):
    term, v = case.build(), case.draw(0, 2.0)
    z, labels = term.prox(v, 0.6).ravel(), group_labels(term, case.shape)
    value = 0
    for label in np.unique(labels % 3):
        entries = np.flatnonzero(labels % 3 == label)[::-1]
        part = term.restrict(entries, case.shape)
        assert_allclose(part.prox(v.ravel()[entries], 0.6), z[entries], atol=1e-14)
        value += part.value(z[entries])
    assert value == pytest.approx(term.value(z.reshape(case.shape)))


@kernel
def apply_rule(rule, v, step, table):
    z = np.empty_like(v)
    for i in range(len(v)):
        z[i] = rule(v[i], step, table[i, 0], table[i, 1], table[i, 2])
    return z


@each(ALL, having="scalar_prox")
def test_scalar_prox_matches_interpreted_and_compiled(case):
    term = case.build()
    scalar = term.scalar_prox()
    table = scalar.table(case.shape)
    for step in (0.1, 1.0, 3.5, 10.0):
        v = case.draw(0, 3.0)
        expected, v = term.prox(v, step).ravel(), v.ravel()
        rows = zip(v.tolist(), table.tolist(), strict=True)
        assert_allclose([scalar.function(a, step, *row) for a, row in rows], expected, atol=1e-14)
        assert_allclose(apply_rule.function(scalar.function, v, step, table), expected, atol=1e-14)
        compiled = apply_rule(ScalarRule(scalar.function), v, step, table, steps=np.inf)
        assert_allclose(compiled, expected, atol=1e-14)


@each(ALL, having="kinks")
def test_kinks_are_the_same_term(case):
    term, v = case.build(), case.draw(0, 2.0)
    assert_allclose(term.kinks().prox(v, 0.6), term.prox(v, 0.6), atol=1e-15)


@each(ALL, having="lmo")
def test_an_oracle_names_a_nan_direction_and_survives_a_huge_one(case):
    term, direction = case.build(), case.draw(0)
    assert_allclose(term.lmo(1e200 * direction), term.lmo(direction))
    assert term.lmo(direction.astype(np.float32)).dtype == np.float32
    direction.flat[1] = np.nan
    with pytest.raises(pk.InputError, match=r"direction\[.*1\] is nan"):
        term.lmo(direction)


def test_only_a_bounded_box_has_an_oracle():
    assert hasattr(pk.prox("box", 0, [1, 2]), "lmo")
    assert not hasattr(pk.prox("box", 0, [1, np.inf]), "lmo")
