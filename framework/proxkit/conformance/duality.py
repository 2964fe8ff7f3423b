"""The laws of convexity, subgradients and conjugates, on which certificates rest."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from proxkit.arrays import Array
from proxkit.conformance.inputs import generic_points, in_domain, noise, points
from proxkit.conformance.laws import Case, Law, Violation
from proxkit.conformance.prox import NOT_CONVEX
from proxkit.conformance.report import show
from proxkit.conformance.rivals import Answer, answers, around, margins, rival
from proxkit.conformance.slopes import contradicting_slope
from proxkit.conformance.symmetry import SubspaceLaws
from proxkit.lazy import cached
from proxkit.protocols import (
    HasConjugate,
    HasDualNorm,
    HasFenchelGap,
    HasSubgradient,
    Objective,
    Prox,
    is_convex,
    supports,
)
from proxkit.terms.separable import unpenalised_entries


class DualityLaws(SubspaceLaws):
    """Each is tested against slopes that the gradient or the prox gives."""

    def __iter__(self) -> Iterator[Law]:
        thing = self._subject.thing
        if supports(thing, HasSubgradient):
            test = self._supports_value if is_convex(thing) else self._is_slope
            yield Law("subgradient is one", test, self._points)
        if not is_convex(thing):
            return
        yield Law("the term is convex", self._is_convex, self._chords)
        if supports(thing, HasConjugate) or supports(thing, HasDualNorm):
            name = "conjugate" if supports(thing, HasConjugate) else "dual_norm"
            yield Law(f"{name} is attained at each slope", self._is_attained, self._sources)
            yield Law(f"{name} bounds <u, x> - value(x)", self._is_above, self._duals)
        if supports(thing, HasConjugate) and supports(thing, HasDualNorm):
            yield Law("dual_norm marks the conjugate's domain", self._marks_domain, self._duals)
        if supports(thing, HasFenchelGap):
            yield Law("fenchel_gap is value + conjugate - <u, x>", self._is_gap, self._gap_cases)

    @cached
    def _inside(self) -> list[Array]:
        subject = self._subject
        plain = points(subject)[:42] if is_convex(subject.thing) else []
        candidates = [self._allowed(x) for x in plain + generic_points(subject, 20)]
        return list(in_domain(subject, candidates))

    def _points(self) -> list[Case]:
        return [{"x": x} for x in self._inside]

    def _chords(self) -> Iterator[Case]:
        for x, y in itertools.pairwise(self._inside):
            yield from ({"x": x, "y": end} for end in (y, -x, x / 2, x + (y - x) / 20))

    def _is_convex(self, x: Array, y: Array) -> None:
        subject = self._subject
        here, there, middle = (subject.value(self._allowed(z)) for z in (x, y, (x + y) / 2))
        if middle - (here + there) / 2 > subject.accuracy * (abs(here) + abs(there) + 1e-3):
            observed = f"the values at x, midway and y are {here:.8g}, {middle:.8g} and {there:.8g}"
            raise Violation(observed, NOT_CONVEX)

    def _supports_value(self, x: Array) -> None:
        subject, x = self._subject, self._allowed(x)
        value = subject.value(x)
        if value == math.inf:
            return
        rivals = [rival(subject, z, self._symmetric) for z in around(x, abs(x).max() or 1.0)]
        on_edge = any(other.value == math.inf for other in rivals)
        slope = subject.array("subgradient", None, not on_edge, x=x)
        if not np.isfinite(slope).all():
            return  # the edge of a domain may have no subgradient
        step = (abs(x).max() or 1.0) / (abs(slope).max() or 1.0)
        scores = margins(subject, [Answer(x + step * slope, step, x, value)], rivals)[0]
        if scores.max() > 1:
            z = rivals[scores.argmax()].z
            observed = f"its tangent, of slope {show(slope)}, passes above the value at {show(z)}"
            raise Violation(observed, "A weight or a sign is missing, or ties are counted twice.")

    def _is_slope(self, x: Array) -> None:
        """Away from its kinks, even a nonconvex term has only its derivative."""
        subject, direction = self._subject, self._allowed(noise(x.shape, 1)[0])
        if len(np.unique(abs(x))) < x.size / 2 or not x.all():
            return
        slope = subject.array("subgradient", x=x)
        claimed, size = float(np.vdot(slope, direction)), float(np.linalg.norm(slope))
        found = contradicting_slope(
            subject, subject.value, x, direction, claimed, slope_size=size, value_size=1.0
        )
        if found is not None:
            observed = f"it gives a slope of {claimed:.8g}, and differences give {found:.8g}"
            raise Violation(observed, "A weight, a sign or a branch is wrong.")

    def _sources(self) -> list[Case]:
        if supports(self._subject.thing, Objective):
            return self._points()
        return [{"x": self._allowed(x)} for x in points(self._subject)]

    def _tangent(self, x: Array) -> tuple[Array, Array] | None:
        """A point and a slope there, if the slope comes out free of cancellation."""
        subject, x = self._subject, self._allowed(x)
        if supports(subject.thing, Objective) or not supports(subject.thing, Prox):
            method = "gradient" if supports(subject.thing, Objective) else "subgradient"
            slope = subject.array(method, None, False, x=x)
            return (x, slope) if math.isfinite(slope.sum() + subject.value(x)) else None
        for step in (1.0, 30.0, 1e3):
            p = subject.prox(x, step)
            if np.linalg.norm(x - p) >= 0.2 * np.linalg.norm(p) and x.any():
                return p, (x - p) / step
        return None

    @cached
    def _tangents(self) -> list[tuple[Array, Array]]:
        return [pair for case in self._sources() if (pair := self._tangent(**case)) is not None]

    def _conjugate(self, u: Array) -> float:
        subject = self._subject
        if supports(subject.thing, HasConjugate):
            return subject.number("conjugate", u=u)
        return 0.0 if subject.number("dual_norm", u=u) <= 1 + subject.accuracy else math.inf

    def _is_attained(self, x: Array) -> None:
        subject, tangent = self._subject, self._tangent(x)
        if tangent is None:
            return
        point, slope = tangent
        # Round-off may have put the slope just outside, so it may come a little towards the rest.
        centre = np.mean([other / (1 + abs(other).max()) for _, other in self._tangents], axis=0)
        inward = subject.accuracy / 10
        for u in (slope, (1 - inward) * slope, slope + inward * (centre - slope)):
            if (conjugate := self._conjugate(u)) != math.inf:
                break
        value = subject.value(point)
        wanted = float(np.vdot(u, point)) - value
        size = np.linalg.norm(u) * (np.linalg.norm(point) + np.linalg.norm(x) + 1) + abs(value)
        if subject.differ(conjugate, wanted, 10 * size + 1e-3):
            observed = f"u is a slope at x, so the conjugate is {wanted:.8g}, not {conjugate:.8g}"
            cause = "A factor, a sign or a constant is off."
            if conjugate == math.inf:
                cause = "The domain is too small, or allows nothing for round-off at its edge."
            raise Violation(observed, cause, case={"x": point, "u": u})

    def _duals(self) -> Iterator[Case]:
        slopes = [slope for _, slope in self._tangents[::2]]
        stretched = [factor * slope for slope in slopes for factor in (1.003, 2.0, -1.0)]
        return ({"u": u} for u in stretched + points(self._subject)[:28])

    def _pinned(self, u: Array) -> Array:
        """Duals are zero on the entries that the term ignores."""
        u = self._allowed(u).copy()
        u.flat[unpenalised_entries(self._subject.thing, self._subject.shape)] = 0
        return u

    def _is_above(self, u: Array) -> None:
        subject, u = self._subject, self._pinned(u)
        conjugate = self._conjugate(u)
        if conjugate == math.inf:
            return
        if supports(subject.thing, Prox):  # the supremum is the limit of these
            trials = [a.p for a in answers(subject, [(t * u, t) for t in (1.0, 1e2, 1e4)])]
        else:
            trials = [t * d for t in (1.0, 1e2, 1e4) for d in (u, np.sign(u), *self._inside[1:8])]
        for x in trials:
            value, size = subject.value(x), np.linalg.norm(u) * np.linalg.norm(x)
            lower = float(np.vdot(u, x)) - value
            if not lower - conjugate <= 10 * subject.accuracy * (size + abs(value) + 1e-3):
                observed = f"the conjugate is {conjugate:.8g}, but {show(x)} gives {lower:.8g}"
                raise Violation(observed, "It must be infinite outside its domain.")

    def _marks_domain(self, u: Array) -> None:
        u = self._pinned(u)
        size = self._subject.number("dual_norm", u=u)
        if not size >= 0:
            raise Violation(f"it is {size}", "A division of zero by zero, or a missing `abs`.")
        margin = 1 + 1e3 * self._subject.accuracy
        # On a cone's edge, any scaling but by a power of two could round to the other side.
        inside = size == math.inf or self._conjugate(u / (margin * size or 2**-10)) < math.inf
        beyond = u if size in (0, math.inf) else margin * u / size
        outside = size == 0 or self._conjugate(beyond) == math.inf
        if not (inside and outside):
            observed = (
                f"it is {size:.8g}, but the conjugate's domain does not end at u / {size:.8g}"
            )
            raise Violation(observed, "It is not divided by the weight, or it is the primal norm.")

    def _gap_cases(self) -> Iterator[Case]:
        for (x, own), (_, other) in itertools.pairwise(self._tangents):
            yield from ({"x": x, "u": u} for u in (own, other, 0.9 * own))

    def _is_gap(self, x: Array, u: Array) -> None:
        subject = self._subject
        gap = subject.number("fenchel_gap", x=x, u=u)
        parts = [max(gap, 0.0)]
        if supports(subject.thing, HasConjugate):
            parts = [subject.value(x), self._conjugate(u), -float(np.vdot(u, x))]
        if subject.differ(gap, sum(parts), sum(map(abs, parts)) + 1e-3):
            observed = f"it is {gap:.8g}, not {sum(parts):.8g}"
            raise Violation(observed, "A weight or a factor of one half is missing.")
