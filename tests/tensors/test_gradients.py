"""Gradients of solutions, against differences of whole solves and against closed forms."""

import attrs
import numpy as np
import pytest
import scipy.sparse

import proxkit as pk
from conformance.test_built_ins import SAMPLES
from tensors.samples import LABELS, PROBLEMS, TERMS, X, Y, term_problem

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def tracked(value, dtype=torch.float64):
    return torch.tensor(np.array(value), dtype=dtype, requires_grad=True)


def data():
    return torch.tensor(X), torch.tensor(Y)


def lasso_slope(lam):
    """d(Σ x)/d lam, from the optimality conditions on the support."""
    signs = np.sign(pk.solve(pk.problem("lasso", X, Y, lam)).x)
    active = X[:, signs != 0]
    return -np.linalg.solve(active.T @ active / len(Y), signs[signs != 0]).sum()


def assert_matches_differences(build, arguments, tol=1e-12, h=1e-4, accuracy=2e-3):
    """Check the gradient for each float argument along one direction."""
    rng = np.random.default_rng(3)
    places = [i for i, a in enumerate(arguments) if np.asarray(a).dtype == float]
    given = [tracked(a) if i in places else a for i, a in enumerate(arguments)]
    x = pk.solve(build(given), tol=tol).x
    weights = rng.standard_normal(x.shape)
    gradients = torch.autograd.grad(x, [given[i] for i in places], torch.tensor(weights).to(x))
    for place, gradient in zip(places, gradients, strict=True):
        value = np.asarray(arguments[place])
        # In proportion to each entry, and to its size, so that order and symmetry survive.
        direction = np.nan_to_num(value, posinf=0) * (1 + np.tanh(abs(value)))

        def solved(step, place=place, value=value, direction=direction):
            moved = [*arguments[:place], (value + step * direction)[()], *arguments[place + 1 :]]
            return np.vdot(weights, pk.solve(build(moved), tol=tol).x)

        expected = (solved(h) - solved(-h)) / (2 * h)
        found = np.vdot(gradient.numpy(), direction)
        assert found == pytest.approx(expected, rel=accuracy, abs=accuracy), place


@pytest.mark.parametrize("name", ["lasso", "ridge", "sparse_logistic"])
def test_gradcheck_for_lam_y_and_x(name):
    def solution(lam, X, y=Y[:10] > 0):
        return pk.solve(pk.problem(name, X, y, lam, intercept=True), tol=1e-13).x

    inputs = tracked(0.08), tracked(X[:10, :3]), tracked(Y[:10])
    assert torch.autograd.gradcheck(solution, inputs[: 2 if name == "sparse_logistic" else 3])


FIXED = {"hinge": (1,)}  # labels have no room to move


@pytest.mark.parametrize(
    ("kind", "name", "number"), [term for term in TERMS if term[0] in ("objective", "prox")]
)
def test_every_parameter_of_every_term(kind, name, number):
    given = SAMPLES[kind][name][number][0]
    arguments = [a.astype(float) if getattr(a, "dtype", 0) == np.float32 else a for a in given]
    free = [
        i
        for i, a in enumerate(arguments)
        if isinstance(a, float | np.ndarray | list) and i not in FIXED.get(name, ())
        if not (isinstance(a, list) and isinstance(a[0], list))
    ]

    def build(values):
        changed = dict(zip(free, values[1:], strict=True))
        given = [changed.get(i, a) for i, a in enumerate(arguments)]
        fit, term = term_problem(kind, name, number, lambda a: a, given)[0].terms
        return pk.Problem(pk.scale(fit, values[0]), term)

    assert_matches_differences(build, [4.0, *(arguments[i] for i in free)])


SEVERAL = {"convex_clustering", "fused_projection", "quantile_regression", "robust_pca"}
SEVERAL |= {"simplex_linf", "svm", "tv_denoise"}


@pytest.mark.parametrize("name", pk.names("problem"))
def test_every_named_problem_gives_gradients_or_refuses(name):
    arguments = PROBLEMS[name]
    if name not in SEVERAL:
        count = 3 if name == "group_lasso" else len(arguments)
        build = lambda given: pk.problem(name, *given, *arguments[count:])  # noqa: E731
        return assert_matches_differences(build, arguments[:count])
    for place, value in enumerate(arguments):
        if np.asarray(value).dtype == float:
            with pytest.raises(pk.InputError, match="requires gradients"):
                pk.solve(
                    pk.problem(name, *arguments[:place], tracked(value), *arguments[place + 1 :])
                )
    return None


