"""The lines of a table as rows of cells, each knowing its place in the file."""

import csv
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from proxkit.data.cells import is_number

WHITESPACE = " "


class Row(NamedTuple):
    """The cells that begin on line `first` of the file and end on line `last`."""

    first: int
    last: int
    cells: list[str]
    is_comment: bool


def rows_of(lines: Iterable[str], separator: str, skipped: int = 0) -> Iterator[Row]:
    """The rows with something in them, from the lines that follow the first `skipped`."""
    lines = itertools.islice(lines, skipped, None)
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    first = skipped + 1
    try:
        for cells in reader:
            last, stripped = skipped + reader.line_num, list(map(str.strip, cells))
            if any(stripped):
                yield Row(first, last, stripped, _is_comment(stripped, separator))
            first = last + 1
    except csv.Error as error:
        raise ValueError(f"row {first}: {error}. Is a quote left open?") from None


def _is_comment(cells: list[str], separator: str) -> bool:
    """A row of data may begin with a hash too, as "# 1" does, and must not be passed over."""
    if separator == WHITESPACE:
        return cells[0] in ("#", "%") and not any(map(is_number, cells[1:2]))
    is_marked = cells[0].startswith("# ") or (cells[0] == "#" and not any(cells[1:]))
    return is_marked and not any(map(is_number, cells[1:]))
