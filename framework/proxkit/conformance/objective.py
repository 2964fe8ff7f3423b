"""The laws of an objective."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from proxkit.arrays import Array, like, to_numpy
from proxkit.conformance.contract import keeps_dtype, repeatable
from proxkit.conformance.inputs import axes, generic_points, in_domain, noise, points
from proxkit.conformance.laws import Case, Law, Violation
from proxkit.conformance.report import show
from proxkit.conformance.slopes import contradicting_slope
from proxkit.conformance.symmetry import SubspaceLaws
from proxkit.lazy import cached
from proxkit.protocols import (
    HasCoupling,
    HasCurvature,
    HasLipschitz,
    HasRows,
    HasScalarSlope,
    supports,
)

_POWER_STEPS = 25


class ObjectiveLaws(SubspaceLaws):
    """The gradient is the value's derivative, and what is said of the curvature is so."""

    def __iter__(self) -> Iterator[Law]:
        subject, thing = self._subject, self._subject.thing
        yield Law("gradient is the derivative of value", self._is_derivative, self._directions)
        yield Law("value is NaN only beyond a barrier", self._is_defined, self._anywhere)
        yield repeatable(subject, "gradient", self._generic)
        yield keeps_dtype(subject, "gradient", self._generic)
        if supports(thing, HasLipschitz):
            yield Law("lipschitz bounds the gradient's change", self._is_bounded, self._steepest)
        if supports(thing, HasCurvature):
            yield Law("curvature gives the Hessian", self._is_hessian, self._pairs)
        if getattr(thing, "quadratic", False):
            yield Law("a quadratic's gradient is affine", self._is_affine, self._pairs)
        if supports(thing, HasRows):
            yield Law("the parts of take_rows add up", self._rows_add_up, self._generic)
        if supports(thing, HasScalarSlope):
            yield Law("scalar_slope agrees with slopes", self._same_by_row, self._generic)
        if hasattr(thing, "quadratic_form"):
            yield Law("quadratic_form gives the gradient", self._same_as_form, self._generic)
        if hasattr(thing, "evaluate"):
            yield Law("evaluate agrees with value and gradient", self._evaluates, self._generic)

    def _inside(self, candidates: list[Array]) -> list[Array]:
        inside = in_domain(self._subject, [self._allowed(x) for x in candidates])
        return [x for x in inside if not self._is_on_edge(x)]

    def _is_on_edge(self, x: Array) -> bool:
        """There, a right gradient may be infinite."""
        nudge = 1e-9 * self._allowed(abs(noise(x.shape, 1)[0]))
        return math.inf in (self._subject.value(x + nudge), self._subject.value(x - nudge))

    @cached
    def _plain(self) -> list[Array]:
        return self._inside(points(self._subject))

    @cached
    def _scattered(self) -> list[Array]:
        return self._inside(generic_points(self._subject, 240))

    @cached
    def _value_size(self) -> float:
        return float(np.median([abs(self._subject.value(x)) for x in self._scattered[:20]] or 0))

    def _generic(self) -> list[Case]:
        return [{"x": x} for x in self._scattered[:20]]

    def _pairs(self) -> list[Case]:
        return [{"x": x, "y": y} for x, y in itertools.pairwise(self._scattered[:30])]

    def _directions(self) -> Iterator[Case]:
        shape = self._subject.shape
        if not self._plain and not self._scattered:
            cause = "It is NaN or infinite everywhere, or its domain is too small to find."
            raise Violation("no point tried has a finite value", cause, "value is finite somewhere")
        for x, direction in itertools.product(self._plain[:14], axes(shape)):
            yield {"x": x, "direction": direction}
        both = self._plain + self._scattered
        for x, direction in zip(both, noise(shape, len(both), seed=6), strict=True):
            yield {"x": x, "direction": direction}

    def _is_derivative(self, x: Array, direction: Array) -> None:
        subject, x, direction = self._subject, self._allowed(x), self._allowed(direction)
        if not direction.any() or subject.value(x) == math.inf:
            return
        gradient = subject.gradient(x)
        claimed = float(np.vdot(gradient, direction))
        size = float(np.linalg.norm(gradient) * np.linalg.norm(direction))
        slope = contradicting_slope(
            subject,
            subject.value,
            x,
            direction,
            claimed,
            slope_size=size,
            value_size=self._value_size,
        )
        if slope is not None:
            ratio = claimed / slope if slope else math.inf
            cause = "A term, a transpose or a branch is missing from one of the two."
            if ratio < 0:
                cause = "A sign is wrong."
            elif 0 < ratio < math.inf:
                cause = f"The gradient is {ratio:.4g} times too large: a factor, term or branch."
            observed = f"the gradient gives a slope of {claimed:.8g}, differences give {slope:.8g}"
            raise Violation(observed, cause)

    def _anywhere(self) -> list[Case]:
        return [{"x": self._allowed(x)} for x in points(self._subject) if self._scattered]

    def _is_defined(self, x: Array) -> None:
        """A logarithm's NaN is excused, since the gradient blows up on the way to it."""
        subject = self._subject
        if not math.isnan(subject.number("value", x=x)):
            return
        try:
            subject.gradient(x)
        except Violation:
            return  # the gradient agrees that x is outside
        start, outside = self._scattered[0], x
        inside = start
        for _ in range(60):
            middle = (inside + outside) / 2
            finite = subject.value(middle) < math.inf
            inside, outside = (middle, outside) if finite else (inside, middle)
        short_of_edge = inside + 1e-9 * (start - inside)
        steepness = np.linalg.norm(subject.array("gradient", None, False, x=short_of_edge))
        if steepness < 1e3 * np.linalg.norm(subject.gradient(start)):
            cause = "An overflow, 0/0 or 0*log(0). Outside a domain, return infinity."
            raise Violation("the value is NaN, though the gradient is finite", cause)

    def _steepest(self) -> Iterator[Case]:
        """Close pairs, turned by power iteration to where the gradient changes most."""
        subject = self._subject
        for x in self._plain[:28] + self._scattered[:10]:
            here, length = subject.gradient(x), subject.eps**0.25 * max(abs(x).max(), 0.1)
            move, y = noise(x.shape, 1, seed=7)[0], x
            for _ in range(_POWER_STEPS):
                if not np.linalg.norm(move):
                    break
                trial = x + length * self._allowed(move) / np.linalg.norm(move)
                if subject.value(trial) == math.inf:
                    break
                y, move = trial, subject.gradient(trial) - here
            yield {"x": x, "y": y}
        yield from self._pairs()

    def _is_bounded(self, x: Array, y: Array) -> None:
        subject, bound = self._subject, self._subject.number("lipschitz")
        if not 0 <= bound < math.inf:
            raise Violation(f"it is {bound}", "Leave `lipschitz` out if there is no such constant.")
        here, there = subject.gradient(x), subject.gradient(y)
        change, distance = np.linalg.norm(here - there), np.linalg.norm(x - y)
        rounding = 100 * subject.eps * (np.linalg.norm(here) + bound * np.linalg.norm(x))
        if change > (1 + 100 * subject.accuracy) * bound * distance + rounding:
            observed = f"it is {bound:.6g}, but the gradient changes at {change / distance:.6g}"
            raise Violation(observed, "A factor or a square is missing, or an estimate is too low.")

    def _is_hessian(self, x: Array, y: Array) -> None:
        subject, probe = self._subject, noise(x.shape, 1, seed=8)[0]
        diagonal = subject.array("curvature", x=x)
        product = diagonal * y
        if supports(subject.thing, HasCoupling):
            coupling = subject.array("coupling", x=x)
            product -= coupling * np.sum(coupling * y, axis=-1, keepdims=True)
        claimed = float(np.vdot(product, probe))
        slope = contradicting_slope(
            subject,
            lambda z: float(np.vdot(subject.array("gradient", None, False, x=z), probe)),
            x,
            y,
            claimed,
            slope_size=float(np.linalg.norm(diagonal * y) * np.linalg.norm(probe)),
            value_size=float(np.linalg.norm(subject.gradient(x))) + self._value_size,
        )
        if slope is not None:
            observed = f"along y it gives {claimed:.8g}, and differences of gradients {slope:.8g}"
            raise Violation(observed, "A factor is off, or the Hessian is not diagonal.")

    def _is_affine(self, x: Array, y: Array) -> None:
        here, there, middle = map(self._subject.gradient, (x, y, (x + y) / 2))
        if self._subject.differ(middle, (here + there) / 2, float(np.linalg.norm(here))):
            observed = "the gradient midway is not the mean of those at x and y"
            raise Violation(observed, "The term is not quadratic. Remove `quadratic = True`.")

    def _rows_add_up(self, x: Array) -> None:
        subject, order = (
            self._subject,
            np.random.default_rng(0).permutation(self._subject.thing.rows),
        )
        # A loss on predictions has a row of its argument for each row of data.
        on_predictions = hasattr(subject.thing, "losses")
        value, gradient = 0.0, np.zeros(x.shape)
        for rows in np.array_split(order, min(3, len(order))):
            index = rows if on_predictions else ...
            part = subject.about(subject.call("take_rows", rows=rows), x[index].shape)
            value += part.value(x[index])
            gradient[index] += part.gradient(x[index])
        if subject.differ(value, subject.value(x)) or subject.differ(gradient, subject.gradient(x)):
            observed = f"the parts give {value:.8g} with gradient {show(gradient)}"
            cause = "Each part must keep the whole's weights, and not be a mean over its own rows."
            raise Violation(f"{observed}, and the whole {subject.value(x):.8g}", cause)

    def _same_by_row(self, x: Array) -> None:
        subject = self._subject
        function, parameter = subject.call("scalar_slope")
        pairs = zip(x.ravel().tolist(), to_numpy(subject.thing.y).ravel().tolist(), strict=True)
        slopes = np.reshape([function(z, y, parameter) for z, y in pairs], x.shape)
        wanted = subject.array("slopes", z=x)
        if subject.differ(slopes, wanted):
            observed = f"it gives {show(slopes)}, not {show(wanted)}"
            raise Violation(observed, "The two formulas differ in this branch.")

    def _same_as_form(self, x: Array) -> None:
        A, b = self._subject.call("quadratic_form")
        gradient = to_numpy(A @ like(x, self._subject.template) + b)
        if self._subject.differ(gradient, self._subject.gradient(x)):
            cause = "It must be the symmetric A and the b of x'Ax/2 + b'x."
            raise Violation(f"A x + b is {show(gradient)}", cause)

    def _evaluates(self, x: Array) -> None:
        subject = self._subject
        at = subject.thing.evaluate(like(x, subject.template))
        if subject.differ(float(at.value), subject.value(x)) or subject.differ(
            to_numpy(at.gradient), subject.gradient(x)
        ):
            raise Violation("its value or gradient differs", "The shared work has another formula.")
