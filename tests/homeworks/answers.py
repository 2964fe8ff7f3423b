"""Answers to every exercise of the four homeworks, from their statements and with NumPy alone."""

import numpy as np
from numpy.linalg import eigh, norm, solve


def soft(v, t):
    return np.sign(v) * np.maximum(abs(v) - t, 0)


def least_squares_gradient(X, Y, theta):
    return X.T @ (X @ theta - Y)


def largest_stable_step(X):
    return 2 / norm(X, 2) ** 2


def descend_least_squares(X, Y, theta0, step, num_iters):
    run = [theta0]
    for _ in range(num_iters):
        run.append(run[-1] - step * least_squares_gradient(X, Y, run[-1]))
    return run


def two_wells(x):
    s = (1 + np.tanh(1.5 * (x - 3))) / 2
    return (1 - s) * 10 * x**2 + s * ((x - 10) ** 2 / 2 + 50)


def two_wells_slope(x):
    s = (1 + np.tanh(1.5 * (x - 3))) / 2
    gap = (x - 10) ** 2 / 2 + 50 - 10 * x**2
    return 20 * x + s * (-19 * x - 10) + 3 * s * (1 - s) * gap


def descend_two_wells(x0, step, num_iters):
    for _ in range(num_iters):
        x0 = x0 - step * two_wells_slope(x0)
    return x0


def huber_sum(A, b, x):
    r = A @ x - b
    return np.where(abs(r) <= 1, r**2 / 2, abs(r) - 0.5).sum(), A.T @ np.clip(r, -1, 1)


def descend_sinking(c, x0, step, num_iters):
    for _ in range(num_iters):
        x0 = x0 + step * c / max(c @ x0 + 1, 1)
    r = c @ x0 + 1
    return x0, 2 - r if r <= 1 else 1 - np.log(r)


def subgradient_sum_largest(x, k):
    return np.isin(np.arange(len(x)), np.argsort(x)[-k:]).astype(float)


def subgradient_linf(x):
    top = abs(x) == abs(x).max()
    return np.sign(x) * top / top.sum()


def subgradient_nuclear(X):
    U, _, Vt = np.linalg.svd(X, full_matrices=False)
    return U @ Vt


def prox_nonnegative_l1(v, t):
    return np.maximum(v - t, 0)


def prox_l2(v, t):
    return v * (1 - t / max(norm(v), t))


def prox_two_blocks(v, split, t):
    return np.concatenate([prox_l2(v[:split], t), prox_l2(v[split:], t)])


def projected_gradient(A, b, lower, upper, x0, step, num_iters):
    for _ in range(num_iters):
        x0 = np.clip(x0 - step * (A @ x0 + b), lower, upper)
    return x0


def lipschitz_constant(Z, h):
    return 2 * norm(Z, 2) ** 2 / len(h)


def zeroing_lam(Z, h):
    return 2 * abs(Z.T @ h).max() / len(h)


def ista_backtracking(Z, h, lam, L0, eta, num_iters):
    def f(u):
        return np.mean((h - Z @ u) ** 2)

    u, L = np.zeros(Z.shape[1]), L0
    objectives, Ls = [f(u)], []
    for _ in range(num_iters):
        g = 2 * Z.T @ (Z @ u - h) / len(h)
        while f(p := soft(u - g / L, lam / L)) > f(u) + g @ (p - u) + L / 2 * norm(p - u) ** 2:
            L *= eta
        u = p
        objectives.append(f(u) + lam * abs(u).sum())
        Ls.append(L)
    return {"u": u, "objectives": objectives, "L": Ls}


def predict_digit(u, labels):
    return max(range(10), key=lambda digit: abs(u[labels == digit]).sum()) if u.any() else -1


def subgradient_max_eigenvalue(X):
    d, Q = eigh(X)
    top = Q[:, d > d[-1] - 1e-10]
    return top @ top.T / top.shape[1]


def subgradient_method(A, b, x0, step, num_iters):
    best = [norm(A @ x0 - b, 1)]
    for k in range(1, num_iters + 1):
        x0 = x0 - step / np.sqrt(k) * A.T @ np.sign(A @ x0 - b)
        best.append(min(best[-1], norm(A @ x0 - b, 1)))
    return best


def prox_elastic(v, t, alpha):
    return soft(v, t * alpha) / (1 + 2 * t * (1 - alpha))


