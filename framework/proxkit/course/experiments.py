"""What an experiment is: a generator of findings, run in a lab that holds the data and the size."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.course.experiments_bar import Bar
from proxkit.course.experiments_data import Digits, Material
from proxkit.errors import InputError

Size = TypeVar("Size")


def _truth(value: Any) -> bool:
    return bool(value)


@attrs.frozen
class Claim:
    """A statement, whether this run bore it out, and the numbers that decided that."""

    statement: str
    holds: bool = attrs.field(converter=_truth)
    evidence: str = ""

    @classmethod
    def close(cls, statement: str, got: Any, expected: Any, tol: float = 1e-9) -> "Claim":
        """That `got` is `expected`, within `tol` times the larger of 1 and its largest entry."""
        got, expected = _paired(got, expected)
        error, allowed = np.abs(got - expected).max(), tol * max(1.0, np.abs(expected).max())
        found = f"{got.item():.8g} against {expected.item():.8g}" if got.size == 1 else ""
        evidence = f"{found or f'{got.size:,} values'}: off by {error:.1e}, allowed {allowed:.1e}"
        return cls(statement, error <= allowed < np.inf, evidence)

    @classmethod
    def at_most(cls, statement: str, values: Any, bounds: Any, tol: float = 1e-9) -> "Claim":
        """That each value is at most its bound, within `tol` times the larger of 1 and that."""
        values, bounds = _paired(values, bounds)
        with np.errstate(invalid="ignore"):
            margins = (bounds - values) / np.clip(np.abs(bounds), 1.0, np.finfo(float).max)
        worst = np.argmin(margins)  # a NaN comes first, and fails
        margin = margins.flat[worst]
        relation = "≤" if margin >= 0 else "≈" if margin >= -tol else "is not at most"
        evidence = f"{values.flat[worst]:.6g} {relation} {bounds.flat[worst]:.6g}"
        if values.size > 1:
            evidence = f"the tightest of {values.size:,} comparisons is {evidence}"
        return cls(statement, margin >= -tol, evidence)


def _paired(first: Any, second: Any) -> tuple[Array, Array]:
    first, second = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if first.ndim and second.ndim and first.shape != second.shape:
        raise InputError(f"A claim compares shape {first.shape} with shape {second.shape}.")
    first, second = np.broadcast_arrays(first, second)
    if first.size == 0:
        raise InputError("A claim needs at least one value to compare.")
    return first, second


@attrs.frozen
class Table:
    """Rows of numbers or text. Cells are shown as they are; the caption and columns are typeset."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


@attrs.frozen
class Figure:
    """A matplotlib figure with its caption."""

    caption: str
    canvas: Any


def panels(
    caption: str, columns: int = 1, rows: int = 1, *, height: float = 3.2, **options: Any
) -> tuple[Figure, Any]:
    """A figure as wide as the report, and its axes: one, or a flat array of them.

    `height` is that of a row, in inches. `options` go to matplotlib's `subplots`.
    """
    import matplotlib.figure

    width = 9.0 if columns > 1 else 6.5
    canvas = matplotlib.figure.Figure(figsize=(width, height * rows), layout="constrained")
    axes = canvas.subplots(rows, columns, squeeze=False, **options).ravel()
    return Figure(caption, canvas), axes if len(axes) > 1 else axes[0]


# A string is a paragraph. In it, and in statements and captions, $LaTeX$ is typeset.
Finding: TypeAlias = str | Claim | Table | Figure
Findings: TypeAlias = Iterable[Finding]


@attrs.frozen(eq=False)
class Lab:
    """What an experiment is given. `rng` starts afresh for each, so that reports repeat."""

    full: bool = False
    material: Material = attrs.Factory(Material)
    rng: np.random.Generator = attrs.Factory(lambda: np.random.default_rng(0))
    bar: Bar = attrs.Factory(lambda: Bar(False, ""))

    def size(self, quick: Size, full: Size) -> Size:
        """`full` under `--full`, and otherwise `quick`."""
        return full if self.full else quick

    def digits(self) -> Digits:
        """The user's MNIST, or else scikit-learn's 8 × 8 digits."""
        return self.material.digits()

    def points(self) -> Array | None:
        """The user's two-column file, if there is one."""
        return self.material.points()

    def progress(self, share: float, note: str = "") -> None:
        """Say how much of this experiment is done, from 0 to 1."""
        self.bar(share, note)


@attrs.frozen
class Experiment:
    """One section of a report."""

    title: str
    run: Callable[[Lab], Findings]


def experiment(title: str) -> Callable[[Callable[[Lab], Findings]], Experiment]:
    """Make an experiment of a function that takes a `Lab` and yields findings."""
    if not isinstance(title, str):
        raise InputError('An experiment needs a title, as in @experiment("Step sizes").')
    return lambda run: Experiment(title, run)
