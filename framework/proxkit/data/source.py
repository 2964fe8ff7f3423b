"""A file to be read: how to open it, and how large it may be."""

import bz2
import gzip
import io
import lzma
import math
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import attrs

from proxkit.errors import InputError
from proxkit.validate import as_count, as_flag, checked

MAX_ENTRIES = 250_000_000
# Solvers keep about this many arrays as long as the variable, or as a side of a sparse matrix.
_COPIES = 10
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


@attrs.frozen
class Source:
    """A path, with the arguments of `load`."""

    path: Path
    separator: str | None = None
    decimal: str | None = None
    header: bool | str | None = None
    skip: int = checked(as_count, 0, minimum=0)
    missing: bool = checked(as_flag, False)
    encoding: str = "utf-8-sig"
    max_entries: int = checked(as_count, MAX_ENTRIES)

    @property
    def compressed(self) -> bool:
        return self.path.suffix.lower() in _DECOMPRESSORS

    @property
    def suffix(self) -> str:
        """The name's ending, before that of any compression."""
        return Path(self.path.stem if self.compressed else self.path).suffix.lower()

    def binary(self) -> IO[bytes]:
        opener: Callable[..., IO[bytes]] = _DECOMPRESSORS.get(self.path.suffix.lower(), open)
        return opener(self.path, "rb")

    def text(self, newline: str | None = None) -> IO[str]:
        return io.TextIOWrapper(self.binary(), encoding=self.encoding, newline=newline)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}")

    def limit_entries(self, what: str, entries: int) -> None:
        """Refuse a declared number of entries past the limit."""
        self._limit(f"{what} declares {entries:,} entries", entries, self.max_entries)

    def limit_vector(self, what: str, length: int) -> None:
        """Refuse a variable, or a side of a sparse matrix, past its lower limit."""
        most = math.ceil(self.max_entries / _COPIES)
        self._limit(f"{what} declares a size of {length:,}", length, most)

    def limit_bytes(self) -> int:
        """The size once decompressed, which is refused past that of the most entries in float64."""
        most = 8 * self.max_entries
        with self.binary() as file:
            size = file.seek(most + 1) if self.compressed else file.seek(0, io.SEEK_END)
        self._limit(f"it holds at least {size:,} bytes", size, most)
        return size

    def _limit(self, claim: str, size: int, most: int) -> None:
        if size > most:
            advice = "If that is right and fits in memory, raise --max-entries."
            raise self.error(f"{claim}, past the limit of {most:,}. {advice}")
