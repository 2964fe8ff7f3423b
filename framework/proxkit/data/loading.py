"""`load`: which reader a file needs."""

import csv
import importlib
import lzma
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from proxkit.data.dataset import Dataset
from proxkit.data.output import FilePath
from proxkit.data.source import MAX_ENTRIES, Source
from proxkit.errors import InputError
from proxkit.validate import as_choice

# The module whose `read_<format>` reads each format.
FORMATS = {
    "table": "table",
    "npy": "numpy_files",
    "npz": "numpy_files",
    "idx": "numpy_files",
    "mat": "matlab",
    "libsvm": "libsvm",
    "mps": "mps",
}
_BY_SUFFIX = {".csv": "table", ".tsv": "table", ".svm": "libsvm", ".svmlight": "libsvm"}
_BY_SUFFIX |= {f".{name}": name for name in FORMATS}
_BY_OPENING = {
    "npy": rb"\A\x93NUMPY",
    "npz": rb"\APK\x03\x04",
    "mat": rb"\AMATLAB \d",
    "idx": rb"\A\0\0[\x08-\x0e]",
    "mps": rb"(?m)^ROWS\s*$",
    "libsvm": rb"\A(\W*#.*\n|\s)*\W*[-+.\deE]+[ \t]+(qid:|\d+:[-+.\d])",
}
_NOT_READ = {
    "a workbook. Save the sheet as CSV": (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"),
    "a pickle, which could run code. Save the arrays as .npz": (".pkl", ".pickle", ".pt"),
}
# How the readers behind each format report a damaged file.
_DAMAGE = (ValueError, EOFError, OSError, csv.Error, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def load(
    path: FilePath,
    format: str | None = None,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | str | None = None,
    skip: int = 0,
    missing: bool = False,
    encoding: str = "utf-8-sig",
    max_entries: int = MAX_ENTRIES,
) -> Dataset:
    """Read a table, or a .npy, .npz, .mat, LIBSVM, IDX or MPS file, which may be compressed.

    A table's `separator`, `decimal` mark and `header` row are read off the file unless given.
    `header` may be a name in that row. `skip` lines are passed over first. With `missing`, empty
    and NA cells are NaN. A file that declares more than `max_entries` numbers is refused.
    """
    source = Source(Path(path), separator, decimal, header, skip, missing, encoding, max_entries)
    if not source.path.is_file():
        raise source.error("it is not a file." if source.path.exists() else "no such file.")
    try:
        format = _format_of(source) if format is None else as_choice("format", format, (*FORMATS,))
        reader: Any = importlib.import_module(f"{__package__}.{FORMATS[format]}")
        dataset: Dataset = getattr(reader, f"read_{format}")(source)
    except InputError:
        raise
    except UnicodeError:
        advice = "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or utf-16."
        raise source.error(f"it is not {encoding.removesuffix('-sig')} text. {advice}") from None
    except (*_DAMAGE, LookupError) as error:
        raise source.error(f"it cannot be read as {format or 'data'}: {error}") from None
    return dataset


def _format_of(source: Source) -> str:
    for cause, suffixes in _NOT_READ.items():
        if source.suffix in suffixes:
            raise source.error(f"it is {cause}.")
    with source.binary() as file:
        opening = file.read(4096)
    if not opening:
        raise source.error("it is empty.")
    by_opening = (name for name, pattern in _BY_OPENING.items() if re.search(pattern, opening))
    return _BY_SUFFIX.get(source.suffix) or next(by_opening, "table")
