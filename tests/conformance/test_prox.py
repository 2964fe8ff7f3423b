"""`check` accepts right proxes as their authors would write them, and rejects near misses."""

import math
from types import SimpleNamespace as Term

import numpy as np
import pytest

import proxkit as pk
from proxkit.terms.separable import ScalarProx

LAM = 0.7
WEIGHTS = np.array([1.0, 0.5, 2.0, 0.0, 1.5])


def soft(v, threshold):
    return np.sign(v) * np.maximum(abs(v) - threshold, 0)


def l1(prox=lambda v, t: soft(v, t * LAM), **members):
    return Term(value=lambda x: LAM * abs(x).sum(), prox=prox, **members)


def weighted_l1(**members):
    def prox(v, t):
        return soft(v, t * WEIGHTS)

    return Term(value=lambda x: WEIGHTS @ abs(x), prox=prox, weights=WEIGHTS, **members)


def l0(factor=1.0, **members):
    def prox(v, t):
        return v * (abs(v) > factor * math.sqrt(2 * t * LAM))

    return Term(value=lambda x: LAM * np.count_nonzero(x), prox=prox, **members)


def l2(guard=1e-30, **members):
    def prox(v, t):
        return v * max(1 - t * LAM / np.maximum(np.linalg.norm(v), guard), 0)

    return Term(value=lambda x: LAM * np.linalg.norm(x), prox=prox, **members)


def indicator(contains, project, **members):
    def value(x):
        return 0.0 if contains(x) else np.inf

    return Term(value=value, prox=lambda v, t: project(v), **members)


def on_simplex(x):
    return x.min() >= -1e-9 and abs(x.sum() - 1) <= 1e-6


def onto_simplex(v):
    tops = (np.cumsum(np.sort(v)[::-1]) - 1) / np.arange(1, len(v) + 1, dtype=v.dtype)
    return np.maximum(v - tops.max(), 0)


def onto_simplex_by_bisection(v):
    low, high = v.max() - 1, v.max()
    for _ in range(36):
        middle = (low + high) / 2
        low, high = (middle, high) if np.maximum(v - middle, 0).sum() > 1 else (low, middle)
    return np.maximum(v - low, 0)


def onto_ball(v, radius=1.0):
    return v / max(np.linalg.norm(v) / radius, 1)


def in_ball(x):
    return np.linalg.norm(x) <= 1 + 1e-6


def onto_psd(v):
    values, vectors = np.linalg.eigh(v)
    return vectors * np.maximum(values, 0) @ vectors.T


def is_psd(x):
    return np.linalg.eigvalsh(x)[0] >= -1e-8


def keep_two(v, sizes):
    return v * np.isin(np.arange(len(v)), np.argsort(sizes)[-2:])


def mcp(large_steps=True, gamma=3.0):
    def prox(v, t):
        if t >= gamma and large_steps:
            return v * (abs(v) > LAM * math.sqrt(t * gamma))
        return np.where(abs(v) > gamma * LAM, v, soft(v, t * LAM) / (1 - t / gamma or 1))

    def value(x):
        size = np.minimum(abs(x), gamma * LAM)
        return np.sum(LAM * size - size**2 / (2 * gamma))

    return Term(value=value, prox=prox, convex=False)


def log_sum(compare_with_zero):
    def prox(v, t):
        gap = (abs(v) + 0.1) ** 2 - 4 * t * LAM
        root = np.where(gap > 0, np.maximum(abs(v) - 0.1 + np.sqrt(abs(gap)), 0) / 2, 0)
        if compare_with_zero:
            root *= t * LAM * np.log1p(root / 0.1) + root * (root / 2 - abs(v)) < 0
        return np.sign(v) * root

    return Term(value=lambda x: LAM * np.log1p(abs(x) / 0.1).sum(), prox=prox, convex=False)