def test_every_direction_of_a_symmetric_matrix_and_of_weights_at_zero():
    def quadratic(A, b):
        return pk.solve(pk.Problem(pk.objective("quadratic", A, b), pk.prox("zero")), tol=1e-14).x

    A, b = tracked(np.eye(3) + 0.2), tracked(Y[:3])
    found = torch.autograd.grad(quadratic(A, b)[0], A)
    expected = torch.autograd.grad(torch.linalg.solve((A + A.T) / 2, -b)[0], A)
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=1e-6)

    shares, (A, b) = tracked(LABELS), data()
    x = pk.solve(pk.problem("ridge", X, Y, 0.1, sample_weight=shares), tol=1e-14).x
    weighted = A.T * shares / shares.sum()
    exact = torch.linalg.solve(weighted @ A + 0.1 * torch.eye(5).double(), weighted @ b)
    found, expected = (torch.autograd.grad(z.sum(), shares) for z in (x, exact))
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=1e-6)


@attrs.frozen
class InTorch:
    lam: float

    def value(self, x):
        return self.lam * x.abs().sum()

    def prox(self, v, step):
        return torch.sign(v) * torch.relu(v.abs() - step * self.lam)


@attrs.frozen
class InNumpy:
    lam: float

    def value(self, x):
        return self.lam * np.abs(x).sum()

    def prox(self, v, step):
        return np.sign(v) * np.maximum(np.abs(v) - step * self.lam, 0)


class CutsTheGraph(InTorch):
    def prox(self, v, step):
        kept = v.detach().clamp(-step * self.lam.item(), step * self.lam.item())
        return v - kept


def in_a_closure(lam):
    class Penalty:
        value, prox = InTorch(lam).value, staticmethod(lambda v, step: InTorch(lam).prox(v, step))

    return Penalty()


class InAModule(torch.nn.Module):
    value, prox = InTorch.value, InTorch.prox

    def __init__(self, lam):
        super().__init__()
        self.lam = lam


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
@pytest.mark.parametrize("penalty", [InTorch, InNumpy, CutsTheGraph, in_a_closure, InAModule])
def test_a_users_prox(penalty, dtype):
    root = tracked(0.5, dtype)
    fit = pk.objective("least_squares", *(part.to(dtype) for part in data()))
    x = pk.solve(pk.Problem(fit, penalty(root**2))).x
    assert x.dtype == dtype
    (slope,) = torch.autograd.grad(x.sum(), root)
    assert slope.item() == pytest.approx(
        lasso_slope(0.25), rel=1e-6 if dtype.itemsize == 8 else 1e-3
    )


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_tensors_in_a_torch_objectives_closure(dtype):
    A, b, lam = tracked(X, dtype), tracked(Y, dtype), tracked(0.2, dtype)
    fit = pk.objective("torch", lambda w: (A @ w - b).square().mean() / 2)
    found = pk.solve(pk.Problem(fit, pk.prox("l1", lam), shape=5), x0=torch.zeros(5, dtype=dtype)).x
    expected = pk.solve(pk.problem("lasso", A, b, lam)).x
    found, expected = (
        torch.autograd.grad(x.square().sum(), (A, b, lam)) for x in (found, expected)
    )
    torch.testing.assert_close(found, expected, atol=1e-2 if dtype.itemsize == 4 else 1e-5, rtol=0)


def test_sparse_data_and_merged_penalties():
    def build(given):
        fit = pk.objective("least_squares", scipy.sparse.csr_array(X), given[0])
        penalties = pk.prox("l1", given[1], np.arange(1.0, 6)), pk.prox("nonnegative")
        return pk.Problem(fit, *penalties, pk.prox("squared_l2", given[1]))

    assert_matches_differences(build, [Y, 0.05])


def test_the_calculus_rules():
    def build(given):
        penalty = pk.calculus.of_singular_values(pk.prox("elastic_net", given[1]))
        fit = pk.scale(pk.objective("squared_distance", given[0]), given[2])
        return pk.Problem(fit, pk.scale(penalty, given[1]))

    assert_matches_differences(build, [X[:4, :3], 0.9, 2.0])


def test_a_parameter_too_large_for_differences_is_refused():
    weights = tracked(np.ones(20_001))
    fit = pk.objective("squared_distance", torch.full((20_001, 1), 3.0, dtype=torch.float64))
    with pytest.raises(pk.InputError, match="at most 20000 entries"):
        pk.solve(pk.Problem(fit, pk.prox("group_l2", 0.5, weights=weights))).x.sum().backward()


