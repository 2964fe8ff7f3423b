"""`check` on objectives, oracles, operators, algorithms, and things that are none of them."""

import itertools
import math
from types import SimpleNamespace as Term

import attrs
import numpy as np
import pytest

import proxkit as pk
from proxkit.terms.loss import RowLoss, data_fit

RNG = np.random.default_rng(1)
X, Y = RNG.standard_normal((8, 5)), RNG.standard_normal(8)
L = np.linalg.norm(X, 2) ** 2


def squares(gradient=lambda x: X.T @ (X @ x - Y), **members):
    return Term(value=lambda x: np.sum((X @ x - Y) ** 2) / 2, gradient=gradient, X=X, **members)


def entrywise(values, gradient, **members):
    return Term(value=lambda x: values(x).sum(), gradient=gradient, **members)


def softplus(gradient=lambda x: (1 + np.tanh(x / 2)) / 2, **members):
    return entrywise(lambda x: np.logaddexp(0, x), gradient, **members)


def huber(delta, knee):
    return entrywise(
        lambda x: np.where(abs(x) < delta, x**2 / 2, delta * (abs(x) - delta / 2)),
        lambda x: np.where(abs(x) < knee, x, delta * np.sign(x)),
    )


def half_square(**members):
    return entrywise(lambda x: x**2 / 2, lambda x: x, **members)


@attrs.frozen(eq=False)
class WrongConjugate(RowLoss):
    def losses(self, z):
        return (z - self.y) ** 2 / 2

    def slopes(self, z):
        return z - self.y

    def conjugates(self, s):
        return s * (s / 2 - self.y)


def corner(direction, radius=1.0, pick=lambda d: np.argmax(abs(d))):
    index = pick(direction)
    return -radius * np.sign(direction[index]) * np.eye(len(direction))[index]


def in_l1_ball(x, tol):
    return abs(x).sum() <= 1 + tol


def on_sphere(direction, stretch=1.0):
    tilted = direction * np.linspace(1, stretch, len(direction))
    return -tilted / (np.linalg.norm(tilted) or 1)


def difference(adjoint=lambda u: -np.diff(np.pad(u, 1)), **members):
    members = {"apply": np.diff, "adjoint": adjoint} | members
    return Term(input_shape=(5,), output_shape=(4,), **members)


@attrs.frozen
class Descent:
    """Proximal gradient, with a choice of mistakes."""

    steps: object = lambda k: 1.0
    prox_step: object = lambda step: step
    limit: int | None = None
    in_place: bool = False

    def suitability(self, problem):
        return pk.Suitability(10 if problem.composite else 0, "smooth + prox")

    def iterate(self, problem, start):
        f, g, x = problem.composite.smooth, problem.composite.penalty, start.x.copy()
        for step in map(self.steps, itertools.islice(itertools.count(1), self.limit)):
            ahead = g.prox(x - step * f.gradient(x), self.prox_step(step))
            x = np.add(ahead, 0, out=x if self.in_place else None)
            yield pk.State(x, step=step)


def algorithm(**changes):
    return Term(**{"suitability": Descent().suitability, "iterate": Descent().iterate} | changes)


def like_prox(name, **members):
    term = pk.prox(name, 1.0)
    return Term(value=term.value, prox=term.prox, **members)


class BrokenProperty:
    value = prox = abs

    @property
    def separable(self):
        raise RuntimeError("no")


