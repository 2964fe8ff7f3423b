"""How a table is laid out, from its first lines: the separator, the header and the decimal mark."""

import csv
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from proxkit.data.cells import MISSING, is_number, proven_mark
from proxkit.data.dataset import folded
from proxkit.data.source import Source
from proxkit.errors import InputError

WHITESPACE = " "
_SEPARATORS = ("\t", ";", ",", "|")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE}
# The sample is this many filled lines, or fewer where they are long.
_MOST_LINES, _FEWEST_LINES, _ENOUGH_CHARACTERS = 100, 12, 30_000


class Row(NamedTuple):
    """The cells that begin on line `first` of the file and end on line `last`."""

    first: int
    last: int
    cells: list[str]


class Layout(NamedTuple):
    separator: str
    decimal: str | None  # None where the first lines do not tell
    header: Row | None
    skipped: int  # the lines before the data
    width: int


def rows_of(lines: Iterable[str], separator: str, skipped: int = 0) -> Iterator[Row]:
    """The rows with something in them, from the lines that follow the first `skipped`."""
    lines = itertools.islice(lines, skipped, None)
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    first = skipped + 1
    for cells in reader:
        last, stripped = skipped + reader.line_num, list(map(str.strip, cells))
        if any(stripped):
            yield Row(first, last, stripped)
        first = last + 1


def is_comment(row: Row) -> bool:
    return row.cells[0].partition(" ")[0] in ("#", "%") and not any(map(is_number, row.cells[1:2]))


def find_layout(source: Source) -> Layout:
    if source.decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', but it is {source.decimal!r}.")
    lines, skipped = _sample(source), source.skip
    separator = _SEPARATOR_NAMES.get(source.separator or "", source.separator)
    if announced := re.match(r'"?sep=(.)', "".join(lines[skipped : skipped + 1])):  # Excel's hint
        separator, skipped = separator or announced[1], skipped + 1
    separator = separator or _separator(lines[skipped:], source.decimal)
    if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"separator must be one character, tab or space, not {separator!r}.")
    rows = list(rows_of(lines, separator, skipped))
    if not rows:
        raise source.error("it has no rows.")
    header, body = _header_and_body(source, rows)
    if not body:
        raise source.error("it has a header, but no rows of data.")
    decimal = source.decimal or proven_mark(cell for row in body for cell in row.cells)
    skipped = header.last if header else body[0].first - 1
    return Layout(separator, decimal, header, skipped, len((header or body[0]).cells))


def _sample(source: Source) -> list[str]:
    lines, filled, size = [], 0, 0
    with source.text() as file:
        for number, line in enumerate(file, 1):
            if "\0" in line:
                advice = "Name its --format, or its --encoding if that is utf-16."
                raise source.error(f"it is not a table of text. {advice}")
            lines.append(line)
            if number > source.skip and line.strip(' \t\n,;"'):
                filled, size = filled + 1, size + len(line)
            if filled >= (_FEWEST_LINES if size > _ENOUGH_CHARACTERS else _MOST_LINES):
                break
    return lines


def _separator(lines: list[str], decimal: str | None) -> str:
    """The separator that splits the lines with digits, and leaves most digits within numbers."""
    lines = [line[:1000] for line in lines if re.search(r"\d", line)][-20:] or lines
    digits, all_numbers = {}, False
    for separator in (*_SEPARATORS, WHITESPACE):
        rows = [row.cells for line in lines for row in rows_of([line], separator)]
        if 2 * sum(len(cells) > 1 for cells in rows) >= len(rows) > 0:
            numbers = [list(filter(is_number, cells)) for cells in rows]
            digits[separator] = len(re.findall(r"\d", "".join(map("".join, numbers))))
            whole = sum(
                found[:-1] == cells[:-1] for found, cells in zip(numbers, rows, strict=True)
            )
            all_numbers = 2 * whole >= len(rows)
    if decimal == "," and not any('"' in line for line in lines):
        digits.pop(",", None)
    if len(digits) > 1 and not all_numbers:  # spaces are then likelier to be inside labels
        digits.pop(WHITESPACE, None)
    return max(digits, key=digits.__getitem__, default="\t")


def _header_and_body(source: Source, rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """The row of names, and the rows of data. Only lines that cannot be data are titles."""
    lower = [row for row in rows if _is_mostly_numbers(row)] or rows
    lower = lower[len(lower) // 2 :]
    width = statistics.mode(len(row.cells) for row in lower)
    columns = list(zip(*(row.cells for row in lower if len(row.cells) == width), strict=True))
    used = [j for j in range(width) if any(columns[j])]
    numeric = [j for j in used if any(map(is_number, columns[j]))]

    def fills(row: Row) -> bool:
        return all(j < len(row.cells) and row.cells[j] for j in used[1:] or used)

    def is_data(row: Row) -> bool:
        return (
            not is_comment(row)
            and any(is_number(c) for c in _at(row, numeric))
            and (fills(row) or _is_mostly_numbers(row))
        )

    start = next((i for i, row in enumerate(rows) if is_data(row)), len(rows))
    if source.header is False:
        return None, list(itertools.dropwhile(is_comment, rows))
    above = [_uncommented(row) for row in rows[: start + 1]]
    if isinstance(source.header, str):
        for i, row in enumerate(above):
            if folded(source.header) in map(folded, row.cells) and len(row.cells) == width:
                return row, rows[i + 1 :]
    full = [i for i, row in enumerate(above[:start]) if fills(row) and len(row.cells) <= width]
    for i in full:
        # A comment, or a line that stands apart, is a title if a row of names follows it.
        apart = is_comment(rows[i]) or (i + 1 < len(rows) and rows[i + 1].first > rows[i].last + 1)
        if not (apart and i != full[-1] and _could_be_names(rows[full[-1]])):
            return above[i], rows[i + 1 :]
    if start == len(rows) or (start and not is_comment(rows[start - 1])):
        nearest = max(start - 1, 0) if start < len(rows) else 0
        if sum(map(bool, rows[nearest].cells)) > 1 or start == len(rows):
            return rows[nearest], rows[nearest + 1 :]  # names with a gap, or too few or too many
        _refuse_split_decimals(source, rows[nearest], rows[start:])
    if source.header is True:
        return rows[start], rows[start + 1 :]
    _refuse_doubtful_header(source, rows[start:], numeric)
    return None, rows[start:]


def _at(row: Row, columns: list[int]) -> list[str]:
    return [row.cells[j] for j in columns if j < len(row.cells)]


def _is_mostly_numbers(row: Row) -> bool:
    filled = list(filter(None, row.cells[:50]))
    return 2 * sum(map(is_number, filled)) > len(filled)


def _could_be_names(row: Row) -> bool:
    return not all(cell.lower() in MISSING for cell in row.cells)


def _uncommented(row: Row) -> Row:
    """The row without the mark that NumPy and others put before a header."""
    if not is_comment(row):
        return row
    first = row.cells[0][1:].strip()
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
    for j, cell in zip(numeric, _at(first, numeric), strict=False):
        if not is_number(cell) and cell.lower() not in MISSING:
            cause = f"{cell!r} is not a number, so the row may be a header"
            raise source.error(f"row {first.first}, column {j + 1}: {cause}. {advice}")
    counting = list(filter(None, first.cells))
    if counting == [str(j) for j in range(len(counting))] and len(counting) > 1:
        rest = [cell for row in body[1:] for cell in row.cells[-len(counting) :]]
        if rest and not any(cell.lstrip("-").isdecimal() for cell in rest):
            raise source.error(f"row {first.first} counts from 0, as a header may. {advice}")
