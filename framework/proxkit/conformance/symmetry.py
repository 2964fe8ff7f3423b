"""Terms of symmetric matrices, which are held to their laws only within that subspace."""

import math

import numpy as np

from proxkit.arrays import Array
from proxkit.conformance.inputs import is_square, noise
from proxkit.conformance.subject import Subject
from proxkit.lazy import cached


class SubspaceLaws:
    """A base for laws that choose points of their own."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    @cached
    def _symmetric(self) -> bool:
        return _is_symmetric(self._subject)

    def _allowed(self, x: Array) -> Array:
        return (x + x.T) / 2 if self._symmetric else x


def _is_symmetric(subject: Subject) -> bool:
    """Whether the term lives on symmetric matrices, off which its value need mean nothing."""
    if not is_square(subject.shape):
        return False
    x = noise(subject.shape, 1)[0] + 4 * np.eye(subject.shape[0])
    if hasattr(subject.thing, "prox"):
        image = subject.prox(x, 1e-6)
    elif (value := subject.value(x)) == math.inf:
        return subject.value((x + x.T) / 2) < math.inf
    elif value in (subject.value(np.tril(y) + np.tril(y, -1).T) for y in (x, x.T)):
        return True  # it reads one triangle
    else:
        image = subject.array(
            "gradient" if hasattr(subject.thing, "gradient") else "subgradient", x=x
        )
    return not subject.differ(image, image.T) and np.ptp(image) > 0