def test_an_infinite_weight_has_no_gradient_and_spoils_none():
    lam, weights = tracked(0.2), tracked([np.inf, 1, 1, 0, 1])
    x = pk.solve(pk.problem("lasso", *data(), lam, weights)).x
    by_lam, by_weights = torch.autograd.grad(x.square().sum(), (lam, weights))
    assert by_weights[0] == 0
    assert 0.2 * by_lam.item() == pytest.approx(by_weights[[1, 2, 4]].sum().item())


def test_a_path_has_gradients_at_each_point():
    lams = tracked([0.1, 0.6])
    (slopes,) = torch.autograd.grad(pk.path(pk.problem("lasso", X, Y, 1), lams).x.sum(), lams)
    np.testing.assert_allclose(slopes, [lasso_slope(0.1), lasso_slope(0.6)])


def test_the_graph_does_not_grow_with_the_iterations():
    def saved(**limits):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), id):
            result = pk.solve(pk.problem("lasso", tracked(X), Y, 0.2), "ista", tol=0, **limits)
        return result.iterations, sizes

    (few, short), (many, long) = saved(max_iter=3), saved(max_iter=60)
    assert (few, many) == (3, 60)
    assert short == long


def test_a_problem_follows_its_parameters_as_they_are_trained():
    lam = tracked(0.2)
    problem = pk.problem("lasso", *data(), lam, np.ones(5))
    pk.solve(problem).x.sum().backward()
    with torch.no_grad():
        lam.fill_(0.7)
        assert not pk.solve(problem).x.requires_grad
    np.testing.assert_allclose(pk.solve(problem).x.detach(), pk.solve(problem.with_lam(0.7)).x)
    stale = pk.solve(problem).x
    with torch.no_grad():
        lam.fill_(-1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        stale.sum().backward()
    with pytest.raises(pk.InputError, match="lam must be nonnegative"):
        pk.solve(problem)


def second_derivative(problem, lam):
    (slope,) = torch.autograd.grad(pk.solve(problem).x.sum(), lam, create_graph=True)
    return slope + lam


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        (lambda p, lam: pk.solve(p, "ista", tol=0, max_iter=2).x.sum(), "ended unconverged"),
        (lambda p, lam: pk.solve(p).dual.sum() + lam, "Only a result's `x`"),
        (lambda p, lam: next(pk.iterate(p)).x.sum() + lam, "An iterate has no gradient"),
        (lambda p, lam: (pk.solve(p).x * torch.nan).sum(), "NaN"),
        (second_derivative, "first derivatives only"),
        (lambda p, lam: pk.solve(pk.Problem(*p.terms, pk.prox("simplex"))), "no single prox"),
        (lambda p, lam: pk.solve(pk.Problem(p.terms[0], pk.lmo("lp_ball", 3, lam))), "single prox"),
        (lambda p, lam: pk.objective("logistic", X, lam * torch.tensor(Y).sign()), "cannot give"),
    ],
)
def test_a_gradient_that_cannot_be_given_is_refused(loss, cause):
    lam = tracked(0.2)
    with pytest.raises(pk.InputError, match=cause):
        loss(pk.problem("lasso", *data(), lam), lam).backward()


def test_a_solution_that_is_not_unique_has_gradients_only_for_what_is():
    y, twice = tracked(Y), torch.tensor(X[:, [0, 0, 2]])
    x = pk.solve(pk.problem("lasso", twice, y, 0.1), "fista", tol=1e-13).x
    (found,) = torch.autograd.grad(x[0] + x[1], y, retain_graph=True)
    np.testing.assert_allclose(found, np.linalg.pinv(X[:, [0, 2]])[0], atol=1e-8)
    with pytest.raises(pk.InputError, match="not unique"):
        x[0].backward()


@pytest.mark.parametrize(("kind", "name", "number"), [term for term in TERMS if term[0] == "prox"])
def test_a_prox_called_directly_has_the_right_gradient_or_refuses(kind, name, number):
    problem, term = term_problem(kind, name, number, np.asarray)
    v = problem.terms[0].y
    direction, weights = np.random.default_rng(4).standard_normal((2, *v.shape))
    change = (term.prox(v + 1e-6 * direction, 0.3) - term.prox(v - 1e-6 * direction, 0.3)) / 2e-6
    try:
        (gradient,) = torch.autograd.grad(term.prox(v := tracked(v), 0.3), v, torch.tensor(weights))
    except pk.InputError as error:
        assert "cannot give them" in str(error)
    else:
        assert np.vdot(gradient.numpy(), direction) == pytest.approx(
            np.vdot(weights, change), abs=1e-6
        )
