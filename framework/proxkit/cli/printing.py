"""Tables for a terminal, the rows that show a solution, and the exit of an unconverged run."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click
import numpy as np

import proxkit as pk
from proxkit.arrays import Array
from proxkit.cli.binding import Binding

UNCONVERGED = 3  # the exit code: 1 is for errors, and 2 for usage
_MOST_ROWS, _MOST_COLUMNS = 60, 12
_ALL = slice(None)
_ADVICE = {
    pk.Status.ITERATION_LIMIT: "Raise --max-iter, loosen --tol, or try another --algorithm.",
    pk.Status.TIME_LIMIT: "Raise --max-time, or loosen --tol.",
}


def table(rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns, with numbers to the right."""
    cells = list(rows)
    texts = [[_text(cell) for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    sides = ["<" if isinstance(cell, str) else ">" for cell in cells[-1]]
    lines = (
        "  ".join(
            f"{text:{side}{width}}" for text, side, width in zip(row, sides, widths, strict=True)
        )
        for row in texts
    )
    return "\n".join(line.rstrip() for line in lines)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell + 0.0:.8g}"
    # A name from a file must not send commands to the terminal.
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(cell))


def axis_names(binding: Binding, shape: tuple[int, ...]) -> tuple[list[Any], list[str]]:
    """A name for each row of a variable and for each column of the rest, by default its number."""
    count, width = shape[0], int(np.prod(shape[1:]))
    rows = binding.names if len(binding.names) == count else range(1, count + 1)
    if len(shape) == 1:
        return list(rows), ["coefficient" if binding.model else "x"]
    columns = binding.column_names if len(binding.column_names) == width else range(1, width + 1)
    return list(rows), list(map(str, columns))


def solution_rows(
    binding: Binding, x: Array, labels: Array | None, shown: Array | slice = _ALL
) -> Iterator[list[Any]]:
    """A header, and a row for each `shown` index of the first axis, with any cluster it is in."""
    names, columns = axis_names(binding, x.shape)
    clusters = labels.tolist() if labels is not None and labels.shape == x.shape[:1] else []
    yield ["name", *["label"] * bool(clusters), *columns]
    indices = np.arange(len(x))[shown].tolist()
    for i, row in zip(indices, x.reshape(len(x), -1)[shown].tolist(), strict=True):
        yield [names[i], *clusters[i : i + 1], *row]


def solution_table(binding: Binding, x: Array, labels: Array | None) -> str:
    """All of a small solution, and of a large one the rows furthest from zero."""
    if len(x) <= _MOST_ROWS and x[0].size <= _MOST_COLUMNS:
        return table(solution_rows(binding, x, labels))
    sizes = np.abs(x.reshape(len(x), -1)).max(axis=1)
    if not sizes.any():
        return f"All {x.size} entries of x are zero."
    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(_MOST_ROWS, np.count_nonzero(sizes))])
    note = f"x has shape {x.shape}, and {np.count_nonzero(sizes)} of its rows are not zero."
    if len(shown) < np.count_nonzero(sizes) or x[0].size > _MOST_COLUMNS:
        note += " Only the largest are shown, in part: --json and --out give everything."
    rows = (row[: _MOST_COLUMNS + 2] for row in solution_rows(binding, x, labels, shown))
    return f"{table(rows)}\n{note}"


@contextlib.contextmanager
def without_convergence_warnings() -> Iterator[None]:
    """They advise in Python's terms; `exit_if_unconverged` does so in the command's."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pk.ConvergenceWarning)
        yield


def exit_if_unconverged(results: dict[str, pk.Result]) -> None:
    failed = {label: result for label, result in results.items() if not result.converged}
    for label, result in list(failed.items())[:5]:
        evidence = f"{result.certificate.kind} {result.certificate.value:.1e}"
        advice = _ADVICE.get(result.status, result.advice)
        click.echo(f"Not converged: {label}: {result.status}, {evidence}. {advice}", err=True)
    if len(failed) > 5:
        click.echo(f"Not converged: {len(failed) - 5} more.", err=True)
    if failed:
        raise click.exceptions.Exit(UNCONVERGED)