def huber(knee):
    def prox(v, t):
        return np.where(abs(v) <= knee(t), v / (1 + t), v - t * np.sign(v))

    return Term(value=lambda x: np.where(abs(x) < 1, x**2 / 2, abs(x) - 0.5).sum(), prox=prox)


def nuclear(factor=1.0):
    def prox(v, t):
        left, values, right = np.linalg.svd(v, full_matrices=False)
        return left * soft(values, factor * t) @ right

    return Term(value=lambda x: np.linalg.norm(x, "nuc"), prox=prox)


def maximum_blind_to_ties(v, t):
    levels = np.unique(v)
    return np.minimum(v, (levels - t * onto_simplex(levels / t)).max())


def in_place(v, t):
    v -= np.clip(v, -t * LAM, t * LAM)
    return v


class FactorsOnce:
    step = None

    def value(self, x):
        return (x**2).sum() / 2

    def prox(self, v, step):
        self.step = self.step or step
        return v / (1 + self.step)


def one_buffer():
    buffers = {}

    def prox(v, t):
        out = buffers.setdefault((v.shape, v.dtype), np.empty_like(v))
        out[...] = soft(v, t * LAM)
        return out

    return l1(prox)


def bounded_conjugate(radius):
    return lambda u: 0.0 if abs(u).max() <= radius else np.inf


RIGHT = {
    "l1": l1(separable=True, subgradient=lambda x: LAM * np.sign(x)),
    "l1 with a strict conjugate": l1(conjugate=bounded_conjugate(LAM)),
    "l1 with a dual norm": l1(dual_norm=lambda u: abs(u).max() / LAM),
    "l1 with kinks": l1(kinks=lambda: pk.Kinks(LAM, LAM)),
    "weighted l1": weighted_l1(separable=True, unpenalised=lambda shape: WEIGHTS == 0),
    "weights from outside": Term(
        value=lambda x: WEIGHTS @ abs(x), prox=lambda v, t: soft(v, t * WEIGHTS)
    ),
    "tiny l1": Term(value=lambda x: 1e-9 * abs(x).sum(), prox=lambda v, t: soft(v, 1e-9 * t)),
    "huge l1": Term(value=lambda x: 1e9 * abs(x).sum(), prox=lambda v, t: soft(v, 1e9 * t)),
    "l1 plus a constant": Term(value=lambda x: 1e9 + abs(x).sum(), prox=soft),
    "zero, returning its argument": Term(value=lambda x: 0, prox=lambda v, t: v),
    "l2": l2(),
    "l0": l0(convex=False, separable=True),
    "mcp": mcp(),
    "log sum": log_sum(compare_with_zero=True),
    "huber": huber(lambda t: 1 + t),
    "nuclear": nuclear(),
    "ball": indicator(in_ball, onto_ball, indicator=True),
    "simplex": indicator(on_simplex, onto_simplex),
    "simplex by bisection": indicator(on_simplex, onto_simplex_by_bisection),
    "exact box": indicator(lambda x: abs(x).max() <= 1, lambda v: v.clip(-1, 1)),
    "one point": indicator(lambda x: not x.any(), np.zeros_like),
    "whole numbers": indicator(lambda x: (x == x.round()).all(), np.round, convex=False),
    "psd": indicator(is_psd, lambda v: onto_psd((v + v.T) / 2)),
    "two entries": indicator(
        lambda x: np.count_nonzero(x) <= 2, lambda v: keep_two(v, abs(v)), convex=False
    ),
    "barrier that is NaN outside": Term(
        value=lambda x: -np.log(x).sum(), prox=lambda v, t: (v + np.sqrt(v**2 + 4 * t)) / 2
    ),
}

