"""The graded file on training a softmax classifier."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from proxkit.arrays import Array
from proxkit.course import Case, Exercise, File
from proxkit_problems.homeworks.common import iterates
from proxkit_problems.homeworks.proximal_methods.model import softmax_regression


def _softmax_loss(X: Array, labels: Array, B: Array) -> tuple[float, Array]:
    loss = softmax_regression(X, labels, 0.0).smooth
    return loss.value(B), loss.gradient(B)


def _train(
    X: Array, labels: Array, lam: float, method: str, count: int, **options: object
) -> Array:
    zero = np.zeros((X.shape[1], labels.max() + 1))
    return iterates(softmax_regression(X, labels, lam), method, zero, count, **options)[-1]


def _proximal_gradient(
    X: Array, labels: Array, lam: float, step: float, num_iters: int, momentum: str | None = None
) -> Array:
    if momentum is None:
        return _train(X, labels, lam, "ista", num_iters, step=step)
    return _train(X, labels, lam, "fista", num_iters, step=step, momentum=momentum)


def _stochastic(
    X: Array, labels: Array, lam: float, step: float, batch_size: int, epochs: int, seed: int
) -> Array:
    options = {"step": step, "batch_size": batch_size, "seed": seed}
    return _train(X, labels, lam, "stochastic_prox", epochs, **options)


def _sample(rng: Generator, rows: int = 12, classes: int = 3) -> tuple[Array, Array]:
    return rng.normal(size=(rows, 4)), rng.permutation(np.arange(rows) % classes)


def _models(rng: Generator) -> Iterator[Case]:
    yield Case(*_sample(rng), rng.normal(size=(4, 3)), label="three classes")
    yield Case(*_sample(rng, 5, 2), rng.normal(size=(4, 2)), label="two classes")
    yield Case(*_sample(rng, 10, 10), np.zeros((4, 10)), label="ten classes, at zero")
    yield Case(*_sample(rng), 1000 * rng.normal(size=(4, 3)), label="scores that overflow exp")


def _trainings(rng: Generator) -> Iterator[Case]:
    X, labels = _sample(rng)
    yield Case(X, labels, 0.5, 0.03, 8, label="no momentum")
    for momentum in ("simple", "beck_teboulle"):
        yield Case(X, labels, 0.5, 0.03, 3, momentum, label=f"{momentum}: the first weights")
        yield Case(*_sample(rng, 15, 5), 0.1, 0.02, 20, momentum, label=f"{momentum}: a longer run")
    yield Case(X, labels, 0.0, 0.03, 1, label="one step, with no penalty", hidden=True)


def _epochs(rng: Generator) -> Iterator[Case]:
    (X, labels), seed = _sample(rng), int(rng.integers(1000))
    yield Case(X, labels, 0.3, 0.01, 4, 1, seed, label="one epoch")
    yield Case(X, labels, 0.3, 0.01, 3, 4, seed, label="a new order each epoch")
    yield Case(X, labels, 0.3, 0.01, 5, 3, seed + 1, label="a short last batch")
    yield Case(X, labels, 0.3, 0.02, 12, 5, seed, label="one batch of all the rows")


FILE = File(
    "pm_classifier.py",
    [
        Exercise(
            "softmax_loss(X, labels, B)",
            "Return `(f(B), ∇f(B))`. The scores XB can be in the thousands, so avoid overflow.",
            12,
            _softmax_loss,
            _models,
        ),
        Exercise(
            "proximal_gradient(X, labels, lam, step, num_iters, momentum=None)",
            "From B₀ = V = 0, iteration k = 1, …, `num_iters` takes a proximal gradient step from "
            "V to get Bₖ, and sets V = Bₖ + βₖ(Bₖ − Bₖ₋₁). βₖ is 0 if `momentum` is None, "
            '(k − 1)/(k + 2) for `"simple"`, and (aₖ − 1)/aₖ₊₁ for `"beck_teboulle"`, where '
            "a₁ = 1 and aₖ₊₁ = (1 + √(1 + 4aₖ²))/2. Return the last Bₖ.",
            22,
            _proximal_gradient,
            _trainings,
        ),
        Exercise(
            "stochastic_proximal_gradient(X, labels, lam, step, batch_size, epochs, seed)",
            "Start from B = 0, and make one `rng = np.random.default_rng(seed)`. Each epoch cuts "
            "`rng.permutation(m)` into consecutive batches of `batch_size` rows; the last may be "
            "shorter. Each batch gives a proximal gradient step, with the gradient of its rows' "
            "losses multiplied by m over its length. Return the last B.",
            16,
            _stochastic,
            _epochs,
        ),
    ],
    "`X` is m × d, and `labels` holds m integers, among which each of 0, …, K − 1 occurs. B is "
    "d × K. Minimise f(B) + lam·‖B‖₁, where f is the **sum** over the rows xᵢ of "
    "−log softmax(xᵢB)[labelᵢ], and ‖B‖₁ adds up the sizes of all the entries.",
)
