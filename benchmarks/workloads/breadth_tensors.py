"""CPU tensors against arrays, gradients of solutions, and the proximal optimizer."""

import functools
import itertools

import numpy as np

from benchmarks.breadth import at_sizes, design
from benchmarks.datasets import Regression, largest_lam
from benchmarks.workload import iterations, ours, tolerances
from benchmarks.workloads import tensors


def regression(rng, shape):
    X = design(rng, *shape)
    y = X[:, : shape[1] // 10 + 2] @ rng.standard_normal(shape[1] // 10 + 2)
    y += 0.5 * y.std() * rng.standard_normal(len(y))
    return Regression(X, y, rng.uniform(0.03, 0.1) * largest_lam(X, y))


def labels(rng, shape):
    X, y, _ = regression(rng, shape)
    return Regression(X, np.sign(y), rng.uniform(0.03, 0.1) * largest_lam(X, np.sign(y) / 2))


def image(rng, shape):
    steps = np.kron(rng.standard_normal((4, 4)), np.ones((shape[0] // 4, shape[1] // 4)))
    return steps + 0.3 * rng.standard_normal(shape), rng.uniform(0.1, 0.3)


def in_tensors(data):
    import torch

    return [torch.from_numpy(part) if isinstance(part, np.ndarray) else part for part in data]


def against_arrays(name, title, load, shapes, algorithm="auto"):
    """A named problem on tensors that share the arrays' memory."""

    def run(data, tol):
        import proxkit as pk

        return pk.solve(pk.problem(name, *data), algorithm, tol=tol).x

    def value(data, x=None):
        import proxkit as pk

        problem = pk.problem(name, *data)
        return problem.value(
            np.zeros(problem.shape or data[0].shape[1]) if x is None else np.asarray(x)
        )

    return at_sizes(
        f"{name}_{algorithm}",
        "{}, {} × {}".format(title, *shapes[1]),
        load,
        shapes,
        solvers=[
            ours(run, [1e-8], layouts=(in_tensors,)),
            tensors.in_product("on arrays", run, [1e-8]),
        ],
        objective=value,
        start=value,
        reference=("on arrays", 1e-11),
        target=0.9,
        group="CPU tensors against arrays",
    )


def network(rng, widths):
    """A batch, and the layers of a network that is to fit it."""
    layers = [rng.standard_normal((b, a)) / a**0.5 for a, b in itertools.pairwise(widths)]
    arrays = rng.standard_normal((32, widths[0])), rng.standard_normal((32, widths[-1])), *layers
    return [array.astype(np.float32) for array in arrays]


RATE, LAM, STEPS = 0.05, 1e-3, 20


def training(make_step, data, _):
    import torch

    X, y, *layers = map(torch.from_numpy, data)
    layers = [layer.clone().requires_grad_() for layer in layers]
    step = make_step(layers)
    for _ in range(STEPS):
        z = X
        for layer in layers:
            z, layer.grad = torch.tanh(z @ layer.T), None
        (z - y).square().mean().backward()
        step()
    return [layer.detach().numpy() for layer in layers]


def with_optimizer(layers):
    from proxkit.torch import ProxOptimizer

    return ProxOptimizer(layers, lr=RATE, prox=("l1", {"lam": LAM})).step


def by_hand(layers):
    import torch

    base = torch.optim.SGD(layers, lr=RATE)

    def step():
        base.step()
        with torch.no_grad():
            for layer in layers:
                layer.copy_(torch.nn.functional.softshrink(layer, RATE * LAM))

    return step


def training_value(data, layers):
    z = data[0].astype(float)
    for layer in layers:
        z = np.tanh(z @ layer.T)
    return np.mean((z - data[1]) ** 2) + LAM * sum(abs(w).sum(dtype=float) for w in layers)


SHAPES = (50, 20), (300, 600), (1000, 1800)
RESTARTED = tensors.gradients_through(functools.partial(tensors.unrolled, restart=True))

WORKLOADS = [
    *against_arrays("lasso", "Lasso", regression, SHAPES),
    *against_arrays("lasso", "Lasso by FISTA", regression, SHAPES, "fista"),
    *against_arrays("sparse_logistic", "Sparse logistic regression", labels, SHAPES),
    *against_arrays("tv_denoise", "Total variation", image, ((8, 8), (24, 24), (76, 76))),
    *at_sizes(
        "gradient",
        "Gradient of a Lasso solution for y and lam, 300 × 600, to 1e-6",
        regression,
        SHAPES,
        solvers=[
            ours(tensors.gradients_through(tensors.implicit), tolerances(4)),
            tensors.in_product("unrolled FISTA", RESTARTED, iterations(20, 5000, 1.3)),
        ],
        objective=tensors.gradient_error,
        start=lambda data: 1.0,
        reference=("unrolled FISTA", 1000),
        accuracy=1e-6,
        group="Torch",
    ),
    *at_sizes(
        "optimizer",
        f"{STEPS} steps of SGD with an ℓ1 prox, layers of 200, 200, 200 and 10",
        network,
        ((20, 20, 20, 10), (200, 200, 200, 10), (640, 640, 640, 10)),
        solvers=[
            ours(functools.partial(training, with_optimizer), [None]),
            tensors.in_product("SGD and softshrink", functools.partial(training, by_hand), [None]),
        ],
        objective=training_value,
        start=lambda data: training_value(data, data[2:]),
        reference=("SGD and softshrink", None),
        accuracy=1e-4,
        group="Torch",
    ),
]
