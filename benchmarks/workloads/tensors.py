"""Tensors against arrays, implicit gradients against unrolling, and a GPU if there is one."""

import functools
import importlib.util
import math
import shutil

import numpy as np

from benchmarks.datasets import Regression, correlated, largest_lam, mnist
from benchmarks.workload import Solver, Workload, iterations, ours, tolerances
from benchmarks.workloads import lasso


def in_product(name, run, settings, **more):
    """A rival that needs torch, which only the product's environment has."""
    return Solver(name, run, settings, "rival", **more)


def wide_lasso(share=0.05):
    X, y = correlated(500, 2000, 40)
    return Regression(X, y, share * largest_lam(X, y))


def as_tensors(data):
    import torch

    X, y = (torch.as_tensor(array) for array in data[:2])
    return data._replace(X=X, y=y)


def beside_torch(data):
    """The arrays, in a process that has loaded torch as the one with tensors has."""
    tensors = as_tensors(data)
    return data._replace(X=tensors.X.numpy(), y=tensors.y.numpy())


def momenta():
    a = 1.0
    while True:
        a, previous = (1 + math.sqrt(1 + 4 * a * a)) / 2, a
        yield (previous - 1) / a


def fista_loop(gradient, x, X, curvature, lam, count, restart=False):
    """FISTA as one writes it by hand, at the step 1/L from a few power iterations."""
    import torch

    with torch.no_grad():
        v = torch.ones_like(X[0])
        for _ in range(20):
            v = (X @ (v / v.norm())) @ X
        step = len(X) / (1.02 * curvature * v.norm().item())
    ahead, weights = x, momenta()
    for _ in range(count):
        v = ahead - step * gradient(ahead)
        x, previous = v - v.clamp(-step * lam, step * lam), x
        if restart and ((ahead - x) * (x - previous)).sum() > 0:
            weights = momenta()
        ahead = x + next(weights) * (x - previous)
    return x


def gradients_through(solve):
    """A run that returns the gradient of ½‖x‖² at the solution, for y and then lam."""

    def run(data, setting):
        import torch

        X, y = torch.from_numpy(data.X), torch.tensor(data.y, requires_grad=True)
        lam = torch.tensor(data.lam, dtype=torch.float64, requires_grad=True)
        by_y, by_lam = torch.autograd.grad(solve(X, y, lam, setting).square().sum() / 2, (y, lam))
        return by_y.numpy(), by_lam.item()

    return run


def implicit(X, y, lam, tol):
    import proxkit as pk

    return pk.solve(pk.problem("lasso", X, y, lam), tol=tol).x


def unrolled(X, y, lam, count, restart=False):
    def gradient(w):
        return (X @ w - y) @ X / len(y)

    return fista_loop(gradient, X.new_zeros(X.shape[1]), X, 1.0, lam, count, restart)


def exact_gradients(data):
    """From the optimality conditions on the support, which are checked here."""
    X, y, lam = data
    signs = np.sign(lasso.proxkit(data, 1e-13))
    active, signs = X[:, signs != 0], signs[signs != 0]
    gram = active.T @ active / len(y)
    w = np.linalg.solve(gram, active.T @ y / len(y) - lam * signs)
    assert np.all(w * signs > 0)
    assert np.abs((y - active @ w) @ X).max() <= lam * len(y) * (1 + 1e-9)
    pulled = np.linalg.solve(gram, w)
    return active @ pulled / len(y), -pulled @ signs


def gradient_error(data, answer):
    """The larger relative error of the two gradients."""
    pairs = zip(answer, exact_gradients(data), strict=True)
    return max(np.linalg.norm(found - exact) / np.linalg.norm(exact) for found, exact in pairs)


def digits():
    X, labels = mnist("train")
    return Regression(X.astype(np.float32), labels.astype(np.int64), 1e-4)


def on_gpu(data):
    return data._replace(X=as_tensors(data).X.cuda(), y=as_tensors(data).y.cuda())


def multinomial(data, tol):
    import proxkit as pk
    from proxkit.arrays import to_numpy

    return to_numpy(pk.solve(pk.problem("sparse_multinomial", *data), tol=tol).x)


def multinomial_loop(data, count):
    import torch

    X, one_hot = data.X, torch.nn.functional.one_hot(data.y).to(data.X)

    def gradient(B):
        return X.T @ ((X @ B).softmax(dim=1) - one_hot) / len(X)

    start = X.new_zeros(X.shape[1], one_hot.shape[1])
    return fista_loop(gradient, start, X, 0.5, data.lam, count).cpu().numpy()


def multinomial_value(data, B):
    from scipy.special import logsumexp

    z = (data.X @ B).astype(float)
    losses = logsumexp(z, axis=1) - z[np.arange(len(z)), data.y]
    return losses.mean() + data.lam * np.abs(B).sum(dtype=float)


def has_gpu():
    if not (shutil.which("nvidia-smi") and importlib.util.find_spec("torch")):
        return False  # without the wait for torch to load
    import torch

    return torch.cuda.is_available()


LADDER = iterations(100, 20_000, 1.15)

WORKLOADS = [
    Workload(
        "cpu",
        "Lasso on CPU tensors against arrays, 500 × 2000",
        0.9,
        wide_lasso,
        [
            ours(lasso.proxkit, layouts=(as_tensors,)),
            in_product("proxkit on arrays", lasso.proxkit, tolerances(), layouts=(beside_torch,)),
        ],
        lambda data, w: lasso.objective(data, np.asarray(w)),
        lasso.at_zero,
        ("proxkit on arrays", 1e-13),
    ),
    Workload(
        "gradient",
        "Gradient of a Lasso solution for y and lam, 500 × 2000, to 1e-6",
        10,
        wide_lasso,
        [
            ours(gradients_through(implicit)),
            in_product("unrolled FISTA", gradients_through(unrolled), LADDER),
            in_product(
                "unrolled FISTA with restart",
                gradients_through(functools.partial(unrolled, restart=True)),
                LADDER,
            ),
        ],
        gradient_error,
        lambda data: 1.0,
        ("unrolled FISTA with restart", 2000),
        accuracy=1e-6,
    ),
]

if has_gpu():
    WORKLOADS.append(
        Workload(
            "gpu",
            "Sparse multinomial regression on all of MNIST, float32, on a GPU, to 1e-4",
            2,
            digits,
            [
                ours(multinomial, tolerances(1, 5), layouts=(on_gpu,)),
                ours(multinomial, tolerances(1, 5), name="proxkit on the CPU"),
                in_product("torch FISTA loop", multinomial_loop, LADDER, layouts=(on_gpu,)),
            ],
            multinomial_value,
            lambda data: math.log(10),
            ("torch FISTA loop", 50_000),
            accuracy=1e-4,
            patience=60,
        )
    )
