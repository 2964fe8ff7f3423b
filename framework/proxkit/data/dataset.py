"""What a file holds, and how it splits into features and a target."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from proxkit.arrays import Array, is_sparse
from proxkit.errors import InputError, unknown

_NUMERIC = "biuf"


class Samples(NamedTuple):
    """A row of `X` and an entry of `y` for each sample, and a name for each column of `X`."""

    X: Array
    y: Array
    names: tuple[str, ...]


@attrs.frozen(eq=False, repr=False)
class Dataset(Mapping[str, Any]):
    """The columns of a table, or the arrays of any other file, by name.

    A name is found whatever its letter case, and a column by its number too, counting from 1.
    A column with a bad cell is refused when it is asked for, so it may still be left out.
    """

    path: str
    format: str
    entries: dict[str, Any]  # an array, or the error that says why there is none
    doubts: dict[str, str] = attrs.Factory(dict)  # why a column is no feature unless it is named
    has_header: bool = False
    numbered: bool = False  # whether a number may stand for a name

    def __getitem__(self, name: str | int) -> Any:
        entry = self.entries[self.find(name)]
        if isinstance(entry, InputError):
            raise entry
        return entry

    def __contains__(self, name: object) -> bool:
        return bool(self._matches(str(name)))

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return f"Dataset({self.path!r}, {self.format}: {', '.join(self)})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.array(), dtype=dtype, copy=copy)

    def get(self, name: str, default: Any = None) -> Any:
        return default if not self._matches(name) else self[name]

    @property
    def is_table(self) -> bool:
        return self.format == "table"

    def find(self, name: str | int) -> str:
        """The file's own spelling of a name."""
        matches, what = self._matches(str(name)), "column" if self.is_table else "array"
        if not matches:
            raise InputError(f"{self.path}: {unknown(what, name, self)}")
        if len(matches) > 1:
            both = " or ".join(map(repr, matches))
            raise InputError(f"{self.path}: {name!r} could be {both}. Spell it exactly.")
        return matches[0]

    def _matches(self, name: str) -> list[str]:
        if name in self.entries:
            return [name]
        wanted = folded(name)
        matches = [own for own in self if folded(own) == wanted]
        if not matches and self.numbered and name.isdecimal() and int(name) > 0:
            return list(self)[int(name) - 1 : int(name)]
        return matches

    def chosen(self, names: Iterable[str] | None = None, drop: Iterable[str] = ()) -> list[str]:
        """`names`, or else every name that might be data, without those in `drop`."""
        dropped = {self.find(name) for name in _listed(drop)}
        if names is not None:
            return [name for name in map(self.find, _listed(names)) if name not in dropped]
        kept = [name for name in self if name not in dropped]
        for name in filter(self.doubts.__contains__, kept):
            raise InputError(self.doubts[name])
        return kept

    def array(self, names: Iterable[str] | None = None, drop: Iterable[str] = ()) -> Array:
        """A table's columns as a matrix, or the one array of numbers in another file."""
        kept = self.chosen(names, drop)
        if not self.is_table:
            return self[self._only("the data", kept)]
        if not kept:
            raise InputError(f"{self.path}: no column is left to use.")
        for name in kept:
            if self[name].dtype.kind not in _NUMERIC:
                raise InputError(self.doubts[name])
        return np.array([self[name] for name in kept], dtype=np.float64).T

    def part(self, names: Iterable[str] | None = None) -> Array:
        """As `array`, but a single column is a vector, and may hold labels."""
        kept = list(self) if names is None and len(self) == 1 else self.chosen(names)
        return self[kept[0]] if len(kept) == 1 else self.array(kept)

    def split(
        self,
        target: str | Iterable[str] | None = None,
        features: Iterable[str] | None = None,
        drop: Iterable[str] = (),
    ) -> Samples:
        """The target, by default `y`, and the features, by default all the rest.

        Several targets make a matrix. Outside tables, `features` names one array, by default `X`.
        """
        if target is None and "y" not in self:
            raise InputError(f"{self.path}: name the target with --target, {self._among(self)}.")
        targets = [self.find(name) for name in _listed("y" if target is None else target)]
        y = self.part(targets)
        if features is not None and set(targets) & set(self.chosen(features)):
            raise InputError(f"{self.path}: the target cannot also be a feature.")
        X, names = self.features(features, [*_listed(drop), *targets], rows=np.shape(y)[:1])
        return Samples(X, y, names)

    def features(
        self,
        names: Iterable[str] | None = None,
        drop: Iterable[str] = (),
        rows: tuple[int, ...] = (),
    ) -> tuple[Array, tuple[str, ...]]:
        """A matrix with a flattened sample in each row, and its columns' names."""
        kept = self.chosen(names, drop)
        if self.is_table:
            return self.array(kept), tuple(kept)
        if names is None and "X" in self and self.find("X") in kept:
            kept = [self.find("X")]
        X = self[self._only("the features", kept, rows)]
        if X.ndim != 2:
            X = X.reshape(*X.shape[:1] or (1,), math.prod(X.shape[1:]))
        return X, self.column_names(X.shape[1])

    def polytope(self) -> dict[str, Array]:
        """An LP oracle's `A`, `b`, `E`, `d`, `lb` and `ub`, as far as the file has them."""
        return {
            name: self[name] for name in ("A", "b", "E", "d", "lb", "ub") if name in self.entries
        }

    def column_names(self, count: int) -> tuple[str, ...]:
        """The names that the file gives to an array's columns, or else x1, x2 and so on."""
        names = self.entries.get("names")
        if isinstance(names, np.ndarray) and names.shape == (count,) and names.dtype.kind == "U":
            return tuple(names.tolist())
        return tuple(f"x{j}" for j in range(1, count + 1))

    def _only(self, role: str, names: list[str], rows: tuple[int, ...] = ()) -> str:
        """The one array of numbers among `names`, if need be by its number of rows."""
        fitting = [name for name in names if _is_numeric(self.entries[name])] or names
        if len(fitting) > 1 and rows:
            fitting = [n for n in fitting if np.shape(self.entries[n])[:1] == rows] or fitting
        if len(fitting) != 1:
            choice = self._among(fitting or self)
            raise InputError(f"{self.path}: name the array of {role} with --features, {choice}.")
        return fitting[0]

    def _among(self, names: Iterable[str]) -> str:
        listed = list(names)
        shown = listed if len(listed) <= 20 else [*listed[:15], "…", *listed[-3:]]
        return f"from {', '.join(shown)}"


def folded(name: str) -> str:
    """A name without its letter case, spacing, or way of composing accents."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _listed(names: str | int | Iterable[str]) -> list[str]:
    return [str(names)] if isinstance(names, str | int) else list(names)


def _is_numeric(entry: Any) -> bool:
    return (is_sparse(entry) or isinstance(entry, np.ndarray)) and entry.dtype.kind in _NUMERIC
