"""Tensors in, tensors out, with the answers that arrays get."""

import pickle

import numpy as np
import pytest

import proxkit as pk
from proxkit.selection import survey
from tensors.samples import PROBLEMS, TERMS, X, Y, converted, term_problem

torch = pytest.importorskip("torch")


def tensor(array):
    return torch.tensor(array.copy())


def assert_same(found, expected, tol=1e-9):
    assert isinstance(found, torch.Tensor)
    assert found.numpy().dtype == expected.dtype
    np.testing.assert_allclose(found.numpy(), expected, atol=tol, rtol=tol)


@pytest.mark.parametrize(("kind", "name", "number"), TERMS)
def test_every_term(kind, name, number):
    if name == "gurobi":
        pytest.importorskip("gurobipy")
    problem, term = term_problem(kind, name, number, np.asarray)
    twin_problem, twin = term_problem(kind, name, number, tensor)
    expected, found = (pk.solve(p, tol=0, max_iter=4) for p in (problem, twin_problem))
    assert found.algorithm == expected.algorithm
    assert_same(found.x, expected.x)
    if isinstance(getattr(twin, "template", None), np.ndarray):
        return  # a term on SciPy data takes tensors only inside a solve
    v = problem.terms[0].y
    v = v.astype(getattr(getattr(term, "template", None), "dtype", v.dtype))
    tol = 1e-9 if v.dtype == np.float64 else 1e-5
    if hasattr(term, "prox"):
        assert_same(twin.prox(tensor(v), 0.1), term.prox(v, 0.1), tol)
    if hasattr(term, "lmo"):
        assert_same(twin.lmo(tensor(v)), term.lmo(v), tol)
    x = expected.x.astype(v.dtype)
    if hasattr(term, "value") and name != "function":
        assert float(twin.value(tensor(x))) == pytest.approx(float(term.value(x)), rel=tol)
    if hasattr(term, "gradient") and name != "function":
        assert_same(twin.gradient(tensor(x)), term.gradient(x), tol)


def suited(name, convert):
    """The first of several problems that the algorithm can solve."""
    builders = [lambda c: pk.Problem(pk.objective("least_squares", c(X), c(Y)), pk.prox("simplex"))]
    builders += [lambda c, n=n: pk.problem(n, *converted(PROBLEMS[n], c)) for n in PROBLEMS]
    return next(b for b in builders if survey(b(np.asarray))[name].score > 0)(convert)


@pytest.mark.parametrize("name", pk.names("algorithm"))
def test_every_algorithm(name):
    limits = {"tol": 0, "max_iter": 5}
    expected = pk.solve(suited(name, np.asarray), name, **limits)
    assert_same(pk.solve(suited(name, tensor), name, **limits).x, expected.x)


@pytest.mark.parametrize("name", pk.names("problem"))
def test_every_named_problem(name):
    expected = pk.solve(pk.problem(name, *PROBLEMS[name]))
    found = pk.solve(pk.problem(name, *converted(PROBLEMS[name], tensor)))
    assert (found.converged, found.algorithm) == (True, expected.algorithm)
    assert_same(found.x, expected.x, 1e-6)
    assert not any(isinstance(d, np.ndarray) for d in (found.dual, *found.details.values()))


def test_the_compiled_paths_see_the_callers_memory():
    seen = []

    class Spy:
        def suitability(self, problem):
            return pk.Suitability(1, "it looks")

        def iterate(self, problem, start):
            seen.append(problem.terms[0].operator.array())
            yield pk.State(start.x)

    data = tensor(X.T).T.requires_grad_()
    pk.solve(pk.problem("lasso", data, tensor(Y), 0.1), Spy(), tol=0, max_iter=1)
    assert type(seen[0]) is np.ndarray
    assert np.shares_memory(seen[0], data.detach().numpy())


def test_single_precision_is_kept_and_certified_to_what_it_can():
    result = pk.solve(pk.problem("lasso", tensor(X).float(), tensor(Y), 0.2))
    assert (result.x.dtype, result.converged) == (torch.float32, True)
    assert result.tol == 100 * torch.finfo(torch.float32).eps
    assert "float32 can certify" in repr(result)
    np.testing.assert_allclose(result.x, pk.solve(pk.problem("lasso", X, Y, 0.2)).x, atol=1e-3)


