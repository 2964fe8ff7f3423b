"""Points that compete with a prox's answer, and the arithmetic of beating it."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from proxkit.arrays import Array
from proxkit.conformance.inputs import axes, noise
from proxkit.conformance.laws import Refusal, Violation
from proxkit.conformance.report import show
from proxkit.conformance.subject import Subject
from proxkit.protocols import is_convex

# A value may count points this far outside a set as inside, so they get no credit for it.
_RELATIVE_SLACK, _ABSOLUTE_SLACK = 1e-4, 1e-5


class Answer(NamedTuple):
    """p = prox(v, step), and the value there."""

    v: Array
    step: float
    p: Array
    value: float


class Rival(NamedTuple):
    """A point and the value there. It is `exact` if the prox itself returned it."""

    z: Array
    value: float
    exact: bool = False


def answer(subject: Subject, v: Array, step: float) -> Answer:
    """The prox's answer, which must lie in the term's domain."""
    p = subject.prox(v, step)
    value = subject.number("value", x=p)
    if not math.isfinite(value):
        raise Violation(
            f"prox gives {show(p)}, where the value is {value}",
            "The prox leaves the domain, or `value` allows nothing for round-off at its edge.",
            "prox returns a point of finite value",
            {"v": v, "step": step},
            lambda v, step: answer(subject, v, step),
        )
    return Answer(v, step, p, value)


def answers(subject: Subject, cases: Sequence[tuple[Array, float]]) -> list[Answer]:
    """The answers to those cases that the prox does not refuse."""
    found = []
    for v, step in cases:
        with contextlib.suppress(Refusal):
            found.append(answer(subject, v, step))
    return found


def rival(subject: Subject, z: Array, symmetric: bool) -> Rival:
    z = (z + z.T) / 2 if symmetric else z
    return Rival(z, subject.value(z))


def margins(subject: Subject, found: Sequence[Answer], rivals: Sequence[Rival]) -> Array:
    """By how many allowed errors each rival beats each answer: above 1 is a proof of a fault.

    For a convex term the test is that (v − p)/step is a subgradient at p. That is first order in
    p's error, where the gain in the prox's own objective is only second order.
    """
    v, step, p, value = (np.array(column) for column in zip(*found, strict=True))
    z, rival_value, exact = (np.array(column) for column in zip(*rivals, strict=True))
    v, p, z = (array.reshape(len(array), -1) for array in (v, p, z))
    step, value, pull = step[:, None], value[:, None], v - p
    p_size, pull_size = (np.linalg.norm(array, axis=1, keepdims=True) for array in (p, pull))
    z_size = np.linalg.norm(z, axis=1)
    squared_distance = np.maximum(p_size**2 + z_size**2 - 2 * p @ z.T, 0)
    gain = pull @ z.T - np.sum(pull * p, axis=1, keepdims=True) - step * (rival_value - value)
    if not is_convex(subject.thing):
        gain -= squared_distance / 2
    size = p_size + pull_size + 1e-3
    allowed = subject.accuracy * size * (pull_size + np.sqrt(squared_distance))
    allowed += 100 * subject.eps * (size + z_size) ** 2 * (1 + step * subject.stiffness)
    allowed += step * (subject.accuracy / 100 * (abs(rival_value) + abs(value)) + 1e3 * subject.eps)
    allowed += pull_size * (~exact * (_RELATIVE_SLACK * z_size + _ABSOLUTE_SLACK))
    return np.where(rival_value < math.inf, gain / allowed, -math.inf)


def prox_objective(found: Answer, z: Array, value: float) -> float:
    """step·g(z) + ½‖z − v‖²."""
    return found.step * value + float(np.sum((z - found.v) ** 2)) / 2


def around(x: Array, size: float) -> Iterator[Array]:
    """Points near x and far from it, along its own direction and along axes."""
    yield from (x * factor for factor in (0.0, 0.5, 0.98, 1.02, 2.0))
    for axis in axes(x.shape):
        yield from (x + length * size * axis for length in (-0.3, -0.005, 0.005, 0.3))
        yield x * (1 - axis)


def challengers(subject: Subject, found: Answer, symmetric: bool) -> list[Rival]:
    """The prox's own answers to nearby questions, which stay on its faces, and plain moves."""
    v, step, p, _ = found
    size = float(abs(v).max() + abs(p).max()) or step
    nudge = size * noise(v.shape, 1, seed=2)[0]
    cases = [(v + length * nudge, step) for length in (1e-3, -1e-3, 0.3)]
    cases += [(v, step * factor) for factor in (0.99, 1.01)]
    rivals = [Rival(other.p, other.value, True) for other in answers(subject, cases)]
    moves = [*around(p, size), *(p + share * (v - p) for share in (0.002, 0.03, 0.3, 1.0))]
    if not is_convex(subject.thing):
        moves += [p + axis * (v - p) for axis in axes(v.shape)]
        moves += [-other.p for other in answers(subject, [(-v, step)])]
        moves += [v * (other.p != 0) for other in answers(subject, [(abs(v), step)])]
    return rivals + [rival(subject, z, symmetric) for z in moves]
