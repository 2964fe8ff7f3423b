"""Random data for the exercises' inputs."""

import numpy as np
from numpy.random import Generator

from proxkit.arrays import Array


def normal(rng: Generator, *shape: int) -> Array:
    """Gaussian entries, rounded so that a student can read them and type them back in."""
    return rng.standard_normal(shape).round(3)


def between(rng: Generator, low: float, high: float) -> float:
    return round(float(rng.uniform(low, high)), 3)


def symmetric(rng: Generator, *eigenvalues: float) -> Array:
    basis = np.linalg.qr(rng.standard_normal((len(eigenvalues),) * 2))[0]
    matrix = (basis * eigenvalues) @ basis.T
    return (matrix + matrix.T) / 2


def regression(rng: Generator, rows: int, columns: int) -> tuple[Array, Array]:
    """X and y. XᵀX/n has nonzero eigenvalues from about 0.5 to 3, so descent takes a while."""
    left, _, right = np.linalg.svd(rng.standard_normal((rows, columns)), full_matrices=False)
    spectrum = np.linspace(3, 0.5, len(right)) * rng.uniform(0.9, 1.1)
    X = ((left * np.sqrt(rows * spectrum)) @ right).round(3)
    truth = rng.choice([-1, 1], columns) * rng.uniform(1, 3, columns) * (np.arange(columns) % 3 < 2)
    return X, (X @ truth + 0.1 * rng.standard_normal(rows)).round(3)
