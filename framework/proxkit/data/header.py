"""Which of a table's first rows are titles, which names the columns, and which are data."""

import itertools
import re
import statistics
from collections.abc import Iterator
from typing import NamedTuple

from proxkit.data.cells import MISSING, is_number
from proxkit.data.dataset import folded
from proxkit.data.rows import Row
from proxkit.data.source import Source


class _Columns(NamedTuple):
    """What the lower rows of the sample, which are surely data, say of the columns."""

    width: int
    used: list[int]
    numeric: list[int]

    @classmethod
    def of(cls, rows: list[Row]) -> "_Columns":
        lower = [row for row in rows if _is_mostly_numbers(row)] or rows
        lower = lower[len(lower) // 2 :]
        width = statistics.mode(len(row.cells) for row in lower)
        columns = list(zip(*(row.cells for row in lower if len(row.cells) == width), strict=True))
        used = [j for j in range(width) if any(columns[j])]
        return cls(width, used, [j for j in used if any(map(is_number, columns[j]))])

    def are_filled_by(self, row: Row) -> bool:
        """The first is let off: above row numbers, a header has no name."""
        return all(j < len(row.cells) and row.cells[j] for j in self.used[1:] or self.used)

    def numbers_in(self, row: Row) -> Iterator[bool]:
        return (j < len(row.cells) and is_number(row.cells[j]) for j in self.numeric)

    def may_be_data(self, row: Row) -> bool:
        if row.is_comment or not any(self.numbers_in(row)):
            return False
        return self.are_filled_by(row) or (_is_mostly_numbers(row) and _filled(row) > 1)


def header_and_body(source: Source, rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """The row of names, and the rows of data. Only lines that cannot be data are titles."""
    if source.header is False:
        return None, list(itertools.dropwhile(lambda row: row.is_comment, rows))
    columns = _Columns.of(rows)
    start = next((i for i, row in enumerate(rows) if columns.may_be_data(row)), len(rows))
    found = _row_naming(source.header, rows, columns) if isinstance(source.header, str) else None
    found = _row_of_names(rows, start, columns) if found is None else found
    if found is not None:
        return _uncommented(rows[found]), rows[found + 1 :]
    if start and not rows[start - 1].is_comment:
        if _is_mostly_numbers(rows[start - 1]):
            return None, rows[start - 1 :]  # a short first row, which is refused as one
        _refuse_split_decimals(source, rows[start - 1], rows[start:])
    if source.header is True:
        return rows[start], rows[start + 1 :]
    _refuse_doubtful_header(source, rows[start:], columns.numeric)
    return None, rows[start:]


def _row_naming(name: str, rows: list[Row], columns: _Columns) -> int | None:
    """The first row with this name in it, if no row above has all of its numbers."""
    for i, row in enumerate(rows):
        cells = _uncommented(row).cells
        if len(cells) == columns.width and folded(name) in map(folded, cells):
            return i
        if not row.is_comment and all(columns.numbers_in(row)):
            break
    return None


def _row_of_names(rows: list[Row], start: int, columns: _Columns) -> int | None:
    """The first full row above the data: were it the last, a row of bad cells could pass for it."""
    above = map(_uncommented, rows[:start])
    full = [
        i
        for i, row in enumerate(above)
        if columns.are_filled_by(row) and len(row.cells) <= columns.width
    ]
    for i in full:
        # A comment, or a line that stands apart, is a title if a row of names follows it.
        apart = rows[i].is_comment or (i + 1 < len(rows) and rows[i + 1].first > rows[i].last + 1)
        if not (apart and i != full[-1] and _could_be_names(rows[full[-1]])):
            return i
    if start == len(rows):
        return 0
    # Names with a gap, or too few or too many of them, are still no title.
    is_partial = start > 0 and not rows[start - 1].is_comment and _filled(rows[start - 1]) > 1
    return start - 1 if is_partial else None


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_mostly_numbers(row: Row) -> bool:
    filled = list(filter(None, row.cells[:50]))
    return 2 * sum(map(is_number, filled)) > len(filled)


def _could_be_names(row: Row) -> bool:
    return not all(cell.lower() in MISSING for cell in row.cells)


def _uncommented(row: Row) -> Row:
    """The row without the mark that NumPy and others put before a header."""
    first = row.cells[0][1:].strip()
    if not row.is_comment or " " in first:  # "# of rooms" is a name as it stands
        return row
    return row._replace(cells=[first] * bool(first) + row.cells[1:])


def _refuse_split_decimals(source: Source, title: Row, body: list[Row]) -> None:
    """One name above lines such as "1,5" may be a single column with decimal commas."""
    pairs = [row.cells for row in body if len(row.cells) == 2]
    with source.text() as file:
        line = next(itertools.islice(file, body[0].first - 1, None))
    if pairs and source.separator is None and re.fullmatch(r"\s*[-+]?\d+,\d+\s*", line):
        advice = "Say which with --decimal , or --separator ,"
        choice = f"two columns, or the one column {title.cells[0]!r} with decimal commas"
        raise source.error(f"row {body[0].first} is ambiguous: it could be {choice}. {advice}")


def _refuse_doubtful_header(source: Source, body: list[Row], numeric: list[int]) -> None:
    """A first row with both names and numbers, or pandas' own 0, 1, 2, may be either."""
    first, advice = body[0], "Say whether it is one with --header or --no-header."
    for j, cell in ((j, first.cells[j]) for j in numeric if j < len(first.cells)):
        if not is_number(cell) and cell.lower() not in MISSING:
            cause = f"{cell!r} is not a number, so the row may be a header"
            raise source.error(f"row {first.first}, column {j + 1}: {cause}. {advice}")
    counting = list(filter(None, first.cells))
    if counting == [str(j) for j in range(len(counting))] and len(counting) > 1:
        rest = [cell for row in body[1:] for cell in row.cells[-len(counting) :]]
        if rest and not any(cell.lstrip("-").isdecimal() for cell in rest):
            raise source.error(f"row {first.first} counts from 0, as a header may. {advice}")
