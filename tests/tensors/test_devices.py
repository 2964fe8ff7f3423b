"""Data on a device stays there. `array-api-strict` has devices that need no hardware."""

import numpy as np
import pytest

import proxkit as pk
from proxkit.registry import registry
from tensors.samples import LABELS, PROBLEMS, X, Y, converted

strict = pytest.importorskip("array_api_strict")
torch = pytest.importorskip("torch")

DEVICE = strict.Device("device1")
HOST_ONLY = {
    "coordinate_descent",
    "covariance_descent",
    "dual_coordinate",
    "eigen_trust_region",
    "fusion_admm",
    "interior_point",
    "prox_newton",
    "saga",
    "stochastic_prox",
    "svrg",
    "working_set",
}
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def placed(array):
    return strict.asarray(array, device=DEVICE)


def fetched(array):
    assert array.device == DEVICE
    return np.from_dlpack(array, device="cpu")


@pytest.fixture
def traffic(monkeypatch):
    """The size of each array that leaves the device, where a single number counts as 1."""
    sizes, kind = [], type(placed([0.0]))
    for name in ("__dlpack__", "__float__", "__bool__", "__int__", "__index__"):
        original = getattr(kind, name)

        def spy(self, *args, original=original, **options):
            sizes.append(self.size)
            return original(self, *args, **options)

        monkeypatch.setattr(kind, name, spy)
    return sizes


FITS = {
    "lasso": lambda c: pk.problem("lasso", c(X), c(Y), 0.05),
    "weighted": lambda c: pk.problem("lasso", c(X), c(Y), 0.05, np.arange(1.0, 6)),
    "elastic_net": lambda c: pk.problem("elastic_net", c(X), c(Y), 0.05, 0.5),
    "logistic": lambda c: pk.problem("sparse_logistic", c(X), Y > 0, 0.01),
    "multinomial": lambda c: pk.problem("sparse_multinomial", c(X), LABELS, 0.01),
    "huber": lambda c: pk.problem("huber_regression", c(X), c(Y), 0.3, 0.01),
}


@pytest.mark.parametrize("name", FITS)
def test_only_single_numbers_leave_and_only_at_checks(name, traffic):
    problem, reads = FITS[name](placed), {}
    traffic.clear()
    result = pk.solve(
        problem, tol=1e-6, callback=lambda s: reads.update({s.iteration: len(traffic)})
    )
    assert (result.algorithm, result.converged) == ("fista", True)
    assert set(traffic) == {1}
    checked = {record.iteration for record in result.history}
    quiet = [k for k in range(2, result.iterations) if not {k - 1, k} & checked]
    assert len(quiet) > result.iterations / 4
    assert all(reads[k] == reads[k - 1] for k in quiet)
    np.testing.assert_allclose(fetched(result.x), pk.solve(FITS[name](np.asarray)).x, atol=5e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_with_an_intercept_nothing_larger_than_the_variable_leaves(dtype, traffic):
    data = X.astype(dtype), Y.astype(dtype)
    result = pk.solve(pk.problem("lasso", *map(placed, data), 0.05, intercept=True))
    assert result.converged
    assert max(traffic) <= 6
    expected = pk.solve(pk.problem("lasso", *data, 0.05, intercept=True)).x
    assert fetched(result.x).dtype == dtype
    np.testing.assert_allclose(fetched(result.x), expected, atol=5e-3)


@pytest.mark.parametrize("name", pk.names("problem"))
def test_every_named_problem_is_solved_on_its_device(name):
    arguments = [placed(a) if getattr(a, "dtype", 0) == np.float64 else a for a in PROBLEMS[name]]
    result = pk.solve(pk.problem(name, *arguments), tol=1e-5)
    expected = pk.solve(pk.problem(name, *PROBLEMS[name]))
    assert result.x.device == DEVICE
    assert result.value == pytest.approx(expected.value, rel=1e-3)


def test_the_host_algorithms_are_the_listed_ones_and_return_to_the_device():
    marked = {
        n for n in pk.names("algorithm") if hasattr(registry.load("algorithm", n), "host_only")
    }
    assert marked == HOST_ONLY
    result = pk.solve(FITS["lasso"](placed), "working_set")
    np.testing.assert_allclose(fetched(result.x), pk.solve(FITS["lasso"](np.asarray)).x)


def test_a_path_stays_on_its_device():
    lams = [0.5, 0.1]
    expected = pk.path(FITS["lasso"](np.asarray), lams).x
    for algorithm in ("auto", "working_set"):
        found = pk.path(FITS["lasso"](placed), lams, algorithm).x
        np.testing.assert_allclose(fetched(found), expected, atol=1e-3)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda there: pk.problem("lasso", placed(X), there(Y), 0.1),
        lambda there: pk.problem("lasso", X, there(Y), 0.1),
        lambda there: pk.solve(pk.problem("lasso", placed(X), placed(Y), 0.1, there(np.ones(5)))),
        lambda there: pk.solve(pk.problem("lasso", placed(X), placed(Y), 0.1), x0=there(X[0])),
        lambda there: pk.solve(pk.problem("lasso", X, Y, 0.1), x0=there(X[0])),
    ],
)
def test_mixed_devices_are_named(attempt):
    with pytest.raises(pk.InputError, match=r"Mixed devices: .*device2"):
        attempt(lambda array: strict.asarray(array, device=strict.Device("device2")))


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e6])
@pytest.mark.parametrize("loss", ["least_squares", "poisson"])
def test_stretches_undo_a_step_that_is_too_long(loss, scale):
    data = scale * X * np.geomspace(1, 10, 5)
    problem = pk.Problem(pk.objective(loss, data, Y**2), pk.prox("l1", 0.1 * scale))
    result = pk.solve(problem, "fista", stretches=True)
    values = [record.value for record in result.history]
    assert np.diff(values).max() <= 1e-12 * abs(values[0])
    assert result.value == pytest.approx(pk.solve(problem).value, rel=1e-6)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=gpu)])
def elsewhere(request, monkeypatch):
    """A GPU; or the CPU passed off as another device, so that torch does the arithmetic."""
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    return request.param


@pytest.mark.parametrize("name", pk.names("problem"))
def test_every_named_problem_in_torchs_own_arithmetic(name, elsewhere):
    arguments = converted(PROBLEMS[name], lambda array: torch.tensor(array, device=elsewhere))
    result = pk.solve(pk.problem(name, *arguments))
    assert (result.x.device.type, result.x.dtype) == (elsewhere, torch.float64)
    assert result.algorithm != "working_set"
    assert result.value == pytest.approx(pk.solve(pk.problem(name, *PROBLEMS[name])).value, 1e-6)


@pytest.mark.parametrize("penalty", ["l1", "l1_ball", "tv1d"])
def test_gradients_in_torchs_own_arithmetic(penalty, elsewhere, monkeypatch):
    def gradients(device):
        A, b, lam = (torch.tensor(a, device=device, requires_grad=True) for a in (X, Y, 0.2))
        problem = pk.Problem(pk.objective("least_squares", A, b), pk.prox(penalty, lam))
        loss = pk.solve(problem, tol=1e-13).x.square().sum()
        return [gradient.cpu() for gradient in torch.autograd.grad(loss, (A, b, lam))]

    found = gradients(elsewhere)
    monkeypatch.undo()
    torch.testing.assert_close(found, gradients("cpu"), atol=1e-5, rtol=1e-4)


@gpu
def test_a_gpu_and_the_cpu_are_not_mixed():
    with pytest.raises(pk.InputError, match="Mixed devices"):
        pk.problem("lasso", torch.tensor(X, device="cuda"), torch.tensor(Y), 0.1)
