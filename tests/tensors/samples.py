"""An instance of every registered term and problem, built from any library's arrays."""

import numpy as np

import proxkit as pk
from conformance.test_built_ins import SAMPLES
from proxkit.registry import registry

RNG = np.random.default_rng(1)
X = RNG.standard_normal((24, 5))
Y = X @ [2.0, 0, -1, 0, 0.5] + 0.3 * RNG.standard_normal(24)
LABELS = np.arange(24) % 3
IMAGE = RNG.standard_normal((4, 3))
SQUARE = {"fantope", "max_eigenvalue", "neg_log_det", "psd", "spectraplex", "trace_inverse"}

PROBLEMS = {
    "convex_clustering": (X[:6, :2], 0.5, 0.3),
    "elastic_net": (X, Y, 0.2, 0.6),
    "fused_lasso": (X, Y, 0.2),
    "fused_projection": (IMAGE, 2.0, 0.1),
    "graphical_lasso": (X.T @ X / 24, 0.1),
    "group_lasso": (X, Y, 0.3, [[0, 1], [2, 4], [3]]),
    "huber_regression": (X, Y, 0.4, 0.05),
    "lasso": (X, Y, 0.2),
    "matrix_completion": (IMAGE, 0.3, np.arange(12).reshape(4, 3) % 5 > 0),
    "quantile_regression": (X, Y, 0.05),
    "ridge": (X, Y, 0.2),
    "robust_pca": (IMAGE, 0.6),
    "simplex_linf": (Y[:4], Y[4:8], 0.5),
    "smooth_denoise": (IMAGE, 0.3),
    "sparse_logistic": (X, Y > 0, 0.05),
    "sparse_multinomial": (X, LABELS, 0.03),
    "svm": (X, Y > 0, 0.1),
    "trust_region": (X[:5] + X[:5].T, Y[:5], 0.8),
    "tv_denoise": (IMAGE, 0.3),
}

TERMS = [
    (kind, name, number)
    for kind in SAMPLES
    for name in pk.names(kind)
    for number in range(len(SAMPLES[kind][name]))
]


def converted(arguments, convert):
    return [convert(a) if isinstance(a, np.ndarray) else a for a in arguments]


def term_problem(kind, name, number, convert, arguments=None):
    """The term in a small problem with a unique solution, and the term itself."""
    given, options, shape = SAMPLES[kind][name][number]
    options = dict(zip(options, converted(options.values(), convert), strict=True))
    term = registry.build(kind, name, *converted(arguments or given, convert), **options)
    if kind == "operator":
        term = pk.compose(pk.prox("huber"), term)
    known = getattr(term, "shape", None) or getattr(term, "default_shape", None)
    shape = shape or known or ((4, 4) if name in SQUARE else (5,))
    target = 1.5 * np.random.default_rng(2).standard_normal(shape)
    target = (target + target.T) / 2 if name in SQUARE else target
    return pk.Problem(pk.objective("squared_distance", convert(target)), term), term
