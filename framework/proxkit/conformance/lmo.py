"""The laws of a linear minimisation oracle."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from proxkit.arrays import Array, to_numpy
from proxkit.conformance.contract import repeatable
from proxkit.conformance.inputs import axes, generic_points, noise, patterns, points
from proxkit.conformance.laws import Case, Law, Refusal, Violation
from proxkit.conformance.report import show
from proxkit.conformance.subject import Subject
from proxkit.lazy import cached
from proxkit.protocols import HasMembership, Prox, supports

# What an oracle may add to a direction's length, to avoid dividing by zero.
_GUARD = 2e-12


class OracleLaws:
    """Every answer is a point of the set, so none may beat another in that one's own direction."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    def __iter__(self) -> Iterator[Law]:
        thing = self._subject.thing
        yield Law("lmo minimises <direction, s> over its set", self._is_minimal, self._cases)
        yield repeatable(self._subject, "lmo", self._cases)
        if supports(thing, HasMembership) or hasattr(thing, "value"):
            yield Law("lmo returns a point on the set's boundary", self._is_extreme, self._cases)
        if hasattr(thing, "rough_lmo"):
            yield Law("rough_lmo returns a point of the set", self._is_member, self._cases)

    def _cases(self) -> list[Case]:
        subject = self._subject
        directions = points(subject) + [sign * a for a in axes(subject.shape) for sign in (1, -1)]
        directions += [scale * d for scale in (1e-10, 1e9) for d in patterns(subject.shape)[5:9]]
        return [{"direction": d} for d in directions + generic_points(subject, 60)]

    def _is_member(self, direction: Array) -> None:
        subject = self._subject
        if (rough := subject.call("rough_lmo", direction=direction)) is None:
            return
        point, best = to_numpy(rough), subject.array("lmo", direction=direction)
        slack = subject.accuracy * np.linalg.norm(direction) * self._size
        inside = not supports(subject.thing, HasMembership) or subject.thing.contains(rough, 1e-6)
        if not inside or np.vdot(direction, best - point) > slack:
            raise Violation(
                f"it gives {show(point)}", "It may miss the best point, but not the set."
            )

    def _vertices(self, directions: list[Array]) -> list[Array]:
        found = []
        for direction in directions:
            with contextlib.suppress(Refusal):
                found.append(self._subject.array("lmo", direction=direction))
        return found

    @cached
    def _members(self) -> Array:
        """Points of the set, from the oracle and from the projection if there is one."""
        subject, directions = self._subject, [case["direction"] for case in self._cases()]
        found = self._vertices(directions)
        if not found:
            cause = "The set is empty or unbounded, or it needs another `shape=`."
            raise Violation("it refuses every direction", cause)
        if supports(subject.thing, Prox):
            found += [subject.prox(v, 1.0) for v in points(subject)]
        return np.array(found)

    @cached
    def _size(self) -> float:
        return max(float(np.linalg.norm(member)) for member in self._members)

    def _is_minimal(self, direction: Array) -> None:
        subject, members = self._subject, self._members
        vertex = subject.array("lmo", direction=direction)
        # On a curved set only a close neighbour shows a small error.
        nudge = 1e-3 * abs(direction).max() * noise(direction.shape, 1)[0]
        rivals = np.array([*members, *self._vertices([direction + nudge, direction - nudge])])
        costs = rivals.reshape(len(rivals), -1) @ direction.ravel()
        own, best = float(np.vdot(direction, vertex)), int(costs.argmin())
        allowed = subject.accuracy * np.linalg.norm(direction) + _GUARD
        if own - costs[best] > allowed * self._size:
            observed = f"it gives {show(vertex)}, of cost {own:.8g}"
            observed += f"; {show(rivals[best])}, also of its set, costs {costs[best]:.8g}"
            cause = "A sign or an `abs` is wrong, or another answer lies outside the set."
            if own >= costs.max():
                cause = "It maximises. The oracle must go against the direction."
            if 0 < abs(direction).max() < 1e-6:
                cause = "An absolute tolerance. Divide the direction by its largest entry first."
            raise Violation(observed, cause)

    def _tests(self, x: Array) -> dict[str, bool]:
        subject, verdicts = self._subject, {}
        if supports(subject.thing, HasMembership):
            verdicts["contains"] = bool(subject.call("contains", x=x, tol=10 * subject.accuracy))
        if hasattr(subject.thing, "value"):
            verdicts["value"] = subject.value(x) < math.inf
        return verdicts

    def _is_extreme(self, direction: Array) -> None:
        vertex = self._subject.array("lmo", direction=direction)
        cause = "The oracle and this test describe different sets: compare their radius or bounds."
        for x in (vertex, (vertex + self._members.mean(axis=0)) / 2):
            for test, inside in self._tests(x).items():
                if not inside:
                    observed = f"`{test}` rejects {show(x)}, a mixture of the oracle's answers"
                    raise Violation(observed, cause)
        if not direction.any():
            return
        downhill = -direction / np.linalg.norm(direction)
        outward = vertex - self._members.mean(axis=0)
        for move in (3e-3 * max(self._size, 0.01) * downhill, 5e-3 * outward):
            if np.vdot(move, downhill) > 1e-4 * max(self._size, 0.1):
                for test, inside in self._tests(vertex + move).items():
                    if inside:
                        observed = f"it gives {show(vertex)}, but `{test}` accepts the cheaper"
                        raise Violation(f"{observed} {show(vertex + move)}", cause)
