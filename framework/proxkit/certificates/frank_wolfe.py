"""The Frank–Wolfe gap ⟨∇f(x), x − s⟩, where s is the oracle's answer to ∇f(x)."""

import math

import attrs

from proxkit.arrays import Array, dot, epsilon, largest, namespace, noise_like, norm
from proxkit.certificates.base import Assessment, Certificate, Certifier, relative
from proxkit.certificates.composite import CompositeCertifier
from proxkit.certificates.oracle import Oracle
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.model import Problem
from proxkit.protocols import Prox, supports
from proxkit.state import Start, State
from proxkit.terms.evaluation import Evaluation, reuse

# A point that is a combination of vertices is known to this many epsilons of their size.
_RESOLUTION = 32
# The scale is at most this many times what the curvature at the assessed point accounts for.
_GROWTH = 100


class FrankWolfeCertifier:
    """The gap is relative to f(cold start) − f*: all that there was to gain.

    It bounds f(x) − f* if f is convex, and otherwise shows stationarity.
    """

    def __init__(self, problem: Problem, start: Start) -> None:
        self._problem, self._start = problem, start
        self._oracle = Oracle.shared(problem, start)
        self._convex = problem.convex
        self._without_oracle: Certifier | None = None
        self._previous: Evaluation | None = None
        self._stiffness = 0.0  # the fastest that the gradient has been seen to change

    def __call__(self, state: State) -> Assessment:
        if self._without_oracle is None:
            try:
                return self._with_details(state, self._assess(state))
            except InputError:
                if not supports(self._oracle.region, Prox) or self._problem.composite is None:
                    raise
                # An unbounded set has no finite gap, but its projection still gives a certificate.
                self._without_oracle = CompositeCertifier(self._problem, self._start)
        return self._without_oracle(state)

    def _with_details(self, state: State, assessment: Assessment) -> Assessment:
        details: dict[str, object] = {"oracle_calls": self._oracle.calls}
        if state.x is self._start.x:
            ones = namespace(state.x).ones(1, dtype=state.x.dtype, device=state.x.device)
            details |= {"vertices": state.x[None, ...], "weights": ones}
        return attrs.evolve(assessment, details=details)

    def _certificate(self, value: float) -> Certificate:
        return Certificate("Frank–Wolfe gap", value, proves_optimality=self._convex)

    def _assess(self, state: State) -> Assessment:
        x, oracle, tol = state.x, self._oracle, self._start.tol
        if x is self._start.x and not oracle.entry.reached:
            return Assessment(math.inf, self._certificate(1.0), self._distance(x))
        at = reuse(state.evaluation, self._problem.smooth, x)
        value = float(at.value)
        if not (math.isfinite(value) and math.isfinite(largest(at.gradient))):
            return Assessment(value, self._certificate(1.0))
        error = self._relative_gap(at)
        # A combination of vertices is tested only when it matters: the test may cost a projection.
        tested = x is not self._start.x and (error <= tol or "vertices" not in state.details)
        if tested and oracle.contains(x) is False:
            distance = self._distance(x)
            error = max(error, relative(distance, norm(x) + distance), 2 * tol)
            return Assessment(value, self._certificate(error), distance)
        return Assessment(value, self._certificate(error))

    def _distance(self, x: Array) -> float:
        """From a point outside the set to one inside: the nearest, if the set can project."""
        region, oracle = self._oracle.region, self._oracle
        if supports(region, Prox):
            return norm(x - region.prox(x, 1.0))
        return norm(x - (oracle.cold_point if oracle.entry.point is x else oracle.entry.point))

    def _relative_gap(self, at: Evaluation) -> float:
        vertex = self._oracle(at.gradient)
        reference, gained = self._null, _rise(at, self._null)
        gap = self._gap(at, vertex, gained)
        if gap == 0:
            return 0.0
        if (gained <= 0 or not self._convex) and self._may_be_stationary(reference, at.x, vertex):
            reference = self._spare
            gained = _rise(at, reference)
        gained = max(gained, 0.0) if self._convex else abs(gained)
        if gap <= self._start.tol * (gained + gap):
            # A loss that grows exponentially would get a vast scale from one far vertex.
            gained = min(gained, _GROWTH * _modelled_rise(at, reference))
        return relative(gap, gained + gap)

    def _may_be_stationary(self, at: Evaluation, *others: Array) -> bool:
        """False if it is downhill to one of these points of the set, which takes no oracle call."""
        return all(dot(at.gradient, at.x - x) <= 0 or self._gap(at, x, 0.0) == 0 for x in others)

    def _gap(self, at: Evaluation, vertex: Array, gained: float) -> float:
        """The gap beyond its round-off. One below zero is as much a fault as one above."""
        x, gradient, eps = at.x, at.gradient, epsilon(at.x)
        chord = vertex - x
        gap = abs(float(dot(gradient, chord)))
        gap -= 8 * eps * float(dot(abs(gradient), abs(x) + abs(vertex)))
        if gap <= 0:
            return 0.0
        length = norm(chord)
        blur = _RESOLUTION * eps * max(1.0, norm(x) / length)  # as a share of the chord
        before, self._previous = self._previous, at
        if before is not None and (moved := norm(x - before.x)) > 0:
            self._stiffness = max(self._stiffness, norm(gradient - before.gradient) / moved)
            if gap > 1e3 * blur * self._stiffness * length**2:
                return gap
        # What the gradient would change by along the chord, of which `blur` cannot be resolved.
        share = min(max(math.sqrt(eps), 1e3 * blur), 0.5)
        near = at.at(x + share * chord)
        if near.value < at.value - 1e3 * eps * (abs(at.value) + abs(gained)):
            return gap  # seen without a second gradient
        change = (near.gradient - gradient) / share
        bend = float(dot(change, chord))
        if not gap**2 <= eps * bend * (abs(float(at.value)) + abs(gained)) < math.inf:
            return gap  # a step would still lower the value, however vast the set
        unresolved = namespace(x).minimum(abs(gradient), blur * abs(change))
        return max(gap - float(dot(unresolved, abs(chord))), 0.0)

    def _at(self, x: Array) -> Evaluation:
        return reuse(self._start.evaluation, self._problem.smooth, x)

    @cached
    def _null(self) -> Evaluation:
        """The cold start, or the run's own where the objective is not finite there."""
        x, start = self._oracle.cold_point, self._start.x
        null = self._at(start if namespace(x).all(x == start) else x)
        finite = math.isfinite(null.value) and math.isfinite(largest(null.gradient))
        return null if finite else self._at(start)

    @cached
    def _spare(self) -> Evaluation:
        """The cold start, unless it leaves nothing to gain; then a vertex that does."""
        null = self._null
        try:
            if self._gap(null, self._oracle(null.gradient), 0.0) > 0:
                return null
            noise = noise_like(tuple(null.x.shape), null.x)
            for direction in (-null.gradient, noise, -noise):
                other = null.at(self._oracle(direction))
                if 0 < abs(float(other.value) - float(null.value)) < math.inf:
                    return other
        except InputError:  # unbounded in a direction that the run itself need never ask
            return null
        return self._at(self._start.x)


def _rise(at: Evaluation, other: Evaluation) -> float:
    """f(other) − f(at), which a large constant in f does not spoil."""
    move = other.x - at.x
    rise = float(dot(at.gradient, move)) + at.excess(other, move)
    return rise if math.isfinite(rise) else 0.0


def _modelled_rise(at: Evaluation, other: Evaluation) -> float:
    """The same by the second-order model at `at`, with each of its terms counted as positive."""
    share, move = 1e-3, other.x - at.x
    excess = at.excess(at.at(at.x + share * move), share * move)
    rise = abs(float(dot(at.gradient, move))) + abs(excess) / share**2
    return rise if math.isfinite(rise) else 0.0