MINIMISES = "prox minimises"
WRONG = {
    "threshold 1% high": (l1(lambda v, t: soft(v, 1.01 * t * LAM)), MINIMISES),
    "threshold 0.01% low": (l1(lambda v, t: soft(v, 0.9999 * t * LAM)), MINIMISES),
    "step ignored": (l1(lambda v, t: soft(v, LAM)), MINIMISES),
    "step squared": (l1(lambda v, t: soft(v, t * t * LAM)), MINIMISES),
    "step capped": (l1(lambda v, t: soft(v, min(t, 100) * LAM)), MINIMISES),
    "step floored": (l1(lambda v, t: soft(v, max(t, 0.01) * LAM)), MINIMISES),
    "wide dead zone": (l1(lambda v, t: soft(v, t * LAM) * (abs(v) > 1.01 * t * LAM)), MINIMISES),
    "narrow wrong range": (
        l1(lambda v, t: np.where((v > 3.31) & (v < 3.33), v, soft(v, t * LAM))),
        MINIMISES,
    ),
    "wrong at the threshold itself": (
        l1(lambda v, t: np.where(abs(v) == t * LAM, v, soft(v, t * LAM)), lam=LAM),
        MINIMISES,
    ),
    "wrong at zero": (l1(lambda v, t: np.where(v == 0, -t * LAM, soft(v, t * LAM))), MINIMISES),
    "wrong for large entries": (l1(lambda v, t: soft(v.clip(-500, 500), t * LAM)), MINIMISES),
    "last entry skipped": (l1(lambda v, t: np.append(soft(v[:-1], t * LAM), v[-1])), MINIMISES),
    "wrong at ties": (Term(value=np.max, prox=maximum_blind_to_ties), MINIMISES),
    "huber's knee ignores the step": (huber(lambda t: 1), MINIMISES),
    "huber's knee 1% late": (huber(lambda t: 1.01 * (1 + t)), MINIMISES),
    "l0 threshold 1% high": (l0(1.01, convex=False), MINIMISES),
    "l0 threshold 1% low": (l0(0.99, convex=False), MINIMISES),
    "mcp at large steps": (mcp(large_steps=False), MINIMISES),
    "local minimiser": (log_sum(compare_with_zero=False), MINIMISES),
    "nuclear 1% off": (nuclear(1.01), MINIMISES),
    "ball 1% small": (indicator(in_ball, lambda v: onto_ball(v, 0.99)), MINIMISES),
    "ball 1% large": (indicator(in_ball, lambda v: onto_ball(v, 1.01)), "finite value"),
    "inner points moved": (indicator(in_ball, lambda v: v / (np.linalg.norm(v) or 1)), MINIMISES),
    "simplex by rescaling": (
        indicator(on_simplex, lambda v: (v.clip(0) + 1e-9) / (v.clip(0) + 1e-9).sum()),
        MINIMISES,
    ),
    "psd from one triangle": (indicator(is_psd, onto_psd), MINIMISES),
    "largest by sign": (
        indicator(lambda x: np.count_nonzero(x) <= 2, lambda v: keep_two(v, v), convex=False),
        MINIMISES,
    ),
    "first step kept": (FactorsOnce(), MINIMISES),
    "nonconvex undeclared": (l0(), "convex"),
    "NaN at zero": (
        Term(value=l2().value, prox=lambda v, t: soft(n := np.linalg.norm(v), t * LAM) * v / n),
        "returns finite values",
    ),
    "in place": (l1(in_place), "leaves its input alone"),
    "one buffer": (one_buffer(), "unaffected by other calls"),
    "promotes": (l1(lambda v, t: soft(v.astype(float), t * LAM)), "keeps the dtype"),
    "column": (l1(lambda v, t: soft(v, t * LAM)[:, None]), "keeps the shape"),
    "list": (l1(lambda v, t: soft(v, t * LAM).tolist()), "returns an array"),
    "no return": (l1(lambda v, t: None), "returns an array"),
    "no step argument": (l1(lambda v: v), "does not raise"),
    "value not summed": (Term(value=abs, prox=soft), "returns a number"),
    "value is text": (Term(value=lambda x: "1", prox=soft), "returns a number"),
    "not separable": (l2(separable=True), "separable"),
    "wrong groups": (l2(group_labels=lambda shape: np.arange(5) // 3), "separable"),
    "not an indicator": (l1(indicator=True), "indicator"),
    "subgradient without lam": (l1(subgradient=np.sign), "subgradient"),
    "conjugate 1% wide": (l1(conjugate=bounded_conjugate(1.01 * LAM)), "conjugate"),
    "conjugate 1% narrow": (l1(conjugate=bounded_conjugate(0.99 * LAM)), "conjugate"),
    "conjugate always zero": (l1(conjugate=lambda u: 0.0), "conjugate"),
    "dual norm 1% low": (l1(dual_norm=lambda u: 0.99 * abs(u).max() / LAM), "dual_norm"),
    "dual norm is the primal": (l1(dual_norm=lambda u: abs(u).sum() / LAM), "dual_norm"),
    "dual norm and conjugate differ": (
        l1(dual_norm=lambda u: abs(u).max(), conjugate=bounded_conjugate(LAM)),
        "dual_norm",
    ),
    "kinks without lam": (l1(kinks=lambda: pk.Kinks(1.0, 1.0)), "kinks"),
    "scalar form one-sided": (
        l1(scalar_prox=lambda: ScalarProx(lambda v, t, a, b, c: max(v - t * a, 0), (LAM, 0, 0))),
        "scalar_prox",
    ),
    "scaling ignored": (l1(scaled=lambda factor: l1()), "scaled"),
    "row slopes without lam": (l1(row_slopes=1.0), "row_slopes"),
    "another radius": (indicator(in_ball, onto_ball, euclidean_radius=2.0), "euclidean_radius"),
    "mask inverted": (weighted_l1(unpenalised=lambda shape: WEIGHTS > 0), "unpenalised"),
    "restriction drops the weights": (
        weighted_l1(separable=True, restrict=lambda entries, shape: l1()),
        "restrict",
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_prox_is_accepted(name, capsys):
    assert pk.check(RIGHT[name]).ok
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_prox_is_rejected_for_its_own_fault(name):
    term, rule = WRONG[name]
    report = pk.check(term)
    assert not report.ok
    assert any(rule in failure.rule for failure in report.failures)
    assert all(failure.counterexample and failure.cause for failure in report.failures)


@pytest.mark.parametrize("shape", [1, (3, 2), (2, 2, 2), (3, 3), 3000])
def test_any_shape_is_checked(shape):
    assert pk.check(l2(), shape)
    assert not pk.check(l0(1.01, convex=False), shape)


def test_the_counterexample_is_small_and_true_and_the_cause_names_the_factor():
    term, _ = WRONG["threshold 1% high"]
    (failure,) = pk.check(term, shape=(8,)).failures
    v, step = failure.counterexample["v"], failure.counterexample["step"]
    assert (v.tolist(), step) == ([1.0], 1.0)
    assert "0.99" in failure.cause


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("step ignored", "`step` is ignored"),
        ("wrong at ties", "ties"),
        ("local minimiser", "local minimiser"),
        ("nonconvex undeclared", "convex = False"),
        ("ball 1% small", "nearest point"),
    ],
)
def test_the_likely_cause_is_the_true_one(name, cause):
    assert cause in pk.check(WRONG[name][0]).failures[0].cause


def test_a_failing_report_is_false_printed_and_the_same_each_time(capsys):
    first, second = (pk.check(WRONG["local minimiser"][0]) for _ in range(2))
    assert not first
    assert first.ok is False
    assert capsys.readouterr().out == f"{first}\n{first}\n"
    assert str(first) == str(second)
    assert MINIMISES in repr(first)


def test_an_indicator_that_fails_only_in_float32_gets_a_note():
    report = pk.check(indicator(lambda x: math.hypot(*x) <= 1 + 1e-12, onto_ball))
    assert report.ok
    assert "float32" in report.notes[0]