def test_paths_iterates_comparisons_and_callbacks():
    arrays, tensors = pk.problem("lasso", X, Y, 0.2), pk.problem("lasso", tensor(X), tensor(Y), 0.2)
    path = pk.path(tensors)
    assert_same(path.x, pk.path(arrays).x)
    assert_same(path.results[40].x, path.x[40].numpy())
    assert_same(pk.path(tensors, torch.tensor([0.5, 0.25])).x, pk.path(arrays, [0.5, 0.25]).x)
    state, expected = next(pk.iterate(tensors, "admm")), next(pk.iterate(arrays, "admm"))
    assert_same(state.x, expected.x)
    assert_same(state.duals[0], expected.duals[0])
    assert_same(pk.compare(tensors, ["fista"])["fista"].x, pk.solve(arrays, "fista").x)
    seen = []
    result = pk.solve(tensors, "fista", callback=lambda state: seen.append(state.x))
    assert_same(seen[-1], result.x.numpy())


def test_an_interrupted_run_carries_a_tensor():
    def interrupt(state):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stop:
        pk.solve(pk.problem("lasso", tensor(X), tensor(Y), 0.2), callback=interrupt)
    assert isinstance(stop.value.result.x, torch.Tensor)


def test_a_tensor_start_makes_the_answer_a_tensor_and_is_left_alone():
    x0 = torch.nn.Parameter(torch.ones(5, dtype=torch.float64))
    result = pk.solve(pk.problem("lasso", X, Y, 0.2), x0=x0)
    assert_same(result.x, pk.solve(pk.problem("lasso", X, Y, 0.2)).x, 1e-6)
    assert x0.tolist() == [1] * 5
    alone = pk.solve(pk.Problem(pk.objective("logsumexp"), pk.prox("l2_ball")), x0=torch.zeros(4))
    assert alone.x.dtype == torch.float32
    np.testing.assert_allclose(alone.x, -0.5, atol=1e-3)


class InTorch:
    separable = True

    def __init__(self, lam):
        self.lam = lam

    def value(self, x):
        return self.lam * torch.linalg.vector_norm(x, 1)

    def prox(self, v, step):
        return torch.nn.functional.softshrink(v, step * self.lam)


class InNumpy(InTorch):
    def value(self, x):
        return self.lam * np.abs(x).sum()

    def prox(self, v, step):
        return np.sign(v) * np.maximum(np.abs(v) - step * self.lam, 0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("algorithm", ["working_set", "fista", "admm"])
@pytest.mark.parametrize("penalty", [InTorch, InNumpy])
def test_a_users_prox_gets_the_library_that_it_is_written_in(penalty, algorithm):
    problem = pk.Problem(
        pk.objective("least_squares", tensor(X), tensor(Y)), pk.scale(penalty(0.1), 2)
    )
    expected = pk.path(pk.problem("lasso", X, Y, 1), [0.2, 0.4]).x
    assert_same(pk.solve(problem, algorithm, tol=1e-10).x, expected[0], 1e-4)
    assert_same(pk.path(problem, [0.1, 0.2], algorithm, tol=1e-10).x, expected, 1e-4)


def test_a_problem_of_tensors_pickles():
    problem = pk.problem("lasso", tensor(X), tensor(Y), 0.2)
    result = pickle.loads(pickle.dumps(pk.solve(problem)))
    assert_same(pk.solve(pickle.loads(pickle.dumps(problem))).x, result.x.numpy())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: torch.zeros(24, 5, device="meta"), "X is on the meta device"),
        (lambda: tensor(X).to_sparse(), "X is a sparse tensor"),
        (lambda: tensor(X) * 1j, "X is complex"),
        (lambda: (tensor(X) / tensor(np.arange(5.0) - 2)).requires_grad_(), r"X\[0, 2\] is"),
    ],
)
def test_a_tensor_that_cannot_be_used_is_named(data, cause):
    with pytest.raises(pk.InputError, match=cause):
        pk.problem("lasso", data(), tensor(Y), 0.1)
