"""The arguments to try: repeatable, plain ones first, and rich in zeros, ties and extremes."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from proxkit.arrays import Array, Shape
from proxkit.conformance.laws import Refusal
from proxkit.conformance.subject import Subject

SCALES = (1.0, 0.1, 10.0, 1e-3, 1e3)
STEPS = (1.0, 0.25, 4.0, 0.03, 30.0, 1e-3, 1e3)


def noise(shape: Shape, count: int, seed: int = 0) -> Array:
    """`count` standard normal arrays."""
    return np.random.default_rng(seed).standard_normal((count, *shape))


def is_square(shape: Shape) -> bool:
    return len(shape) == 2 and shape[0] == shape[1] > 1


def patterns(shape: Shape) -> list[Array]:
    """Arrays of about unit size."""
    index = np.arange(math.prod(shape), dtype=float).reshape(shape)
    a, b, c, d = noise(shape, 4)
    found = [
        np.ones(shape),
        -np.ones(shape),
        1.0 * (index == 0),
        1 - 2 * (index % 2),
        index % 7 - 2,
        np.resize([2.0, 2.0, -2.0, 0.5, 0.5, 0.0, -0.5], shape),
        a,
        b,
        abs(c),
        -abs(d),
        np.where(index % 2 == 0, d, 0.0),
        abs(b) / abs(b).sum(),
        a * 10.0 ** (index % 4 - 2),
    ]
    if len(shape) == 2:
        found += [np.eye(*shape), np.outer(a[:, 0], b[0])]
    if is_square(shape):
        found += [c + c.T, d @ d.T / len(d) + np.eye(len(d))]
    return found


def points(subject: Subject) -> list[Array]:
    """Zero, then each pattern at each scale; on a large variable, at fewer scales."""
    base, scales = patterns(subject.shape), max(2, subject.effort(len(SCALES)))
    scaled = [p * SCALES[k and 1 + (k + i) % 4] for k in range(scales) for i, p in enumerate(base)]
    return [np.zeros(subject.shape), *scaled]


def generic_points(subject: Subject, count: int) -> list[Array]:
    """Points with no zeros or ties, whose sizes cover four decades evenly."""
    count = subject.effort(count)
    sizes = 10.0 ** (4 * ((0.5 + 0.618034 * np.arange(count)) % 1) - 2)
    return [size * x for size, x in zip(sizes, noise(subject.shape, count, seed=1), strict=True)]


def axes(shape: Shape, limit: int = 6) -> list[Array]:
    """Unit vectors, from the first entry to the last."""
    size = math.prod(shape)
    chosen = np.unique(np.linspace(0, size - 1, limit).round().astype(int))
    return [np.eye(1, size, k).reshape(shape) for k in chosen]


def in_domain(subject: Subject, candidates: list[Array]) -> Iterator[Array]:
    """Each candidate, or failing that a relative of it, at which the value is finite."""
    for x in candidates:
        with contextlib.suppress(Refusal):
            for relative in _relatives(subject, x):
                if subject.value(relative) < math.inf:
                    yield relative
                    break


def _relatives(subject: Subject, x: Array) -> Iterator[Array]:
    yield x
    if is_square(x.shape):
        yield x @ x.T + np.eye(len(x)) * abs(x).max() ** 2
    yield abs(x)
    if hasattr(subject.thing, "prox"):
        yield subject.prox(x, 1.0)
    yield abs(x) / (1 + abs(x).sum())


def parameters(thing: object) -> list[Any]:
    """The values that a thing holds as attributes."""
    slots = (name for cls in type(thing).__mro__ for name in getattr(cls, "__slots__", ()))
    names = [*getattr(thing, "__dict__", ()), *slots]
    return [getattr(thing, name, None) for name in names if not name.startswith("_")]


def landmarks(thing: object, step: float) -> list[float]:
    """Sizes at which a formula in the thing's own numbers is likely to change its branch."""
    numbers = [abs(p) for p in parameters(thing) if isinstance(p, int | float)]
    numbers = [float(p) for p in numbers if 1e-6 < p < 1e6][:3] or [1.0]
    found = {a * b for a in numbers for b in (*numbers, 1, step, 1 + step)}
    return sorted(found | {math.sqrt(2 * step * a) for a in numbers})
