"""Written from the handout alone."""

import numpy as np


def soft_threshold(v, threshold):
    return np.sign(v) * np.maximum(np.abs(v) - threshold, 0)


def lasso_proximal_gd(X, y, lam, lr=None, num_iters=1000, tol=1e-6, w_init=None):
    n, p = X.shape
    step = n / np.linalg.norm(X, 2) ** 2 if lr is None else lr
    w = np.zeros(p) if w_init is None else w_init.copy()
    objective, converged = [], False
    while len(objective) < num_iters and not converged:
        residual = X @ w - y
        objective.append(residual @ residual / (2 * n) + lam * np.abs(w).sum())
        new = soft_threshold(w - step * X.T @ residual / n, step * lam)
        converged = np.abs(new - w).max() < tol
        w[:] = new
    return {"w": w, "objective": objective, "num_iters": len(objective), "converged": converged}
