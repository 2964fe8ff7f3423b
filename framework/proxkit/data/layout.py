"""How a table is laid out, from its first lines: the separator, the header and the decimal mark."""

import re
from typing import NamedTuple

from proxkit.data.cells import is_number, proven_mark
from proxkit.data.header import header_and_body
from proxkit.data.rows import WHITESPACE, Row, rows_of
from proxkit.data.source import Source
from proxkit.errors import InputError

_SEPARATORS = ("\t", ";", ",", "|")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE}
# The sample is this many filled lines, or fewer where they are long.
_MOST_LINES, _FEWEST_LINES, _ENOUGH_CHARACTERS = 100, 12, 30_000


class Layout(NamedTuple):
    separator: str
    decimal: str | None  # None where the first lines do not tell
    header: Row | None
    skipped: int  # the lines before the data
    width: int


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
    header, body = header_and_body(source, rows)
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
    digits: dict[str, int] = {}
    for separator in (*_SEPARATORS, WHITESPACE):
        if separator == decimal and not any('"' in line for line in lines):
            continue
        rows = [row.cells for line in lines for row in rows_of([line], separator)]
        split = [cells for cells in rows if len(cells) > 1]
        if separator == WHITESPACE and digits:  # spaces among text are likelier inside labels
            split = [cells for cells in split if all(map(is_number, cells[:-1]))]
        if split and 2 * len(split) >= len(rows):
            numbers = "".join(cell for cells in rows for cell in cells if is_number(cell))
            digits[separator] = sum(map(str.isdigit, numbers))
    return max(digits, key=digits.__getitem__, default="\t")