RIGHT = {
    "least squares": squares(lipschitz=lambda: L),
    "softplus": softplus(lipschitz=lambda: 0.25, curvature=lambda x: 0.25 / np.cosh(x / 2) ** 2),
    "softplus that saturates": entrywise(lambda x: np.log(1 + np.exp(x)), softplus().gradient),
    "huber": huber(1.0, 1.0),
    "sharp huber": huber(1e-6, 1e-6),
    "large constant": entrywise(lambda x: 1e12 + x**2, lambda x: 2 * x),
    "tiny": entrywise(lambda x: 1e-14 * x**4, lambda x: 4e-14 * x**3),
    "constant": entrywise(np.ones_like, np.zeros_like, lipschitz=lambda: 0.0),
    "fast cosine": entrywise(
        lambda x: np.cos(90 * x), lambda x: -90 * np.sin(90 * x), convex=False
    ),
    "barrier": entrywise(lambda x: -np.log(x), lambda x: -1 / x),
    "barrier of a box": entrywise(lambda x: -np.log(1 - x**2), lambda x: 2 * x / (1 - x**2)),
    "power with a domain": entrywise(lambda x: x**1.5, lambda x: 1.5 * x**0.5),
    "log determinant": Term(
        value=lambda x: -np.log(np.linalg.eigvalsh(x)).sum(), gradient=lambda x: -np.linalg.inv(x)
    ),
    "stiff and singular": pk.objective("quadratic", 1e6 * X[:2].T @ X[:2]),
    "conjugate": half_square(conjugate=lambda u: u @ u / 2, quadratic=True),
    "only a subgradient": Term(value=np.max, subgradient=lambda x: np.eye(len(x))[x.argmax()]),
    "composed prox": pk.compose(pk.prox("l1", 0.5), X, Y),
    "l1 ball": Term(lmo=corner, contains=in_l1_ball),
    "sphere": Term(lmo=on_sphere),
    "guarded sphere": Term(lmo=lambda d: -d / (np.linalg.norm(d) + 1e-12)),
    "cube of integers": Term(lmo=lambda d: np.where(d > 0, 0, 1)),
    "difference": difference(norm_bound=lambda: 2.0),
    "descent": Descent(),
    "slow descent": Descent(lambda k: 0.2 / math.sqrt(k)),
}

