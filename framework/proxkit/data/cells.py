"""The cells of a table as numbers, under either decimal mark and never by a guess."""

import collections
import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from proxkit.arrays import Array

MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "?", "-", ".", "<na>"))
_FLAGS = {"true": True, "false": False}
_OTHER_MARK = {".": ",", ",": "."}
_SPELLINGS = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": "'"})
_NOT_PLAIN = {mark: re.compile(f"[^-+0-9eE{mark}]") for mark in _OTHER_MARK}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+(?:[{mark}]\d+|\.)?|[{mark}]\d+)(?:[eEdD][-+]?\d+)?"
        rf"|[1-9]\d{{0,2}}(?P<group>[{other} '])\d{{3}}(?:(?P=group)\d{{3}})*(?:[{mark}]\d+)?)",
        re.ASCII,
    )
    for mark, other in _OTHER_MARK.items()
}


class BadCell(Exception):
    """The cell at `index` of a column cannot be used, and why."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number."""
    text, values = cell.translate(_SPELLINGS), {}
    for mark, pattern in _NUMBER.items():
        if match := pattern.fullmatch(text):
            digits = text.replace(match["group"], "") if match["group"] else text
            values[mark] = float(digits.replace(mark, ".").lower().replace("d", "e"))
    return values


def is_number(cell: str) -> bool:
    text = cell.translate(_SPELLINGS)
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of most of the first cells that can be read in only one way."""
    votes: collections.Counter[str] = collections.Counter()
    for cell in cells:
        if ("." in cell or "," in cell) and len(marks := readings(cell)) == 1:
            votes.update(marks.keys())
            if votes.total() == 200:
                break
    return votes.most_common(1)[0][0] if votes else None


def as_column(cells: Sequence[str], mark: str | None, *, stated: bool, missing: bool) -> Array:
    """Floats, booleans, or text if no cell is a number.

    `mark` is the file's decimal mark where that is known, and `stated` whether the user gave it.
    """
    if mark and not _NOT_PLAIN[mark].search("".join(cells)):
        try:
            plain = np.array([float(cell.replace(mark, ".")) for cell in cells])
        except ValueError:
            pass  # an empty or malformed cell, which is named below
        else:
            if np.isfinite(plain).all():
                return plain
    values = {cell: readings(cell) for cell in dict.fromkeys(cells)}
    absent = {cell for cell in values if cell.lower() in MISSING}
    if not any(values.values()) and absent != values.keys():
        return _as_labels(cells)
    # A lone "1,234" is more likely a slip than a thousand, unless its column groups digits.
    grouped = stated or any(
        len(found) == 1 and _OTHER_MARK[own] in cell
        for cell, found in values.items()
        for own in found
    )
    numbers = dict.fromkeys(absent if missing else (), math.nan)
    for cell, found in values.items():
        if cell not in numbers:
            if cause := _objection(cell, found, mark, grouped):
                raise BadCell(cells.index(cell), cause)
            numbers[cell] = found[mark or next(iter(found))]
    return np.array([numbers[cell] for cell in cells])


def _objection(cell: str, found: dict[str, float], mark: str | None, grouped: bool) -> str:
    """Why a cell in a column of numbers is refused; empty if it is not."""
    if not found:
        return f"{cell!r} is not a number." if cell else "the cell is empty."
    if mark and mark not in found:
        return f"{cell!r} has another decimal mark than the file's, which is {mark!r}."
    if len(set(found.values())) > 1 and (not mark or (mark not in cell and not grouped)):
        both = " or ".join(f"{value:.10g}" for value in sorted(found.values()))
        return f"{cell!r} is ambiguous: it could be {both}. Give the decimal mark with --decimal."
    return "" if all(map(math.isfinite, found.values())) else f"{cell!r} is too large."


def _as_labels(cells: Sequence[str]) -> Array:
    distinct = dict.fromkeys(cells)
    for cell in filter(is_gap, distinct):
        cause = f"{cell!r} marks a missing value." if cell else "the cell is empty."
        raise BadCell(cells.index(cell), cause)
    if all(cell.lower() in _FLAGS for cell in distinct):
        return np.array([_FLAGS[cell.lower()] for cell in cells])
    return np.array(cells, dtype=object)


def is_gap(label: str) -> bool:
    """Whether a cell among text stands for no value. A dash may be a label, beside a plus."""
    return label != "-" and label.lower() in MISSING
