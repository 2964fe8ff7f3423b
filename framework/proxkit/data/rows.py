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
                yield Row(first, last, stripped)
            first = last + 1
    except csv.Error as error:
        raise ValueError(f"row {first}: {error}. Is a quote left open?") from None


def is_comment(row: Row) -> bool:
    return row.cells[0].partition(" ")[0] in ("#", "%") and not any(map(is_number, row.cells[1:2]))
