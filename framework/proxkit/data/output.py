"""Writing files: whole or not at all, never over an input, and safe to open in a spreadsheet."""

import contextlib
import csv
import io
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from proxkit.errors import InputError

FilePath = str | os.PathLike[str]
_FORMULA_STARTS = ("=", "+", "-", "@")


def check_output(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse a path that cannot be written or is one of `inputs`, by any name or link."""
    target = Path(path)
    if not target.resolve().parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device.")
    for source in inputs:
        if os.path.exists(source) and target.samefile(source):
            raise InputError(f"Cannot write {path}: it is an input. Choose another name.")


@contextlib.contextmanager
def atomic_write(path: FilePath, inputs: Iterable[FilePath] = ()) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    check_output(path, inputs)
    target = Path(path).resolve()
    draft = target.with_name(f".proxkit-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        draft.unlink(missing_ok=True)


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def write_csv(
    path: FilePath, rows: Iterable[Iterable[Any]], inputs: Iterable[FilePath] = ()
) -> None:
    """Write `csv_text(rows)` atomically, in UTF-8."""
    text = csv_text(rows)
    with atomic_write(path, inputs) as file:
        # Without a byte-order mark, Excel garbles accents.
        file.write(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def _inert(cell: Any) -> Any:
    if isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_STARTS) or cell[:1] == "\t"):
        return f"'{cell}"
    return cell
