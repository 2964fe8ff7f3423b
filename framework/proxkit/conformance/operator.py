"""The laws of a linear operator."""

import itertools
from collections.abc import Iterator

import numpy as np

from proxkit.arrays import Array, is_sparse, like, to_numpy
from proxkit.conformance.contract import keeps_dtype, repeatable
from proxkit.conformance.inputs import axes, noise, patterns
from proxkit.conformance.laws import Case, Law, Violation
from proxkit.conformance.report import show
from proxkit.conformance.subject import Subject
from proxkit.linear.base import HasColumns, HasNormBound, SolvesNormal
from proxkit.linear.norms import largest_eigenvalue
from proxkit.protocols import supports


class OperatorLaws:
    """Everything that an operator offers must follow from `apply`."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._image = tuple(subject.thing.output_shape)

    def __iter__(self) -> Iterator[Law]:
        subject, thing = self._subject, self._subject.thing
        yield Law("apply is linear", self._is_linear, self._points)
        yield Law("adjoint is the transpose of apply", self._is_adjoint, self._pairs)
        for method, cases in (("apply", self._points), ("adjoint", self._images)):
            yield repeatable(subject, method, cases)
            yield keeps_dtype(subject, method, cases)
        if supports(thing, HasNormBound):
            yield Law("norm_bound is at least the norm", self._bounds_norm)
        if supports(thing, SolvesNormal):
            yield Law("normal_solver solves its system", self._solves, self._systems)
        if getattr(thing, "orthogonal", False):
            yield Law("an orthogonal map's adjoint is its inverse", self._inverts, self._pairs)
        if getattr(thing, "frame_bound", None) is not None:
            yield Law("apply after adjoint is frame_bound times u", self._is_frame, self._images)
        if hasattr(thing, "scaled_rows"):
            yield Law("scaled_rows multiplies each row", self._scales_rows, self._pairs)
        if getattr(thing, "first_axis", False):
            yield Law("further axes pass through a matrix", self._passes_axes, self._pairs)
        if supports(thing, HasColumns):
            yield Law("a stored matrix's parts agree with it", self._parts_agree, self._pairs)

    def _apply(self, x: Array) -> Array:
        return self._subject.array("apply", self._image, x=x)

    def _adjoint(self, u: Array) -> Array:
        return self._subject.array("adjoint", self._subject.shape, u=u)

    def _points(self) -> list[Case]:
        return [{"x": x} for x in axes(self._subject.shape, 3) + patterns(self._subject.shape)]

    def _images(self) -> list[Case]:
        return [{"u": u} for u in axes(self._image, 3) + list(noise(self._image, 4, seed=1))]

    def _pairs(self) -> Iterator[Case]:
        return (x | u for x, u in itertools.product(self._points()[::3], self._images()))

    def _is_linear(self, x: Array) -> None:
        y = noise(x.shape, 1, seed=2)[0]
        own, other = self._apply(x), self._apply(y)
        if self._subject.differ(self._apply(y - 3 * x), other - 3 * own, float(abs(other).max())):
            observed = f"apply(y - 3x) is not apply(y) - 3 apply(x), for y = {show(y)}"
            raise Violation(observed, "An offset belongs in `compose(term, A, offset)`.")

    def _is_adjoint(self, x: Array, u: Array) -> None:
        image, back = self._apply(x), self._adjoint(u)
        forward, backward = float(np.vdot(image, u)), float(np.vdot(x, back))
        size = np.linalg.norm(image) * np.linalg.norm(u) + np.linalg.norm(x) * np.linalg.norm(back)
        if self._subject.differ(forward, backward, float(size)):
            observed = f"<apply(x), u> = {forward:.8g}, but <x, adjoint(u)> = {backward:.8g}"
            raise Violation(observed, "A sign, a flipped kernel, a boundary or a repeated index.")

    def _bounds_norm(self) -> None:
        probe = noise(self._subject.shape, 1)[0]
        norm = max(largest_eigenvalue(lambda x: self._adjoint(self._apply(x)), probe), 0) ** 0.5
        bound = self._subject.number("norm_bound")
        if not bound >= norm * (1 - 1e3 * self._subject.accuracy):
            cause = "It must bound the largest singular value from above."
            raise Violation(f"it is {bound:.8g}, and the norm {norm:.8g}", cause)

    def _systems(self) -> Iterator[Case]:
        for shift, weight in ((1.0, 1.0), (0.3, 5.0), (7.0, 0.01)):
            yield from (case | {"shift": shift, "weight": weight} for case in self._points())

    def _solves(self, x: Array, shift: float, weight: float) -> None:
        subject, b = self._subject, shift * x + weight * self._adjoint(self._apply(x))
        solve = subject.call("normal_solver", shift=shift, weight=weight)
        found = subject.about(solve, subject.shape)
        found.template = subject.template
        solution = found.array("__call__", b=b)
        if subject.differ(solution, x, float(np.linalg.norm(b)) / shift):
            observed = f"for b = (shift I + weight A'A) x it returns {show(solution)}"
            raise Violation(observed, "The boundary differs from apply's, or the two are swapped.")

    def _inverts(self, x: Array, u: Array) -> None:
        differ = self._subject.differ
        if differ(self._adjoint(self._apply(x)), x) or differ(self._apply(self._adjoint(u)), u):
            cause = "The map is not square or not normalised. Remove `orthogonal = True`."
            raise Violation("there and back again does not give x and u", cause)

    def _is_frame(self, u: Array) -> None:
        image = self._apply(self._adjoint(u))
        if self._subject.differ(image, self._subject.thing.frame_bound * u):
            cause = "The rows are not orthogonal and of one length, whose square it must be."
            raise Violation(f"it gives {show(image)}", cause)

    def _scales_rows(self, x: Array, u: Array) -> None:
        subject = self._subject
        scaled = subject.about(subject.call("scaled_rows", factors=abs(u)), subject.shape)
        image = scaled.array("apply", self._image, x=x)
        if subject.differ(image, abs(u) * self._apply(x)):
            cause = "The factors replace the rows' own weights, or are squared."
            raise Violation(f"with the factors |u|, apply gives {show(image)}", cause)

    def _passes_axes(self, x: Array, u: Array) -> None:
        subject = self._subject
        for method, one, image in (("apply", x, self._apply(x)), ("adjoint", u, self._adjoint(u))):
            wanted = np.multiply.outer(image, [1.0, -2.0])
            both = subject.array(method, wanted.shape, x=np.multiply.outer(one, [1.0, -2.0]))
            if subject.differ(both, wanted):
                cause = "It works along the last axis. Use the first, or remove `first_axis`."
                raise Violation(f"{method} mixes up the columns of a matrix", cause)

    def _parts_agree(self, x: Array, u: Array) -> None:
        subject, matrix = self._subject, self._subject.thing
        rows, columns = np.arange(0, len(u), 2), np.arange(0, len(x), 2)
        weights, image = abs(u), self._apply(x)
        own_x, own_weights = like(x, subject.template), like(weights, subject.template)
        gram, entries = to_numpy(matrix.gram(own_weights)), matrix.array()
        factors = like(np.outer(u, np.ones(len(x))), subject.template)
        claims = {
            "array": ((entries if is_sparse(entries) else to_numpy(entries)) @ x, image),
            "gram": (gram @ x, self._adjoint(weights * image)),
            "squared_column_norms": (matrix.squared_column_norms(own_weights), np.diagonal(gram)),
            "take_rows": (matrix.take_rows(rows).apply(own_x), image[rows]),
            "take_columns": (
                matrix.take_columns(columns).adjoint(own_weights),
                self._adjoint(weights)[columns],
            ),
            "multiplied": (matrix.multiplied(factors).apply(own_x), u * image),
        }
        for method, (given, wanted) in claims.items():
            if subject.differ(to_numpy(given), wanted):
                raise Violation(f"`{method}` disagrees with apply", "It is of another matrix.")
