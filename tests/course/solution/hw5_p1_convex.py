"""Written from the handout alone."""

import numpy as np


def gradient_quadratic(A, b, x):
    return A @ x + b


def gradient_least_squares(X, y, w):
    return X.T @ (X @ w - y) / len(y)


def gradient_ridge(X, y, w, lam):
    return (X @ w - y) @ X / X.shape[0] + lam * w


def gradient_smooth_2d(x, y, lam):
    pull = np.zeros_like(x)
    down, across = x[1:] - x[:-1], x[:, 1:] - x[:, :-1]
    pull[1:] += down
    pull[:-1] -= down
    pull[:, 1:] += across
    pull[:, :-1] -= across
    return x - y + 2 * lam * pull


def check_convexity_quadratic(A):
    lowest = np.linalg.eigvalsh(A)[0]
    return lowest >= -1e-10, lowest


def lipschitz_constant_least_squares(X):
    return np.linalg.norm(X, 2) ** 2 / len(X)


def gradient_descent_quadratic(A, b, x0, lr, num_iters):
    x = x0.copy()
    trajectory = [x0.copy()]
    for _ in range(num_iters):
        x -= lr * (A @ x + b)
        trajectory.append(x.copy())
    values = [x @ A @ x / 2 + b @ x for x in trajectory]
    return {"x_final": x, "f_final": values[-1], "trajectory": trajectory, "objectives": values}


def solve_ridge_closed_form(X, y, lam):
    n, p = X.shape
    return np.linalg.solve(X.T @ X + n * lam * np.eye(p), X.T @ y)


def solve_ridge_gd(X, y, lam, lr=None, num_iters=1000, tol=1e-8):
    n, p = X.shape
    if lr is None:
        lr = 1 / (np.linalg.eigvalsh(X.T @ X / n)[-1] + lam)
    w, objectives, converged = np.zeros(p), [], False
    for _ in range(num_iters):
        record = np.mean((X @ w - y) ** 2) / 2 + lam / 2 * w @ w
        gradient = X.T @ (X @ w - y) / n + lam * w
        objectives.append(record)
        if np.linalg.norm(gradient) < tol:
            converged = True
            break
        w = w - lr * gradient
    return {"w": w, "num_iters": len(objectives), "converged": converged, "objectives": objectives}
