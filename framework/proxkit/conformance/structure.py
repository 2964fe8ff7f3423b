"""The laws of the structure that a prox declares, which the faster solvers rely on."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from proxkit.arrays import Array, to_numpy
from proxkit.conformance.inputs import STEPS, generic_points, noise
from proxkit.conformance.laws import Case, Law, Violation
from proxkit.conformance.prox import prox_cases
from proxkit.conformance.report import show
from proxkit.conformance.rivals import answer, prox_objective
from proxkit.conformance.subject import Subject
from proxkit.lazy import cached
from proxkit.protocols import (
    HasGroupSlopes,
    HasKinks,
    HasScalarProx,
    HasUnpenalised,
    Restricts,
    supports,
)
from proxkit.terms.separable import group_labels, separates, unpenalised_entries


class StructureLaws:
    """Each faster form of the term must give what `prox` and `value` give."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    def __iter__(self) -> Iterator[Law]:
        thing = self._subject.thing
        if separates(thing):
            yield Law("the term is separable as declared", self._separates, self._mixtures)
        if supports(thing, Restricts) and separates(thing):
            yield Law("restrict gives the term on some entries", self._restricts, self._mixtures)
        if supports(thing, HasUnpenalised):
            yield Law("the term ignores unpenalised entries", self._ignores, self._cases)
        if supports(thing, HasKinks):
            yield Law("kinks gives the same term", self._same_as_kinks, self._cases)
        if hasattr(thing, "corners"):
            yield Law("corners gives the same term", self._same_as_corners, self._cases)
        if supports(thing, HasGroupSlopes):
            yield Law("group_slopes weigh the groups' lengths", self._sums_groups, self._cases)
        if supports(thing, HasScalarProx):
            yield Law("scalar_prox agrees with prox", self._same_by_entry, self._cases)
        if hasattr(thing, "scaled"):
            yield Law("scaled gives a multiple of the term", self._scales, self._cases)
        if getattr(thing, "row_slopes", None) is not None:
            yield Law("row_slopes weigh the rows' lengths", self._sums_rows, self._cases)
        if hasattr(thing, "euclidean_radius"):
            yield Law("the set is the ball of euclidean_radius", self._is_ball, self._cases)

    def _cases(self) -> list[Case]:
        generic = zip(generic_points(self._subject, 100), itertools.cycle(STEPS))
        return prox_cases(self._subject) + [{"v": v, "step": step} for v, step in generic]

    @cached
    def _labels(self) -> Array:
        thing, shape = self._subject.thing, self._subject.shape
        if getattr(thing, "separable", False) not in (True, False, "rows", None):
            raise Violation(f"separable is {thing.separable!r}", "It must be True or 'rows'.")
        labels = np.asarray(group_labels(thing, shape))
        if labels.shape != (math.prod(shape),) or labels.dtype.kind not in "iu" or labels.min() < 0:
            cause = "It must give a whole number, from 0 up, for each flattened entry."
            raise Violation(f"group_labels returned {show(labels)}", cause)
        return labels.reshape(shape)

    def _mixtures(self) -> Iterator[Case]:
        generator, groups = np.random.default_rng(0), self._labels.max() + 1
        for case, other in itertools.pairwise(self._cases()[:120]):
            chosen = generator.permutation(groups)[: generator.integers(1, max(groups, 2))]
            yield case | {"w": other["v"], "part": np.isin(self._labels, chosen)}

    def _separates(self, v: Array, step: float, w: Array, part: Array) -> None:
        subject, cause = self._subject, "The parts interact. Remove or correct the declaration."
        p, q = subject.prox(v, step), subject.prox(w, step)
        mixed, rest = np.where(part, p, q), np.where(part, q, p)
        self._expect(
            mixed, np.where(part, v, w), step, "taking `part` from v and the rest from w", cause
        )
        apart, swapped = ([subject.value(x) for x in pair] for pair in ((p, q), (mixed, rest)))
        if subject.differ(sum(apart), sum(swapped), sum(map(abs, apart))):
            observed = f"swapping `part` between two points turns values {apart} into {swapped}"
            raise Violation(observed, cause)

    def _restricts(self, v: Array, step: float, w: Array, part: Array) -> None:
        subject, entries = self._subject, np.flatnonzero(part)
        restricted = subject.call("restrict", entries=entries, shape=subject.shape)
        own = subject.about(restricted, entries.shape)
        cause = "A parameter with a value for each entry or group is not cut down to `entries`."
        p, q = subject.prox(v, step), subject.prox(w, step)
        mixed = p.copy()
        mixed[part] = own.prox(v[part], step)
        self._expect(mixed, v, step, "with the restricted prox on `part`", cause)
        whole = subject.value(p), subject.value(np.where(part, q, p))
        change = own.value(p[part]) - own.value(q[part])
        if subject.differ(whole[0] - whole[1], change, sum(map(abs, whole))):
            observed = (
                f"its value changes by {change:.8g}, the whole's by {whole[0] - whole[1]:.8g}"
            )
            raise Violation(observed, cause)

    def _ignores(self, v: Array, step: float) -> None:
        subject = self._subject
        free = unpenalised_entries(subject.thing, subject.shape)
        p = subject.prox(v, step)
        moved = p.copy()
        moved.flat[free] += noise(free.shape, 1)[0]
        value_changes = subject.differ(subject.value(p), subject.value(moved))
        if value_changes or subject.differ(p.flat[free], v.flat[free]):
            observed = f"the value or the prox depends on one of the entries {show(free)}"
            raise Violation(observed, "The mask is inverted, or marks a penalised entry.")

    def _same_as_kinks(self, v: Array, step: float) -> None:
        self._same_about(self._subject.call("kinks"), 0.0, v, step)

    def _same_as_corners(self, v: Array, step: float) -> None:
        kinks, centre = self._subject.call("corners")
        self._same_about(kinks, to_numpy(centre), v, step)

    def _same_about(self, term: Any, centre: Array | float, v: Array, step: float) -> None:
        subject, cause = self._subject, "A slope or the ridge lacks a factor that the term has."
        kinks = subject.about(term, subject.shape)
        p = kinks.prox(v - centre, step) + centre
        self._expect(p, v, step, "by its kinks", cause)
        if subject.differ(value := kinks.value(p - centre), subject.value(p)):
            values = f"{value:.8g}, not {subject.value(p):.8g}"
            raise Violation(f"at {show(p)} its kinks give the value {values}", cause)

    def _same_by_entry(self, v: Array, step: float) -> None:
        form = self._subject.call("scalar_prox")
        rows = zip(v.ravel(), to_numpy(form.table(v.shape)), strict=True)
        p = np.array([form.function(entry, step, *row) for entry, row in rows], dtype=float)
        cause = "The two formulas differ in this branch, or the parameters are in another order."
        self._expect(p.reshape(v.shape), v, step, "entry by entry", cause)

    def _scales(self, v: Array, step: float) -> None:
        subject, cause = self._subject, "The factor must multiply the whole value, once."
        triple = subject.about(subject.call("scaled", factor=3.0), subject.shape)
        self._expect(p := triple.prox(v, step / 3), v, step, "scaled by 3, at step/3", cause)
        if subject.differ(triple.value(p), 3 * subject.value(p)):
            raise Violation(
                f"scaled by 3, its value at {show(p)} is not three times as much", cause
            )

    def _sums_rows(self, v: Array, step: float) -> None:
        lengths = np.linalg.norm(v.reshape(len(v), -1), axis=1)
        self._weighs(self._subject.thing.row_slopes, lengths, v)

    def _sums_groups(self, v: Array, step: float) -> None:
        labels, slopes = self._labels.ravel(), np.zeros(self._labels.max() + 1)
        slopes[labels] = self._subject.call("group_slopes", shape=v.shape)
        self._weighs(slopes, np.sqrt(np.bincount(labels, v.ravel() ** 2)), v)

    def _weighs(self, slopes: Array, lengths: Array, v: Array) -> None:
        total = float(np.sum(np.where(lengths > 0, slopes * lengths, 0)))
        if self._subject.differ(total, value := self._subject.value(v)):
            raise Violation(f"they give {total:.8g}, not {value:.8g}", "A weight is missing.")

    def _is_ball(self, v: Array, step: float) -> None:
        radius, length = self._subject.thing.euclidean_radius, np.linalg.norm(v)
        nearest = v if length <= radius else radius / length * v
        self._expect(nearest, v, step, "for that ball", "It has another radius, centre or norm.")

    def _expect(self, p: Array, v: Array, step: float, how: str, cause: str) -> None:
        """p must be the prox of v, or tie with it where a nonconvex term has several."""
        subject = self._subject
        found = answer(subject, v, step)
        if not subject.differ(p, found.p, float(np.linalg.norm(v))):
            return
        scores = (
            prox_objective(found, p, subject.value(p)),
            prox_objective(found, found.p, found.value),
        )
        if not abs(scores[0] - scores[1]) <= 100 * subject.eps * abs(scores[1]):
            raise Violation(f"{how} the answer is {show(p)}, but prox gives {show(found.p)}", cause)