def prox_lq(v, t, q):
    z = abs(v)
    for _ in range(1000):
        z = abs(v) - t * q * np.maximum(z, 1e-12) ** (q - 1)
    z = np.maximum(z, 0)
    return np.sign(v) * z * (t * z**q + (z - abs(v)) ** 2 / 2 < v**2 / 2)


def proximal_point(A, b, x0, t, num_iters):
    for _ in range(num_iters):
        x0 = solve(np.eye(len(b)) + t * A, x0 + t * b)
    return x0


def softmax_loss(X, labels, B):
    logs = X @ B - np.logaddexp.reduce(X @ B, axis=1, keepdims=True)
    Y = np.eye(B.shape[1])[labels]
    return -np.sum(Y * logs), X.T @ (np.exp(logs) - Y)


def proximal_gradient(X, labels, lam, step, num_iters, momentum=None):
    B = V = np.zeros((X.shape[1], labels.max() + 1))
    a = 1
    for k in range(1, num_iters + 1):
        B, old = soft(V - step * softmax_loss(X, labels, V)[1], step * lam), B
        a, last = (1 + np.sqrt(1 + 4 * a**2)) / 2, a
        weights = {None: 0, "simple": (k - 1) / (k + 2), "beck_teboulle": (last - 1) / a}
        V = B + weights[momentum] * (B - old)
    return B


def stochastic_proximal_gradient(X, labels, lam, step, batch_size, epochs, seed):
    B, m, rng = np.zeros((X.shape[1], labels.max() + 1)), len(X), np.random.default_rng(seed)
    for _ in range(epochs):
        for rows in np.split(rng.permutation(m), range(batch_size, m, batch_size)):
            g = m / len(rows) * softmax_loss(X[rows], labels[rows], B)[1]
            B = soft(B - step * g, step * lam)
    return B


def trust_region(A, b):
    d, Q = eigh(A)
    low, c = max(0, -d[0]) + 1e-9, Q.T @ b
    if norm(y := -c / (d + low)) <= 1:
        if d[0] < 0:
            y[0] = -np.sqrt(1 - y[1:] @ y[1:])
        return Q @ y, low
    high = low + norm(b)
    for _ in range(100):
        lam = (low + high) / 2
        low, high = (lam, high) if norm(c / (d + lam)) > 1 else (low, lam)
    return Q @ (-c / (d + high)), high


def safe_screen(X, Y, lam):
    top = abs(X.T @ Y).max()
    return abs(X.T @ Y) + norm(X, axis=0) * norm(Y) * (1 - lam / top) < lam


def project_simplex(v, total):
    levels = (np.cumsum(np.sort(v)[::-1]) - total) / np.arange(1, len(v) + 1)
    return np.maximum(v - levels.max(), 0)


def prox_linf(v, t):
    return 0 * v if norm(v, 1) <= t else v - np.sign(v) * project_simplex(abs(v), t)


def project_spectraplex(V, k):
    d, Q = eigh((V + V.T) / 2)
    return Q * project_simplex(d, k) @ Q.T


def graphical_lasso(S, lam):
    Z = U = 0 * S
    for _ in range(500):
        d, Q = eigh(Z - U - S)
        theta = Q * (d + np.sqrt(d**2 + 4)) / 2 @ Q.T
        Z = soft(theta + U, lam * (1 - np.eye(len(S))))
        U = U + theta - Z
    return Z


def simplex_linf(a, b, lam):
    z = w = u = v = 0 * a
    for _ in range(1000):
        x = (a + b + z - u + w - v) / 3
        z, w = prox_linf(x - b + u, lam / 2), project_simplex(x + v, 1)
        u, v = u + x - b - z, v + x - w
    return w


def convex_clustering(Y, gamma, rho, tol):
    i, j = np.triu_indices(len(Y), 1)
    D = np.eye(len(Y))[i] - np.eye(len(Y))[j]
    Z, U, weights = D @ Y, 0 * D @ Y, np.exp(-gamma * norm(D @ Y, axis=1) ** 2)
    for count in range(1, 100_000):
        X = solve(np.eye(len(Y)) + rho * D.T @ D, Y + rho * D.T @ (Z - U))
        old = Z
        Z = np.array([prox_l2(v, w / rho) for v, w in zip(D @ X + U, weights, strict=True)])
        U = U + D @ X - Z
        if max(norm(D @ X - Z), norm(rho * D.T @ (Z - old))) <= tol:
            return X, count
    return None