DERIVATIVE, MINIMISES = "gradient is the derivative", "lmo minimises"
WRONG = {
    "gradient 0.1% long": (squares(lambda x: 1.001 * X.T @ (X @ x - Y)), DERIVATIVE),
    "gradient without y": (squares(lambda x: X.T @ (X @ x)), DERIVATIVE),
    "gradient of one entry": (
        squares(lambda x: X.T @ (X @ x - Y) * [1, 1, 1.01, 1, 1]),
        DERIVATIVE,
    ),
    "tiny and wrong": (entrywise(lambda x: 1e-14 * x**4, lambda x: 3e-14 * x**3), DERIVATIVE),
    "knee 5% late": (huber(1.3, 1.365), DERIVATIVE),
    "wrong barrier": (entrywise(lambda x: -np.log(x), lambda x: 1 / x), DERIVATIVE),
    "gradient overflows": (softplus(lambda x: np.exp(x) / (1 + np.exp(x))), "finite values"),
    "gradient NaN at zero": (
        Term(value=lambda x: (x @ x) ** 1.5, gradient=lambda x: 3 * (x @ x) * x / (x @ x) ** 0.5),
        "finite values",
    ),
    "value always NaN": (entrywise(lambda x: x * np.nan, lambda x: x), "finite somewhere"),
    "value NaN on one side": (
        entrywise(lambda x: np.where(x[0] > 1, np.nan, (x - 3) ** 2), lambda x: 2 * (x - 3)),
        "NaN only beyond",
    ),
    "gradient as a column": (squares(lambda x: X.T @ (X @ x - Y)[:, None]), "keeps the shape"),
    "lipschitz 1% low": (squares(lipschitz=lambda: 0.99 * L), "lipschitz"),
    "lipschitz as a number": (squares(lipschitz=L), "lipschitz"),
    "lipschitz of a quartic": (
        entrywise(lambda x: x**4, lambda x: 4 * x**3, lipschitz=lambda: 1200.0),
        "lipschitz",
    ),
    "diagonal of a full Hessian": (squares(curvature=lambda x: (X**2).sum(0)), "curvature"),
    "not quadratic": (softplus(quadratic=True), "quadratic"),
    "nonconvex undeclared": (entrywise(np.cos, lambda x: -np.sin(x)), "convex"),
    "conjugate 1% high": (half_square(conjugate=lambda u: 0.505 * u @ u), "conjugate"),
    "conjugate without a domain": (
        Term(**vars(huber(1.0, 1.0)), conjugate=lambda u: u @ u / 2),
        "conjugate",
    ),
    "gap without its half": (
        half_square(conjugate=lambda u: u @ u / 2, fenchel_gap=lambda x, u: (x - u) @ (x - u)),
        "fenchel_gap",
    ),
    "each part is the whole": (squares(rows=8, take_rows=lambda rows: squares()), "take_rows"),
    "a loss's conjugate": (data_fit(WrongConjugate, X, Y, "mean", None), "in WrongConjugate, conj"),
    "ties counted twice": (
        Term(value=np.max, subgradient=lambda x: 1.0 * (x == x.max())),
        "subgradient",
    ),
    "oracle maximises": (Term(lmo=lambda d: -corner(d)), MINIMISES),
    "oracle without abs": (Term(lmo=lambda d: corner(d, pick=np.argmax)), MINIMISES),
    "oracle tilted by 1%": (Term(lmo=lambda d: on_sphere(d, 1.01)), MINIMISES),
    "oracle with a tolerance": (Term(lmo=lambda d: corner(d * (abs(d) > 1e-9))), MINIMISES),
    "oracle sums ties": (Term(lmo=lambda d: 1.0 * (d == d.min())), MINIMISES),
    "oracle NaN at zero": (Term(lmo=lambda d: -d / np.linalg.norm(d)), "finite values"),
    "oracle 1% short": (Term(lmo=lambda d: corner(d, 0.99), contains=in_l1_ball), "boundary"),
    "oracle 1% long": (Term(lmo=lambda d: corner(d, 1.01), contains=in_l1_ball), "boundary"),
    "rough oracle outside": (Term(lmo=corner, rough_lmo=lambda d: corner(d, 1.01)), "rough_lmo"),
    "corner in the wrong place": (
        like_prox("hinge", corners=lambda: (pk.Kinks(1.0, 0.0), 0.9)),
        "corners",
    ),
    "group slopes without lam": (
        like_prox("l1", separable=True, group_slopes=lambda shape: np.full(shape, 2.0)),
        "group_slopes",
    ),
    "adjoint's boundary": (difference(lambda u: -np.diff(np.pad(u, 1, "edge"))), "adjoint"),
    "affine map": (difference(apply=lambda x: np.diff(x) + 1), "linear"),
    "norm bound low": (difference(norm_bound=lambda: 1.88), "norm_bound"),
    "not orthogonal": (difference(orthogonal=True), "orthogonal"),
    "not a frame": (difference(frame_bound=2.0), "frame_bound"),
    "last axis": (difference(first_axis=True), "apply"),
    "solver of another system": (difference(normal_solver=lambda s, w: lambda b: b / s), "solver"),
    "prox step 1% long": (Descent(prox_step=lambda step: 1.01 * step), "solves a Lasso"),
    "step too long": (Descent(lambda k: 2.5), "solves least squares"),
    "summable steps": (Descent(lambda k: 1 / k**2), "solves least squares"),
    "ends early": (Descent(limit=5), "solves least squares"),
    "state overwritten": (Descent(in_place=True), "stays as it was"),
    "yields arrays": (algorithm(iterate=lambda problem, start: iter([start.x])), "solves"),
    "yields nothing": (algorithm(iterate=lambda problem, start: iter([])), "solves"),
    "accepts too much": (algorithm(suitability=lambda p: pk.Suitability(1, "")), "in a box"),
    "accepts nothing": (algorithm(suitability=lambda p: pk.Suitability(0, "")), "accepts one"),
    "scores above its top": (algorithm(top_score=5), "top_score"),
    "suitability is a bool": (algorithm(suitability=lambda p: True), "suitability"),
    "a class": (Descent, "protocol"),
    "a number": (3, "protocol"),
    "None": (None, "protocol"),
    "a misspelt method": (Term(value=np.sum, proximal=np.abs), "protocol"),
    "a property that raises": (BrokenProperty(), "can be read"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_plugin_is_accepted(name):
    assert pk.check(RIGHT[name])


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_plugin_is_rejected_for_its_own_fault(name):
    thing, rule = WRONG[name]
    report = pk.check(thing)
    assert not report
    assert any(rule in failure.rule for failure in report.failures)
    assert all(failure.observed and failure.cause for failure in report.failures)


def test_a_missing_method_is_named():
    assert "lacks `prox`" in str(pk.check(WRONG["a misspelt method"][0]))


def test_a_wrong_shape_is_a_failure_with_advice():
    assert "shape=" in str(pk.check(squares(), shape=3))


@pytest.mark.parametrize("shape", [0, -1, 2.5, "five"])
def test_an_impossible_shape_is_refused(shape):
    with pytest.raises(pk.InputError, match="shape"):
        pk.check(half_square(), shape)
