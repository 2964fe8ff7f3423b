"""Problems and user-written terms that the tests of the methods share."""

import itertools

import numpy as np

import proxkit as pk

COMPOSITE = ["ista", "ista_backtracking", "fista", "panoc", "proximal_point", "saga", "svrg"]
SMOOTH = ["gradient_descent", "projected_gradient", "lbfgs"]
# These two need not reach a tight tolerance.
SLOW = ["subgradient", "stochastic_prox"]


def regression(rows=30, columns=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    return X, X[:, :3] @ [2.0, -1.0, 0.5] + 0.3 * rng.standard_normal(rows)


def soft(v, threshold):
    return np.sign(v) * np.maximum(np.abs(v) - threshold, 0)


def states(problem, algorithm, count, **options):
    return list(itertools.islice(pk.iterate(problem, algorithm, **options), count))


def iterates(problem, algorithm, count, **options):
    return np.array([state.x for state in states(problem, algorithm, count, **options)])


class Smooth:
    def __init__(self, value, gradient):
        self.value, self.gradient = value, gradient


class PlainL1:
    """A user's penalty, with no capability at all."""

    def __init__(self, lam):
        self.lam = lam

    def value(self, x):
        return self.lam * np.abs(x).sum()

    def prox(self, v, step):
        return soft(v, step * self.lam)
