"""Objectives from autograd, and autograd Functions from objectives."""

import numpy as np
import pytest

import proxkit as pk
from proxkit.selection import survey
from tensors.samples import X, Y

torch = pytest.importorskip("torch")
from proxkit.torch import HuberLoss, LogSumExp, SmoothPenalty2D, autograd_function  # noqa: E402

A, B = torch.tensor(X), torch.tensor(Y)


def squared_error(w):
    return (A @ w - B).square().mean() / 2


def able(*others):
    problem = pk.Problem(pk.objective("function", np.sum, np.ones_like), *others, shape=5)
    return [(name, others) for name, verdict in survey(problem).items() if verdict.score]


@pytest.mark.parametrize(("algorithm", "others"), [*able(), *able(pk.prox("simplex"))])
def test_any_algorithm_that_takes_a_black_box_takes_it(algorithm, others):
    exact = pk.objective("least_squares", X, Y)
    fits = (
        pk.objective("torch", squared_error),
        pk.objective("function", exact.value, exact.gradient),
    )
    found, expected = (
        pk.solve(pk.Problem(fit, *others, shape=5), algorithm, tol=0, max_iter=3).x for fit in fits
    )
    assert found.dtype == torch.float64
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_the_answer_is_of_the_kind_of_the_start_or_else_of_the_function():
    problem = pk.Problem(pk.objective("torch", squared_error), pk.prox("l1", 0.2))
    expected = pk.solve(pk.problem("lasso", X, Y, 0.2)).x
    found = pk.solve(problem, x0=np.zeros(5)).x
    assert type(found) is np.ndarray
    np.testing.assert_allclose(found, expected, atol=1e-6)
    single = pk.objective("torch", lambda w: (A.float() @ w - B.float()).square().mean() / 2)
    with torch.inference_mode():
        found = pk.solve(pk.Problem(single, pk.prox("l1", 0.2), shape=5)).x
    assert found.dtype == torch.float32
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_nonconvex_function():
    def rosenbrock(x):
        return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    problem = pk.Problem(pk.objective("torch", rosenbrock, convex=False))
    result = pk.solve(problem, x0=torch.zeros(4, dtype=torch.float64))
    assert not result.certificate.proves_optimality
    np.testing.assert_allclose(result.x, 1, atol=1e-5)


OTHER = torch.ones(3, requires_grad=True)


@pytest.mark.parametrize(
    ("fn", "cause"),
    [
        (3, "fn must be a function"),
        (lambda x: x**2, r"must return a scalar, but .* shape \(3,\)"),
        (lambda x: x.sum().item(), "returned a float"),
        (lambda x: x.detach().sum(), "cut off from its input"),
        (lambda x: (OTHER * x.detach()).sum(), "cut off from its input"),
        (lambda x: (x - 1).square().sum().sqrt(), "NaN gradient"),
        (lambda x: torch.where(x > 0, x.sqrt() + x, x * x + x).sum(), "NaN gradient"),
    ],
)
def test_a_function_that_cannot_be_differentiated_is_named(fn, cause):
    with pytest.raises(pk.InputError, match=cause):
        pk.solve(pk.Problem(pk.objective("torch", fn)), x0=torch.ones(3))


def smoothness(x, lam):
    return lam * (x.diff(dim=0).square().sum() + x.diff(dim=1).square().sum())


def huber(x, delta):
    return torch.nn.functional.huber_loss(x, 0 * x, reduction="sum", delta=delta)


@pytest.mark.parametrize(
    ("function", "truth", "parameters", "shape"),
    [
        (SmoothPenalty2D, smoothness, (0.7,), (4, 3)),
        (SmoothPenalty2D, smoothness, (0.7,), (1, 3)),
        (HuberLoss, huber, (0.8,), (2, 3, 2)),
        (HuberLoss, huber, (0.8,), ()),
        (LogSumExp, lambda x: x.logsumexp(0), (), (6,)),
    ],
)
def test_the_three_functions(function, truth, parameters, shape):
    assert issubclass(function, torch.autograd.Function)
    x = torch.tensor(np.random.default_rng(0).standard_normal(shape), requires_grad=True)
    torch.testing.assert_close(function.apply(x, *parameters), truth(x, *parameters))
    assert torch.autograd.gradcheck(lambda x: 3 * function.apply(x, *parameters), x)
    assert torch.autograd.gradgradcheck(lambda x: function.apply(x, *parameters), x)
    assert function.apply(x.float(), *parameters).dtype == torch.float32


def test_logsumexp_does_not_overflow():
    x = torch.tensor([1000.0, 1001.0, 1002.0], requires_grad=True)
    value = LogSumExp.apply(x)
    assert value.item() == pytest.approx(1002.4076, abs=1e-4)
    torch.testing.assert_close(torch.autograd.grad(value, x)[0], x.softmax(0))


class InNumpy:
    def value(self, x):
        return np.cosh(x).sum()

    def gradient(self, x):
        return np.sinh(x)


@pytest.mark.parametrize(
    "term", [pk.objective("logistic", X, Y > 0), pk.objective("huber", A, B, 0.5), InNumpy()]
)
def test_the_adapter_takes_any_objective(term):
    function, x = autograd_function(lambda: term), A[0].clone().requires_grad_()
    assert torch.autograd.gradcheck(function.apply, x)
    assert torch.autograd.gradcheck(autograd_function(term).apply, x)


def test_a_function_drops_no_gradient():
    x, tracked = A[0].clone().requires_grad_(), B.clone().requires_grad_()
    with pytest.raises(pk.InputError, match="for x alone"):
        HuberLoss.apply(x, tracked[0].abs())
    with pytest.raises(pk.InputError, match="for x alone"):
        autograd_function(pk.objective("least_squares", A, tracked)).apply(x)
    (slope,) = torch.autograd.grad(autograd_function(InNumpy()).apply(x), x, create_graph=True)
    (bend,) = torch.autograd.grad(slope.sum(), x, create_graph=True)
    torch.testing.assert_close(bend, x.cosh())
    with pytest.raises(pk.InputError, match="no third derivative"):
        (bend + x).sum().backward()
