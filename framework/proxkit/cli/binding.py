"""Which parts of a data file go to which parameters of a term or a named problem."""

import inspect
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, densified, is_sparse
from proxkit.cli.model import Model, classes_of, scaling_of
from proxkit.data import Dataset, load
from proxkit.data.dataset import folded
from proxkit.data.source import MAX_ENTRIES, Source
from proxkit.errors import InputError
from proxkit.validate import as_array, as_flag, checked


@attrs.frozen
class Roles:
    """What the user said of a file's columns or arrays."""

    target: Any = None
    features: Any = None
    drop: Any = ()
    sample_weight: str | None = None
    intercept: bool = checked(as_flag, False)
    standardize: bool = checked(as_flag, False)
    covariance: bool = checked(as_flag, False)

    def refuse(self, taker: str, *keys: str) -> None:
        for key in keys:
            if getattr(self, key):
                raise InputError(f"--{key.replace('_', '-')} does not apply to {taker}.")


@attrs.frozen(eq=False)
class Binding:
    """Arguments from a file, and how to report a solution in the file's own terms."""

    arguments: dict[str, Any] = attrs.Factory(dict)
    names: tuple[str, ...] = ()  # for the first axis of the variable, if they fit it
    column_names: tuple[str, ...] = ()  # and for its second
    model: Model | None = None
    restore: Callable[[Array], Array] = np.asarray
    text_target: str = ""  # where the target is text: the place, for a loss that refuses it

    def fitted_by(self, fit: Any) -> "Binding":
        """With the labels that the data-fit term found."""
        if self.model is None:
            return self
        model = attrs.evolve(self.model, classes=classes_of(fit))
        spellings: dict[str, str] = {}
        for label in model.outputs:
            if (twin := spellings.setdefault(folded(label), label)) != label:
                warnings.warn(f"{twin!r} and {label!r} count as two labels.", stacklevel=2)
        return attrs.evolve(self, model=model, column_names=model.outputs)


@attrs.define
class Files:
    """Reads each file once, and remembers it, so that no output replaces it."""

    reading: dict[str, Any] = attrs.Factory(dict)  # the command line's arguments of `load`
    paths: list[Path] = attrs.Factory(list)
    _read: dict[str, Dataset] = attrs.Factory(dict)

    def load(self, path: Path, heading: str | None = None, **reading: Any) -> Dataset:
        """The file. `heading` is a column that the user expects, which points out the header."""
        options = reading | self.reading
        key = repr((path, sorted(options.items())))
        if key not in self._read:
            self.paths.append(path)
            self._read[key] = load(path, header=options.pop("header", heading), **options)
        return self._read[key]

    def limit(self, place: Path, what: str, shape: Iterable[int]) -> None:
        """Refuse a variable too large to hold several copies of."""
        most = self.reading.get("max_entries", MAX_ENTRIES)
        Source(place, max_entries=most).limit_vector(what, math.prod(shape))


def names_in(dataset: Dataset, names: Any) -> list[str] | None:
    """Typed names, split at commas unless the file has the whole as one name."""
    parts = ([name] if name in dataset else name.split(",") for name in _listed(names))
    return [name.strip() for part in parts for name in part] or None


def heading_among(names: Any) -> str | None:
    """The first typed name that cannot be a column's number."""
    parts = (part.strip() for name in _listed(names) for part in name.split(","))
    return next((part for part in parts if not part.isdecimal()), None)


def _listed(names: Any) -> list[str]:
    if names is None:
        return []
    return list(map(str, names)) if isinstance(names, list | tuple) else [str(names)]


