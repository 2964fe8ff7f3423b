"""CSV, TSV and whitespace tables: by pandas if large and clean, and otherwise cell by cell."""

import collections
import itertools
import re
import unicodedata
import warnings
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.data.cells import BadCell, as_column, is_gap, is_number, proven_mark
from proxkit.data.dataset import Dataset
from proxkit.data.layout import Layout, find_layout
from proxkit.data.rows import WHITESPACE, Row, rows_of
from proxkit.data.source import Source

# A file below this size is read cell by cell in far less time than pandas takes to import.
_PANDAS_BYTES = 300_000


def read_table(source: Source) -> Dataset:
    is_large = source.limit_bytes() >= _PANDAS_BYTES
    layout = find_layout(source)
    headings = layout.header.cells if layout.header else [""] * layout.width
    names = _names(source, layout, headings)
    clean = _clean_columns(source, layout, headings) if is_large else None
    columns = clean or _careful_columns(source, layout, names)
    with source.text() as file:
        first = next(rows_of(file, layout.separator, layout.skipped))
    entries, doubts = {}, {}
    for j, (name, column) in enumerate(zip(names, columns, strict=True)):
        if column is None:
            continue
        entries[name] = column
        leave_out = f"Leave it out with --drop {name if name.isidentifier() else len(entries)}"
        if isinstance(column, np.ndarray) and column.dtype == object:
            cause = f"{column[0]!r} is not a number, and the column is all text. {leave_out}."
            doubts[name] = str(_cell_error(source, first.first, name, cause))
        elif layout.header and not headings[j]:
            cause = f"it has no name, as if it only numbered the rows. {leave_out}, or name it."
            doubts[name] = str(source.error(f"row {layout.header.first}, column {j + 1}: {cause}"))
    has_header = layout.header is not None
    return Dataset(str(source.path), "table", entries, doubts, has_header, numbered=True)


def _names(source: Source, layout: Layout, headings: list[str]) -> list[str]:
    names = [
        " ".join(unicodedata.normalize("NFC", heading).split()) or f"x{j}"
        for j, heading in enumerate(headings, 1)
    ]
    name, count = collections.Counter(names).most_common(1)[0]
    if layout.header and count > 1:
        places = " and ".join(str(j) for j, other in enumerate(names, 1) if other == name)
        where = f"row {layout.header.first}, columns {places}"
        raise source.error(f"{where}: each is named {name!r}. Give them different names.")
    return names


def _clean_columns(source: Source, layout: Layout, headings: list[str]) -> list[Array] | None:
    """The columns, if each is plainly all numbers or all text. None stands for an unused one."""
    if layout.decimal is None and layout.separator == ";":
        return None  # 1.234 may be a thousand here
    frame = _frame(source, layout)
    if frame is None or frame.shape[1] != layout.width:
        return None
    columns: list[Array] = []
    for heading, (_, series) in zip(headings, frame.items(), strict=True):
        column = series.to_numpy()
        if column.dtype.kind in "iuf":
            column = column.astype(np.float64, copy=False)
            if not np.isfinite(column).all():
                return None
        elif column.dtype.kind != "b":
            labels = list(series.unique())
            if labels == [""] and not heading:
                column = None
            elif not all(map(_is_plain_label, labels)):
                return None
        columns.append(column)
    return columns


def _frame(source: Source, layout: Layout) -> Any:
    """The rows of data as pandas reads them, or None if it might not read them all."""
    import pandas as pd

    with source.text(newline="") as file:
        above = list(itertools.islice(file, layout.skipped))
        is_spaced = f"{layout.separator} " in file.readline()
    # It counts the lines to skip otherwise where a quote stays open, or a line ends in a lone CR.
    closed = re.compile(rf'(?:(?:(?<={re.escape(layout.separator)})|^)"[^"]*"|[^"])*+(?<=\n)')
    if not all(map(closed.fullmatch, above)):
        return None
    with source.binary() as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        try:
            return pd.read_csv(
                file if source.compressed else source.path.resolve(),  # by path, it uses threads
                sep=r"\s+" if layout.separator == WHITESPACE else layout.separator,
                decimal=layout.decimal or ".",
                encoding=source.encoding,
                compression=None,
                skiprows=layout.skipped,
                header=None,
                na_filter=False,
                skipinitialspace=is_spaced,  # which costs a third more
            )
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            return None


def _is_plain_label(cell: object) -> bool:
    if not isinstance(cell, str) or cell != cell.strip() or cell.startswith(("#", "%")):
        return False
    return not (is_gap(cell) or is_number(cell) or cell.lower() in ("true", "false"))


def _careful_columns(source: Source, layout: Layout, names: list[str]) -> list[Any]:
    """Each column, or the error that names its first bad cell. None stands for an unused one."""
    with source.text() as file:
        found = rows_of(file, layout.separator, layout.skipped)
        rows = [_fitted(source, layout, names, row) for row in found if not row.is_comment]
    if not rows:
        raise source.error("it has a header, but no rows of data.")
    mark = layout.decimal or proven_mark(cell for row in rows for cell in row.cells)
    mark = mark or (None if layout.separator == ";" else ".")
    columns: list[Any] = []
    for j, cells in enumerate(zip(*(row.cells for row in rows), strict=True)):
        if not any(cells) and not (layout.header and layout.header.cells[j]):
            columns.append(None)
            continue
        try:
            stated = source.decimal is not None
            columns.append(as_column(cells, mark, stated=stated, missing=source.missing))
        except BadCell as bad:
            columns.append(_cell_error(source, rows[bad.index].first, names[j], str(bad)))
    return columns


def _fitted(source: Source, layout: Layout, names: list[str], row: Row) -> Row:
    """The row at the table's width. Only separators at the end of a line may differ."""
    cells, width = row.cells, layout.width
    if len(cells) == width:
        return row
    unnamed_tail = layout.header and not any(layout.header.cells[len(cells) :])
    if not any(cells[width:]) and (len(cells) > width or unnamed_tail):
        return row._replace(cells=(cells + [""] * width)[:width])
    model = f"the header in row {layout.header.first}" if layout.header else "the first row"
    counts = f"the row has {len(cells)} cell{'s' * (len(cells) != 1)}, but {model} has {width}."
    if len(cells) < width:
        raise _cell_error(source, row.first, names[len(cells)], f"no cell: {counts}")
    raise source.error(f"row {row.first}, column {width + 1}: a cell too many: {counts}")


def _cell_error(source: Source, row: int, name: str, cause: str) -> Exception:
    return source.error(f"row {row}, column {name!r}: {cause}")
