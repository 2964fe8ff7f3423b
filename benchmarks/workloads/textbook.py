"""A penalised fit in plain NumPy, and the loops that a user writes where no library has one."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

WORKLOADS = ()


class Fit(NamedTuple):
    """A mean loss on X w, plus a penalty or a set of this size. `squared_l2` counts as smooth."""

    X: Any
    y: Any
    loss: str
    penalty: str
    size: float

    def origin(self):
        return self.prox(np.zeros(self.X.shape[1]), 1.0)

    def value(self, w, z=None):
        z = self.X @ w if z is None else z
        ridge = self.size / 2 * (w @ w) if self.penalty == "squared_l2" else 0.0
        if self.loss == "logistic":
            return np.logaddexp(0, -self.y * z).sum() / len(z) + ridge
        residual = z - self.y
        return residual @ residual / (2 * len(z)) + ridge

    def gradient(self, w, z=None):
        z = self.X @ w if z is None else z
        slopes = -self.y * expit(-self.y * z) if self.loss == "logistic" else z - self.y
        gradient = slopes @ self.X / len(z)
        return gradient + self.size * w if self.penalty == "squared_l2" else gradient

    def smooth(self, w):
        z = self.X @ w
        return self.value(w, z), self.gradient(w, z)

    def prox(self, v, step):
        match self.penalty:
            case "l1":
                return v - v.clip(-step * self.size, step * self.size)
            case "box":
                return v.clip(-self.size, self.size)
            case "nonnegative":
                return np.maximum(v, 0)
            case "simplex":
                return _onto_simplex(v, 1.0)
            case "l1_ball" if np.abs(v).sum() > self.size:
                return np.sign(v) * _onto_simplex(np.abs(v), self.size)
        return v

    def total(self, w):
        if self.penalty == "l1":
            return self.value(w) + self.size * np.abs(w).sum()
        return self.value(w) if np.abs(w - self.prox(w, 1.0)).max() <= 1e-10 else np.inf

    def lipschitz(self, steps=8):
        """By the power method, with a margin."""
        v = np.ones(self.X.shape[1])
        for _ in range(steps):
            v = self.X @ (v / np.linalg.norm(v)) @ self.X
        return 1.05 * np.linalg.norm(v) / len(self.y) / (4 if self.loss == "logistic" else 1)


def _onto_simplex(v, radius):
    levels = (np.cumsum(np.sort(v)[::-1]) - radius) / np.arange(1, len(v) + 1)
    return np.maximum(v - levels.max(), 0)


def _fista(gradient, prox, x, step, count, tol):
    """With restart, until a move is `tol` times the first."""
    ahead, k, first = x, 0, None
    for _ in range(count):
        x, before = prox(ahead - step * gradient(ahead), step), x
        move = ahead - x
        first = move @ move if first is None else first
        if move @ move <= tol**2 * first:
            break
        k = 1 if move @ (x - before) > 0 else k + 1
        ahead = x + (k - 1) / (k + 2) * (x - before)
    return x


def minimiser(data):
    step = 1 / (data.lipschitz(30) + data.size * (data.penalty == "squared_l2"))
    return _fista(data.gradient, data.prox, data.origin(), step, 20_000, 1e-9)


def proximal_point(data, count):
    """Steps that grow fourfold, each solved roughly by FISTA."""
    x, bound = data.origin(), data.lipschitz()
    for k in range(count):

        def gradient(w, centre=x, pull=bound / 4**k):
            return data.gradient(w) + pull * (w - centre)

        x = _fista(gradient, data.prox, x, 1 / (bound + bound / 4**k), 500, 0.1)
    return x


def subgradient(data, count):
    """The best iterate, with steps that fall from 1.9 / L to zero."""
    x, first = data.origin(), 1.9 / data.lipschitz()
    best, lowest = x, np.inf
    for k in range(count):
        value, gradient = data.smooth(x)
        value += data.size * np.abs(x).sum()
        if value < lowest:
            best, lowest = x, value
        x = x - first * (1 - k / count) ** 2 * (gradient + data.size * np.sign(x))
    return best


def _two_loop(pairs, q):
    alphas = []
    for s, y, bend in reversed(pairs):
        alphas.append(s @ q / bend)
        q = q - alphas[-1] * y
    if pairs:
        q = q * (pairs[-1][2] / (pairs[-1][1] @ pairs[-1][1]))
    for (s, y, bend), alpha in zip(pairs, reversed(alphas), strict=True):
        q = q + (alpha - y @ q / bend) * s
    return q


def panoc(data, count):
    """For the ℓ1 penalty, with a step of 0.95 / L and a memory of ten."""
    step, pairs = 0.95 / data.lipschitz(), []

    def envelope(x):
        value, gradient = data.smooth(x)
        after = data.prox(x - step * gradient, step)
        r = x - after
        return value + r @ (r / (2 * step) - gradient) + data.size * np.abs(after).sum(), r

    x = data.origin()
    value, r = envelope(x)
    for _ in range(count):
        direction, target = _two_loop(pairs, r), value - 0.0125 / step * (r @ r)
        for blend in (*(0.5**k for k in range(10)), 0):
            trial = x - blend * direction - (1 - blend) * r
            value, residual = envelope(trial)
            if value <= target:
                break
        s, y = trial - x, residual - r
        if (bend := s @ y) > 0:
            pairs = [*pairs[-9:], (s, y, bend)]
        x, r = trial, residual
    return x - r


def frank_wolfe(data, count, pairwise):
    """Least squares in the ℓ1 ball, by away or pairwise steps with an exact line search."""
    size = data.X.shape[1]
    weights = np.zeros(2 * size + 1)  # of radius · eᵢ, of their opposites, and of the origin
    weights[-1], gradient = 1.0, data.gradient(np.zeros(size))
    for _ in range(count):
        scores = data.size * np.concatenate([gradient, -gradient, [0.0]])
        best, worst = scores.argmin(), np.where(weights > 0, scores, -np.inf).argmax()
        change, limit = np.zeros(len(weights)), weights[worst]
        if pairwise:
            change[best] += 1
            change[worst] -= 1
        elif limit < 1 and scores[best] + scores[worst] > 2 * (weights @ scores):
            change[worst] = -1
            change, limit = change + weights, limit / (1 - limit)
        else:
            change[best] = 1
            change, limit = change - weights, 1.0
        image = data.X @ (data.size * (change[:size] - change[size:-1]))
        step = min(-(scores @ change) * len(image) / (image @ image + 1e-300), limit)
        weights += step * change
        weights[weights < 1e-15] = 0
        gradient = gradient + step / len(image) * (image @ data.X)
    return data.size * (weights[:size] - weights[size:-1])