def bind(
    name: str,
    parameters: Mapping[str, inspect.Parameter],
    given: Mapping[str, Any],
    datasets: list[Dataset],
    roles: Roles,
) -> Binding:
    """The arguments of `name` that the files supply, beside those `given`."""
    if "X" in parameters and "y" in parameters:
        roles.refuse(name, "covariance", *({"intercept", "sample_weight"} - parameters.keys()))
        intercept = roles.intercept or as_flag("intercept", given.get("intercept", False))
        return _fit(datasets, attrs.evolve(roles, intercept=intercept), given)
    roles.refuse(f"{name}, which fits no target", "target", "intercept", "sample_weight")
    if not roles.covariance:
        roles.refuse(f"{name} without --covariance", "standardize")
    open_ = [key for key in parameters if key not in given]
    if len(datasets) > len(open_):
        raise InputError(f"{name} has no parameter left for {datasets[-1].path}.")
    if len(datasets) > 1:
        return Binding({key: data.part() for key, data in zip(open_, datasets, strict=False)})
    (dataset,) = datasets
    named = [key for key in open_ if key in dataset.entries]
    # A table of points may well have a column Y, which is not the whole of a parameter Y.
    by_name = len(named) == len(dataset) if dataset.is_table else open_[0] in named
    if by_name and not (roles.features or roles.drop or roles.covariance):
        names = () if dataset.is_table else dataset.get("names", np.empty(0)).tolist()
        return Binding({key: dataset[key] for key in named}, tuple(names))
    return _whole(open_[0], dataset, roles)


def _fit(datasets: list[Dataset], roles: Roles, given: Mapping[str, Any]) -> Binding:
    dataset, *others = datasets
    if len(others) > 1:
        raise InputError("Give one data file, or one of features and one of targets.")
    weighing = _listed(roles.sample_weight)
    features = names_in(dataset, roles.features)
    drop = [*(names_in(dataset, roles.drop) or ()), *weighing]
    holder = others[0] if others else dataset
    target = names_in(holder, roles.target)
    if others or "y" in given:
        y = given["y"] if "y" in given else holder.part(target)
        X, names = dataset.features(features, drop, rows=np.shape(y)[:1])
    else:
        X, y, names = dataset.split(target, features, drop)
    if "X" in given or (weighing and "sample_weight" in given):
        raise InputError(f"{'X' if 'X' in given else 'sample_weight'} is given twice.")
    arguments = {"X": X, "y": y} | ({"intercept": True} if roles.intercept else {})
    if weighing:
        arguments["sample_weight"] = dataset[weighing[0]]
    targets = tuple(map(holder.find, target)) if target else ("y",)
    first_index = int(dataset["first_index"]) if dataset.format == "libsvm" else 1
    model = Model(names, targets, roles.intercept, dataset.has_header, first_index)
    binding = Binding(arguments, names + ("(intercept)",) * roles.intercept, model=model)
    if holder.is_table and "y" not in given and y.dtype == object:
        column = holder.find(targets[0]) if len(holder) > 1 else next(iter(holder))
        binding = attrs.evolve(binding, text_target=holder.doubts[column].partition(" Leave")[0])
    if not roles.standardize:
        return binding
    weights = arguments.get("sample_weight", given.get("sample_weight"))
    scaling = scaling_of(X, weights, centre=roles.intercept)
    arguments["X"] = scaling.applied(X)
    return attrs.evolve(binding, restore=lambda x: scaling.undone(x, roles.intercept))


def _whole(key: str, dataset: Dataset, roles: Roles) -> Binding:
    """The file as one array, or as the covariance of its columns."""
    chosen = dataset.chosen(names_in(dataset, roles.features), names_in(dataset, roles.drop) or ())
    array = dataset.array(chosen) if roles.covariance else dataset.part(chosen)
    names = dataset.column_names(array.shape[1]) if array.ndim == 2 else ()
    names = tuple(chosen) if dataset.is_table else names
    if not roles.covariance:
        is_symmetric = not is_sparse(array) and np.array_equal(array, array.T)
        return Binding({key: array}, names if is_symmetric else (), names)
    Source(Path(dataset.path)).limit_vector("its covariance", len(names) ** 2)
    samples = as_array("The data", densified(array), ndim=(2,))
    spreads = scaling_of(samples, None, centre=True).spreads if roles.standardize else 1.0
    covariance = np.atleast_2d(np.cov(samples / spreads, rowvar=False, bias=True))
    return Binding(
        {key: covariance}, names, names, restore=lambda x: x / np.outer(spreads, spreads)
    )
