"""Terms, operators and arrays from plain values, as a TOML file or `--set` gives them."""

import contextlib
import difflib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import proxkit as pk
from proxkit.cli.binding import Binding, Files, Roles, bind, heading_among, names_in
from proxkit.cli.options import READING, ROLES
from proxkit.data import Dataset
from proxkit.errors import InputError, unknown
from proxkit.registry import conforming, registry
from proxkit.validate import as_choice

# The key that names a thing, and its kind. `step` is taken: it is a parameter of step rules.
KIND_KEYS = {kind: kind for kind in ("objective", "prox", "lmo", "operator", "calculus")}
KIND_KEYS["rule"] = "step"
_WRAPPERS = ("compose", "offset", "scale")
_SIZES = ("shape", "nodes", "n")
_DATA_FILE = re.compile(r".+\.(csv|tsv|txt|dat|npy|npz|mat)(\.(gz|bz2|xz))?", re.IGNORECASE)


class _Placed(InputError):
    """An error that already says where it is."""


@contextlib.contextmanager
def at(place: str) -> Iterator[None]:
    """Put `place` before the message of an error from inside, unless it has a closer one."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if isinstance(error, _Placed) or not place:
            raise
        raise _Placed(f"{place}: {error}") from None


def check_keys(table: Any, known: Iterable[str], what: str = "key") -> None:
    if not isinstance(table, dict):
        raise InputError(f"it must be a table of keys, but it is {table!r}.")
    choices = list(known)
    for key in table:
        if key not in choices:
            for twin in (choice for choice in choices if choice.lower() == key.lower()):
                raise InputError(f"Unknown {what} {key!r}. Did you mean {twin!r}?")
            raise unknown(what, key, choices)


@attrs.define
class Builder:
    """Builds what tables of keys describe, by registered factories and calculus rules alone."""

    files: Files
    origin: Path = Path("--set")  # the TOML file, beside which data files are found

    def value(self, value: Any, place: str = "") -> Any:
        if isinstance(value, str) and _DATA_FILE.fullmatch(value):
            value = {"file": value}
        if isinstance(value, list):
            return _as_array_if_floats([self.value(item, place) for item in value])
        if not isinstance(value, dict):
            return value
        with at(place):
            if "file" in value:
                return self._array(value)
            if "slice" in value:
                check_keys(value, ["slice"])
                return tuple(map(_as_slice, str(value["slice"]).split(",")))
            return self.thing(value, place)[0]

    def thing(self, table: dict[str, Any], place: str) -> tuple[Any, Binding]:
        """The term, operator or step rule that a table names, and its ties to a data file."""
        keys = [key for key in table if key in KIND_KEYS]
        if not keys:
            refuse_near_miss(table, choices := [*KIND_KEYS, "file", "slice"])
            found = ", ".join(table) or "none"
            raise InputError(f"it needs one of the keys {', '.join(choices)}, but has {found}.")
        kind, name = KIND_KEYS[keys[0]], table[keys[0]]
        if kind == "calculus":
            factory = getattr(
                pk.calculus, as_choice("calculus rule", name, (*pk.calculus.__all__,))
            )
        else:
            factory = registry.load(kind, name)
        rest = {key: value for key, value in table.items() if key != keys[0]}
        own = inspect.signature(factory).parameters
        extras = {key: rest.pop(key) for key in _WRAPPERS if key in rest and key not in own}
        thing, binding = self.call(name, factory, rest, place, also=_WRAPPERS)
        if kind != "calculus":
            conforming(kind, name, thing)
        binding = binding.fitted_by(thing)
        extras = {key: self.value(value, _within(place, key)) for key, value in extras.items()}
        if "compose" in extras or "offset" in extras:
            thing = pk.compose(thing, extras.get("compose"), extras.get("offset"))
            binding = Binding()  # the variable is no longer the one that the file describes
        return pk.scale(thing, extras["scale"]) if "scale" in extras else thing, binding

    def call(
        self,
        name: str,
        factory: Callable[..., Any],
        table: dict[str, Any],
        place: str,
        also: Iterable[str] = (),
    ) -> tuple[Any, Binding]:
        """`factory` on the table's values, and on what its `data` key supplies."""
        found = inspect.signature(factory).parameters
        parameters = {key: p for key, p in found.items() if p.kind is not p.VAR_KEYWORD}
        if len(parameters) == len(found):
            check_keys(table, [*parameters, "data", *also], f"parameter of {name}:")
        table = dict(table)
        data = None if "data" in parameters else table.pop("data", None)
        arguments = {key: self.value(value, _within(place, key)) for key, value in table.items()}
        binding = Binding()
        if data is not None:
            with at(_within(place, "data")):
                binding = bind(name, parameters, arguments, *self._datasets(data))
        arguments |= binding.arguments
        self._limit_sizes(arguments, is_fit=binding.model is not None)
        required = (key for key, p in parameters.items() if p.default is p.empty)
        for key in (key for key in required if key not in arguments):
            how = f"--set {key}=VALUE" if not place else f"the key {key}"
            raise InputError(f"{name} needs {key}: give {how}. See `proxkit describe {name}`.")
        spread = [key for key, p in parameters.items() if p.kind is p.VAR_POSITIONAL]
        try:
            return factory(*(arguments.pop(spread[0]) if spread else ()), **arguments), binding
        except InputError as error:
            if binding.text_target and "array of numbers" in str(error):
                raise InputError(f"{binding.text_target} {name} needs numbers.") from None
            raise

    def limit(self, what: str, shape: Any) -> None:
        lengths = np.ravel(np.array(shape, dtype=object)).tolist()
        if all(isinstance(length, int | float) for length in lengths):
            self.files.limit(self.origin, what, lengths)

    def _limit_sizes(self, arguments: dict[str, Any], *, is_fit: bool) -> None:
        for key in _SIZES:
            self.limit(key, arguments.get(key, ()))
        if isinstance(arguments.get("shape"), list):
            arguments["shape"] = tuple(arguments["shape"])
        if hasattr(arguments.get("Y"), "nnz") and not is_fit:  # the variable is its dense form
            self.limit("Y", arguments["Y"].shape)

    def _datasets(self, data: Any) -> tuple[list[Dataset], Roles]:
        data = data if isinstance(data, dict) else {"file": data}
        check_keys(data, ["file", *ROLES, *READING])
        roles = Roles(**{key: data[key] for key in ROLES if key in data})
        paths = data["file"] if isinstance(data.get("file"), list) else [data.get("file")]
        named = [roles.features or roles.drop] * (len(paths) - 1) + [roles.target]
        loaded = (self._load(data | {"file": p}, n) for p, n in zip(paths, named, strict=True))
        return list(loaded), roles

    def _array(self, table: dict[str, Any]) -> Any:
        check_keys(table, ["file", "name", "columns", "drop", *READING])
        named = table.get("name", table.get("columns"))
        dataset = self._load(table, named or table.get("drop"))
        chosen, drop = names_in(dataset, named), names_in(dataset, table.get("drop")) or ()
        if "columns" in table or drop:
            return dataset.array(chosen, drop)
        return dataset.part(chosen)

    def _load(self, table: Mapping[str, Any], named: Any) -> Dataset:
        if not isinstance(table.get("file"), str):
            raise InputError(f"`file` must be a path in quotes, but it is {table.get('file')!r}.")
        # A file must not lift the limit that guards against it.
        reading = {key: table[key] for key in READING if key in table}
        if "max_entries" in reading:
            raise InputError("`max_entries` can be given only on the command line.")
        return self.files.load(self.origin.parent / table["file"], heading_among(named), **reading)


def _within(place: str, key: str) -> str:
    return f"{place}.{key}" if place else ""


def refuse_near_miss(table: dict[str, Any], wanted: list[str]) -> None:
    """For a table that lacks all of the `wanted` keys: refuse one that is a slip for them."""
    for key in table:
        if difflib.get_close_matches(key.lower(), wanted, cutoff=0.65):
            raise unknown("key", key, wanted)


def _as_array_if_floats(items: list[Any]) -> Any:
    """Whole numbers stay lists, since they may be a shape, groups or an index."""
    numeric = all(isinstance(item, int | float | list | np.ndarray) for item in items)
    if numeric and any(isinstance(item, float | np.ndarray) for item in items):
        with contextlib.suppress(TypeError, ValueError):  # ragged, so a list after all
            return np.array(items, dtype=np.float64)
    return items


def _as_slice(text: str) -> int | slice:
    if not re.fullmatch(r"\s*(-?\d+|(-?\d*:){1,2}-?\d*)\s*", text):
        raise InputError(f"{text!r} is not an index or a slice, as 2 and 0:3 are.")
    ends = [int(end) if end else None for end in text.strip().split(":")]
    return slice(*ends) if len(ends) > 1 else int(text)
